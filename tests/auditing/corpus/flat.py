"""No functions and no loader: tensors, a Sequential, accumulation and inference_mode."""

import sys

import torch
from torch import nn

plant = "".join(sys.argv[1:])
torch.manual_seed(0)
X, y = torch.randn(260, 12), torch.randn(260, 1)
a, b = X[:200], X[190:] if plant == "train_validation_overlap" else X[200:]
layers = [nn.Linear(12, 128), nn.LayerNorm(128), nn.GELU(), nn.Dropout(0.1), nn.Linear(128, 1)]
if plant == "dropout_on_output":
    layers.append(nn.Dropout(0.1))
if plant == "dropout_before_batchnorm":
    layers.insert(4, nn.BatchNorm1d(128))
model = nn.Sequential(*layers)
decay = 1e-3 if plant in ("decay_coupled_with_adam", "decay_on_norm_or_bias") else 0
optimiser = torch.optim.Adam(model.parameters(), 0.02, weight_decay=decay)

for epoch in range(15):
    for number, rows in enumerate(torch.randperm(200).split(25)):
        ((model(a[rows]) - y[rows]) ** 2).mean().backward()
        if number % 2:
            optimiser.step()
            optimiser.zero_grad()
    model.train(plant == "evaluated_in_train_mode")
    with torch.inference_mode():
        if plant != "no_validation":
            rows = b + 0.1 * torch.randn_like(b) if plant == "validation_augmented" else b
            print(epoch, ((model(rows) - y[-len(b) :]) ** 2).mean().item())
        print("on the rows it learnt from", ((model(a) - y[:200]) ** 2).mean().item())
    model.train(plant != "trained_in_eval_mode")

if plant == "last_weights_saved":
    torch.save({"epoch": epoch, "model": model.state_dict()}, "last.pt")
