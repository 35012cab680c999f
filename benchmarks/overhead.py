"""What `EarlyStopping` and `add_dropout` add to an epoch, against the same written by hand.

The two sides take turns, an epoch each. The figure is the median of the paired ratios.
"""

import copy
import time

import numpy as np
import torch
from torch import nn

import fitgap

STEPS = 10  # an epoch; each one improves, which is the worst case for a stopper


def mlp(width, dropout):
    def block(before):
        return nn.Linear(before, width), nn.ReLU(), *[nn.Dropout(0.3)] * dropout

    return nn.Sequential(*block(32), *block(width), nn.Linear(width, 2))


def epochs(model, batch, after):
    optimiser = torch.optim.AdamW(model.parameters())
    x, y = torch.randn(batch, 32), torch.randint(2, (batch,))
    for epoch in range(10**9):
        start = time.perf_counter()
        for _ in range(STEPS):
            optimiser.zero_grad()
            nn.functional.cross_entropy(model(x), y).backward()
            optimiser.step()
        after(1 / (1 + epoch))
        yield time.perf_counter() - start


def by_hand(model):
    best = {"loss": float("inf")}

    def check(loss):
        if loss < best["loss"]:
            best.update(loss=loss, weights=copy.deepcopy(model.state_dict()))

    return check


def added(ours, theirs, rounds):
    times = np.array([(next(ours), next(theirs), next(theirs), next(ours)) for _ in range(rounds)])
    return np.median((times[:, 0] + times[:, 3]) / (times[:, 1] + times[:, 2])) - 1


def main():
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    print("| Width, batch | EarlyStopping | add_dropout | Hand-written against itself |")
    print("| --- " * 4 + "|")
    for width, batch, rounds in ((32, 32, 300), (128, 128, 150), (1024, 256, 15)):
        first, second = mlp(width, True), mlp(width, True)
        stopped = epochs(first, batch, fitgap.EarlyStopping(first).step)
        figures = [added(stopped, epochs(second, batch, by_hand(second)), rounds)]
        for model in (fitgap.add_dropout(mlp(width, False), 0.3), mlp(width, True)):
            sides = (epochs(each, batch, float) for each in (model, mlp(width, True)))
            figures.append(added(*sides, rounds))
        print(f"| {width}, {batch} | " + " | ".join(f"{each:+.1%}" for each in figures) + " |")


if __name__ == "__main__":
    main()
