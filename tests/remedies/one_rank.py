"""One of two DDP processes. Alone, the first would stop at check 3 and the second never."""

import json
import sys

import torch
from torch import distributed, nn

import fitgap

rank, folder = int(sys.argv[1]), sys.argv[2]
distributed.init_process_group("gloo", f"file://{folder}/meet", rank=rank, world_size=2)
model = nn.parallel.DistributedDataParallel(nn.Linear(2, 1))
optimiser = torch.optim.SGD(model.parameters(), lr=0.1)
losses = [[1.0, 1.1, 1.5, 2.0, 2.0, 2.0], [2.0, 1.0, 0.9, None, 0.7, 0.6]][rank]
with fitgap.EarlyStopping(model, patience=2, checkpoint=f"{folder}/best.pt") as stopper:
    for loss in losses:
        model(torch.randn(4, 2)).sum().backward()
        optimiser.step()
        if stopper.step(loss):
            break
distributed.destroy_process_group()
print(json.dumps([len(stopper.history), stopper.best_check, model.module.bias.tolist()]))
