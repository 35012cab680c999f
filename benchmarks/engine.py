"""Time per member and step: one population against the same networks trained one at a time.

Both sides train the same network on the same rows, with dropout, mixup and AdamW.
"""

import time
from dataclasses import replace

import numpy as np
import pandas as pd
import torch
from sklearn.datasets import make_classification
from torch import nn

from fitgap.data.dataset import Request, prepare
from fitgap.remedies.recipe import Recipe
from fitgap.training import engine
from fitgap.training.hardware import training_dtype
from fitgap.training.jobs import Job, Schedule
from fitgap.training.loop import Setting
from fitgap.training.networks.perceptron import Perceptron
from fitgap.training.objective import Objective

FEATURES, WAVES, MEMBERS, REPEATS = 20, 2, 40, 3
CPU = torch.device("cpu")
RECIPE = Recipe(dropout=0.1, weight_decay=0.1, augmentation=0.2)


class Plain(nn.Module):
    def __init__(self, width):
        super().__init__()
        inputs = FEATURES * (1 + WAVES)
        self.frequency = nn.Parameter(torch.randn(FEATURES * WAVES))
        self.phase = nn.Parameter(torch.rand(FEATURES * WAVES))
        self.scale = nn.Parameter(torch.ones(inputs))
        layers = []
        for before in (inputs, width, width):
            layers += [nn.Linear(before, width), nn.SiLU(), nn.Dropout(RECIPE.dropout)]
        self.layers = nn.Sequential(*layers, nn.Linear(width, 2))

    def forward(self, x, shares):
        x = torch.cat([(x.repeat(1, WAVES) * self.frequency + self.phase).cos(), x], 1)
        return self.layers(torch.lerp(x, x.roll(1, 0), shares) * self.scale)


def time_plain(data, width, steps, fused, device=CPU):
    x = torch.from_numpy(data.train.inputs.ranks).to(device)
    y = nn.functional.one_hot(torch.from_numpy(data.train.labels).long()).float().to(device)
    model = Plain(width).to(device)
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=RECIPE.weight_decay, fused=fused)
    start = time.perf_counter()
    for rows in torch.randint(len(x), (steps, width), device=device):
        shares, goals = torch.rand(width, 1, device=device) * RECIPE.augmentation, y[rows]
        optimiser.zero_grad()
        outputs = model(x[rows], shares)
        nn.functional.cross_entropy(outputs, torch.lerp(goals, goals.roll(1, 0), shares)).backward()
        optimiser.step()
    outputs.sum().item()  # waits for the device
    return (time.perf_counter() - start) / steps


def time_population(data, width, steps, dtype, device=CPU, members=MEMBERS, compiled=False):
    network = Perceptron((width,) * 3, outputs=2, waves=WAVES)
    schedule = Schedule(steps, batch_size=width, learning_rate=1e-3, checks=1)
    folds = data.folds.search
    jobs = [
        Job(network, schedule, replace(RECIPE, weight_decay=0.1 + member / 1e3), folds[member % 5])
        for member in range(members)
    ]
    setting = Setting(data.train, Objective(data.target), 0, device, dtype, compiled=compiled)
    start = time.perf_counter()
    engine.train(setting, jobs, lambda _: None)
    return (time.perf_counter() - start) / steps / members


def table():
    x, y = make_classification(4000, FEATURES, n_informative=10, random_state=0)
    return prepare(pd.DataFrame(x).assign(y=y), None, Request("y"), 0)


def main():
    data, dtype = table(), training_dtype(CPU)
    print(f"Microseconds per member and step; the population computes in {dtype}.")
    print("| Width, batch | Threads | Plain | Plain, fused | Population | In float32 | Speed-up |")
    print("| --- " * 7 + "|")
    for width, steps in ((64, 600), (256, 128)):
        for threads in sorted({1, torch.get_num_threads()}):
            torch.set_num_threads(threads)
            plain, fused, ours, single = 1e6 * np.min(
                [
                    (
                        time_plain(data, width, steps, fused=False),
                        time_plain(data, width, steps, fused=True),
                        time_population(data, width, steps, dtype),
                        time_population(data, width, steps, torch.float32),
                    )
                    for _ in range(REPEATS)
                ],
                axis=0,
            )
            print(
                f"| {width} | {threads} | {plain:.0f} | {fused:.0f} | {ours:.0f} | {single:.0f} "
                f"| {plain / ours:.1f}x ({fused / ours:.1f}x) |"
            )


if __name__ == "__main__":
    main()
