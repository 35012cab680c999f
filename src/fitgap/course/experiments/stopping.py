"""Lesson 5: patience, and gradient descent beside ridge."""

from typing import Any

import numpy as np
from torch import nn

import fitgap
from fitgap import linear
from fitgap.course.experiments.digits import Setup, trained

_RATE, _STEPS = 0.1, [1, 2, 3, 5, 8, 12, 20, 30, 50, 80, 120, 200, 300, 500, 1000]
_CURVATURES, _BOTTOM = np.array([1.0, 0.1]), np.array([1.6, 2.6])


def measure() -> dict[str, Any]:
    # Dropout makes the curve bumpy, which is what patience is for.
    run = trained(Setup(dropout=0.5, rate=0.015, epochs=120)).curves("norm")
    return {
        "run": run,
        "patience": [_stop(run, patience) for patience in (1, 2, 3, 5, 8, 12)],
        "bowl": _bowl(),
        "rates": [*map(_stopped_or_decayed, (0.001, 0.003, 0.01, 0.03))],
    }


def _stopped_or_decayed(rate: float) -> dict[str, Any]:
    stopped, decayed = (trained(Setup(rate=rate, weight_decay=each)) for each in (0, 5))
    kept = {"rate": rate, "kept": stopped.kept_epoch}
    return kept | {"stopped": stopped.curves(), "decayed": decayed.curves()}


def _stop(run: dict[str, list[float]], patience: int) -> dict[str, Any]:
    """The check to keep, as it stands after each check until the stop."""
    stopper, kept = fitgap.EarlyStopping(nn.Identity(), patience), []
    for loss in run["val_loss"]:
        stopper.step(loss)
        kept.append((stopper.best_check or 0) - 1)
        if stopper.stopped:
            break
    return {"patience": patience, "kept": kept, "stopped": stopper.stopped}


def _bowl() -> dict[str, Any]:
    # Four rows with no mean, so that ridge finds no intercept and the Hessian is diagonal.
    x = np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]]) * np.sqrt(_CURVATURES)
    y, angles = x @ _BOTTOM, np.linspace(0, 2 * np.pi, 73)[:, None]
    descent = linear.descent_path(x, y, _RATE, _STEPS)
    circle = np.hstack([np.cos(angles), np.sin(angles)]) / np.sqrt(_CURVATURES)
    return {
        "rate": _RATE,
        "bottom": _BOTTOM,
        "steps": _STEPS,
        "penalties": descent.rule_penalties,
        "apart": descent.rule_errors,
        "descent": descent.weights,
        "ridge": linear.ridge_path(x, y, len(x) * descent.rule_penalties).weights,
        "descent_path": linear.descent_path(
            x, y, _RATE, [*range(60), *range(60, 1000, 20)]
        ).weights.T,
        "ridge_path": linear.ridge_path(x, y, np.logspace(3, -3, 60)).weights.T,
        "contours": [(_BOTTOM + radius * circle).T for radius in (0.15, 0.4, 0.7, 1.05, 1.4, 1.8)],
    }
