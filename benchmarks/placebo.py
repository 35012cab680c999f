"""How often `attribute`'s interval covers zero, for a factor that only reseeds a real training."""

from functools import cache

import numpy as np
import torch
from sklearn.datasets import load_breast_cancer
from torch import nn

import fitgap

STUDIES, SEEDS = 300, 5

features, labels = load_breast_cancer(return_X_y=True)
X = torch.tensor((features - features.mean(0)) / features.std(0)).float()
Y = torch.tensor(labels)


@cache
def train(seed, placebo, dropout=0.0):
    torch.manual_seed(2 * seed + placebo)
    model = nn.Sequential(nn.Linear(30, 16), nn.ReLU(), nn.Dropout(dropout), nn.Linear(16, 2))
    optimiser = torch.optim.Adam(model.parameters(), 0.05, fused=True)
    for _ in range(15):
        optimiser.zero_grad()
        nn.functional.cross_entropy(model(X[::8]), Y[::8]).backward()
        optimiser.step()
    return nn.functional.cross_entropy(model.eval()(X[1::2]), Y[1::2]).item()


def main():
    torch.set_num_threads(1)
    for others in ({}, {"dropout": (0.0, 0.4)}):
        factors = {"placebo": (0, 1)} | others
        seeds = (range(SEEDS * study, SEEDS * (study + 1)) for study in range(STUDIES))
        found = (fitgap.attribute(train, factors, each).to_dict()["placebo"] for each in seeds)
        covered = np.mean([each["interval"][0] < 0 < each["interval"][1] for each in found])
        print(f"{', '.join(factors)}: {covered:.1%} of {STUDIES} studies")


if __name__ == "__main__":
    main()
