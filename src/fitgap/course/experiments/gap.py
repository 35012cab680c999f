"""Lesson 2: capacity, data, bias and variance, and random labels."""

from typing import Any

import numpy as np

from fitgap import linear
from fitgap.course.experiments.digits import HELD_OUT, Setup, trained, training_split
from fitgap.course.experiments.fitting import GRID, noisy, truth
from fitgap.course.experiments.pictures import address

_SAMPLES, _SHOWN, _POINTS = 200, 15, 12


def measure() -> dict[str, Any]:
    return {
        "setup": vars(Setup()) | {"held_out": HELD_OUT},
        "usual": trained(Setup()).curves(),
        "capacity": [
            [
                trained(Setup(width=width, depth=depth)).curves() | {"width": width}
                for width in (2, 4, 8, 16, 32, 64, 128)
            ]
            for depth in (1, 2, 3)
        ],
        "rows": [
            trained(Setup(rows=n)).curves() | {"rows": n} for n in (30, 60, 120, 240, 480, 960)
        ],
        "grid": GRID[::2],
        "truth": truth(GRID[::2]),
        "samples": {"count": _SAMPLES, "shown": _SHOWN, "points": _POINTS},
        "scatter": [*map(_scatter, range(10))],
        "scrambled": [*map(_scrambled, (0, 0.25, 0.5, 0.75, 1))],
    }


def _scatter(order: int) -> dict[str, Any]:
    x = GRID[::2]
    fits = (linear.fit_polynomial(*noisy(_POINTS, draw), order) for draw in range(_SAMPLES))
    curves = np.array([fit.predict(x) for fit in fits])
    mean = curves.mean(axis=0)
    parts = {"bias": np.mean((mean - truth(x)) ** 2), "variance": curves.var(axis=0).mean()}
    return parts | {"curves": curves[:_SHOWN].round(2), "mean": mean}


def _scrambled(share: float) -> dict[str, Any]:
    images, labels = training_split(setup := Setup(wrong=share))
    shown = {"share": share, "pictures": [*map(address, images[:8])], "labels": labels[:8]}
    return shown | trained(setup).curves("train_error", "val_error")
