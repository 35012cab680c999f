"""The digits that the lab trains on, and the runs that it asks a student to read."""

from functools import cache

import torch
from sklearn.datasets import load_digits
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from fitgap.remedies.modules import own_randomness

Split = tuple[Tensor, Tensor]
History = dict[str, list[float]]


@cache
def _all_digits() -> Split:
    data = load_digits()
    return torch.tensor(data.data / 16, dtype=torch.float32), torch.tensor(data.target)


def digits(seed: int, size: int = 100, wrong: float = 0.2) -> tuple[Split, Split]:
    """`size` training rows of 64 pixels, a share of them wrongly labelled, and 500 to validate."""
    pixels, labels = _all_digits()
    generator = torch.Generator().manual_seed(seed)
    order = torch.randperm(len(labels), generator=generator)
    val, train = order[:500], order[500 : 500 + size]
    slips = torch.randint(1, 10, (len(train),), generator=generator)
    slips[round(wrong * size) :] = 0
    return (pixels[train], (labels[train] + slips) % 10), (pixels[val], labels[val])


@cache
def mystery_runs() -> dict[str, History]:
    """Four real trainings that end in four different ways."""
    return {
        "A": _run(size=1000, wrong=0.0, rate=0.001, decay=0.0),
        "B": _run(size=100, wrong=0.3, rate=0.02, decay=0.0),
        "C": _run(size=1000, wrong=0.0, rate=0.01, decay=40.0),
        "D": _run(size=1200, wrong=0.0, rate=0.04, decay=2.0, cooling=0.9),
    }


def _run(size: int, wrong: float, rate: float, decay: float, cooling: float = 1.0) -> History:
    train, val = digits(0, size, wrong)
    with own_randomness(0):
        model = nn.Sequential(nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 10))
    optimiser = torch.optim.AdamW(model.parameters(), lr=rate, weight_decay=decay)
    history: History = {"train_loss": [], "val_loss": []}
    for _ in range(100):
        loss = cross_entropy(model(train[0]), train[1])
        history["train_loss"].append(loss.item())
        history["val_loss"].append(cross_entropy(model(val[0]), val[1]).item())
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        optimiser.param_groups[0]["lr"] *= cooling
    return history
