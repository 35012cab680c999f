"""Lesson 3: what large weights buy, and what a penalty on them does."""

import copy
from typing import Any

import numpy as np
import torch
from torch import nn

import fitgap
from fitgap.course.experiments.digits import Setup, trained
from fitgap.course.experiments.fitting import GRID, noisy, truth
from fitgap.remedies.modules import own_randomness

_POINTS, _STEPS = 20, 1000
_FINE = np.linspace(0, 1, 300)


def measure() -> dict[str, Any]:
    with own_randomness(0):
        start = nn.Sequential(
            nn.Linear(1, 48), nn.Tanh(), nn.Linear(48, 48), nn.Tanh(), nn.Linear(48, 1)
        ).double()
    x, t = noisy(_POINTS)
    return {
        "grid": GRID,
        "truth": truth(GRID),
        "fine": _FINE,
        "scaled": [_scaled(start, factor) for factor in (1, 2, 3, 5, 8, 12, 20)],
        "points": {"x": x, "t": t},
        "charged": [_charged(start, each) for each in (0, 1e-5, 1e-4, 1e-3, 3e-3, 1e-2, 3e-2, 0.1)],
        "digits": [
            trained(Setup(weight_decay=each)).curves("norm") | {"strength": each}
            for each in (0, 0.3, 1, 3, 10, 30)
        ],
    }


def _outputs(model: nn.Module, x: Any) -> torch.Tensor:
    outputs: torch.Tensor = model(6 * torch.tensor(x)[:, None] - 3)
    return outputs[:, 0]


@torch.no_grad()
def _scaled(start: nn.Module, factor: float) -> dict[str, Any]:
    """The hidden layers only, since scaling the last would just stretch the picture."""
    for weight in list((model := copy.deepcopy(start)).parameters())[:-2]:
        weight.mul_(factor)
    return {
        "factor": factor,
        "curve": _outputs(model, _FINE),
        "squares": fitgap.l2_penalty(model, 1),
    }


def _charged(start: nn.Module, strength: float) -> dict[str, Any]:
    model = copy.deepcopy(start)
    optimiser = torch.optim.Adam(model.parameters(), 0.02, (0.9, 0.99), fused=True)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, _STEPS)

    def misfit(x: Any, t: Any) -> torch.Tensor:
        return (_outputs(model, x) - torch.tensor(t)).square().mean()

    training = noisy(_POINTS)
    for _ in range(_STEPS):
        optimiser.zero_grad()
        (misfit(*training) + fitgap.l2_penalty(model, strength)).backward()
        optimiser.step()
        schedule.step()
    return {
        "strength": strength,
        "curve": _outputs(model, GRID),
        "squares": fitgap.l2_penalty(model, 1),
        "train": misfit(*training),
        "test": misfit(*noisy(1000)),
    }
