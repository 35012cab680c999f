"""What an audit adds to the steps that it watches, and to memory on a million items.

Watched and unwatched trainings take turns in one process. The figure is the median paired ratio.
"""

import sys
import time
from contextlib import nullcontext

import numpy as np
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

import fitgap
from measure import FITGAP, measure


def mlp(inputs, width):
    def block(before):
        return nn.Linear(before, width), nn.ReLU(), nn.Dropout(0.1)

    return nn.Sequential(*block(inputs), *block(width), nn.Linear(width, 10))


def convolutional():
    def block(before, after):
        return nn.Conv2d(before, after, 3, 2), nn.BatchNorm2d(after), nn.ReLU()

    return nn.Sequential(*block(3, 32), *block(32, 64), nn.Flatten(), nn.Linear(64 * 49, 10))


def transformer():
    encoder = nn.TransformerEncoder(nn.TransformerEncoderLayer(64, 4, 128, batch_first=True), 2)
    return nn.Sequential(nn.Linear(8, 64), encoder, nn.Flatten(), nn.Linear(64 * 16, 10))


CASES = {  # the model, a row's shape, the batch size, steps an epoch, and whether it has loaders
    "Tiny MLP, tensors": (lambda: mlp(20, 32), (20,), 32, 200, False),
    "Tiny MLP, loader": (lambda: mlp(20, 32), (20,), 32, 200, True),
    "MLP 784-256-256": (lambda: mlp(784, 256), (784,), 64, 50, True),
    "Small CNN": (convolutional, (3, 32, 32), 64, 16, True),
    "Small transformer": (transformer, (16, 8), 32, 12, True),
}


def batches(rows, shape, size, loads):
    x, y = torch.randn(rows, *shape), torch.randint(10, (rows,))
    if loads:
        return DataLoader(TensorDataset(x, y), size, shuffle=True)
    return list(zip(x.split(size), y.split(size), strict=True))


def train(model, first, second, epochs=2):
    optimiser = torch.optim.AdamW(model.parameters())
    for _ in range(epochs):
        model.train()
        for x, y in first:
            optimiser.zero_grad()
            nn.functional.cross_entropy(model(x), y).backward()
            optimiser.step()
        model.eval()
        with torch.no_grad():
            sum(nn.functional.cross_entropy(model(x), y).item() for x, y in second)


def seconds(build, splits, watched):
    with fitgap.audit() if watched else nullcontext():
        model, start = build(), time.perf_counter()
        train(model, *splits)
        return time.perf_counter() - start


def main():
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    print("| Training | Milliseconds a step | Watched |\n| --- | --- | --- |")
    for name, (build, shape, size, steps, loads) in CASES.items():
        splits = [batches(size * count, shape, size, loads) for count in (steps, steps // 4)]
        times = np.array([[seconds(build, splits, w) for w in (0, 1, 1, 0)] for _ in range(9)])
        ratio = np.median((times[:, 1] + times[:, 2]) / (times[:, 0] + times[:, 3]))
        print(
            f"| {name} | {np.median(times[:, 0]) / steps / 2 * 1e3:.2f} | {ratio:.2f}x |",
            flush=True,
        )
    for start in ([sys.executable], [FITGAP, "audit", "--full"]):
        run = measure(*start, __file__, "million", watch_memory=True)
        print(f"A million items, {start[1:] or 'alone'}: {run.seconds:.1f} s, {run.peak_gb:.2f} GB")


if __name__ == "__main__":
    if sys.argv[1:]:
        train(mlp(20, 32), *(batches(rows, (20,), 256, True) for rows in (10**6, 10**5)), epochs=3)
    else:
        main()
