"""Lesson 1: rules by hand, then polynomials."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from fitgap import linear
from fitgap.course.experiments.digits import splits
from fitgap.course.experiments.pictures import address
from fitgap.seeding import stream

Points = tuple[NDArray[np.float64], NDArray[np.float64]]

GRID = np.linspace(0, 1, 81)
NOISE = 0.3
# The ten points of Bishop's Pattern Recognition and Machine Learning, section 1.1.
_TARGETS = [
    0.349486,
    0.830839,
    1.007332,
    0.971507,
    0.133066,
    0.166823,
    -0.848307,
    -0.445686,
    -0.563567,
    0.261502,
]
TEN: Points = np.arange(10) / 9, np.array(_TARGETS)

_RULES: dict[str, Callable[[Tensor], Tensor]] = {
    "has ink along the top": lambda ink: ink[:, :2, 3:6].mean((1, 2)) > 0.55,
    "none at the bottom right": lambda ink: ink[:, 6:, 5:].mean((1, 2)) < 0.1,
    "some on the right, halfway up": lambda ink: ink[:, 2:4, 5:7].mean((1, 2)) > 0.3,
    "none on the left, halfway up": lambda ink: ink[:, 2:4, 1:3].mean((1, 2)) < 0.2,
    "a foot left of centre": lambda ink: ink[:, 7, 2:4].mean(1) > 0.5,
}


def truth(x: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.sin(2 * np.pi * x)


def noisy(count: int, draw: int = 0) -> Points:
    x = np.linspace(0, 1, count)
    return x, truth(x) + stream(draw, "noise", count).normal(0, NOISE, count)


def measure() -> dict[str, Any]:
    test, logs = noisy(1000), range(-30, 3, 2)

    def fit(points: Points, order: int, penalty: float = 0.0) -> dict[str, Any]:
        found = linear.fit_polynomial(*points, order, penalty)
        errors = {"train": found.error(*points), "test": found.error(*test)}
        return errors | {"curve": found.predict(GRID), "weights": found.weights}

    return {
        "rules": _rules(),
        "grid": GRID,
        "truth": truth(GRID),
        "noise": NOISE,
        "sets": [
            {"x": points[0], "t": points[1], "fits": [fit(points, order) for order in range(10)]}
            for points in (TEN, noisy(15), noisy(100))
        ],
        "penalised": [fit(TEN, 9, np.exp(each)) | {"log": each} for each in logs],
        "nudged": _nudged(),
    }


def _rules() -> list[dict[str, Any]]:
    """Each adds a rule for spotting a seven. The last entry is a fitted model instead."""
    (pool, known), *held_out = splits()
    images, labels = (torch.cat(each) for each in zip(*held_out, strict=True))

    def outcome(rule: str | None, called: Tensor) -> dict[str, Any]:
        missed, false = ~called & (labels == 7), called & (labels != 7)
        return {"rule": rule, "sevens": (labels == 7).sum(), "images": len(labels)} | {
            name: {"count": wrong.sum(), "pictures": [*map(address, images[wrong][:8])]}
            for name, wrong in (("missed", missed), ("false", false))
        }

    passed = torch.stack([rule(images[:, 0]) for rule in _RULES.values()]).cummin(0).values
    path = linear.ridge_path(pool.flatten(1), np.eye(10)[known], np.logspace(-2, 2, 9))
    scores = images.flatten(1).numpy() @ path.best_weights + path.best_intercept
    return [*map(outcome, _RULES, passed), outcome(None, torch.tensor(scores.argmax(1) == 7))]


def _nudged() -> list[dict[str, Any]]:
    """The cubic fit, with its weight of x² moved."""
    best = linear.fit_polynomial(*TEN, order=3).weights
    moved = (linear.Polynomial(best + np.eye(4)[2] * by) for by in np.linspace(-1.5, 1.5, 13))
    return [
        {"weight": fit.weights[2], "curve": fit.predict(GRID), "error": fit.error(*TEN) ** 2}
        for fit in moved
    ]
