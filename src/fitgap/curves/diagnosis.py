"""Judge a pair of curves, with their own noise in mind."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from fitgap.curves.history import Curves
from fitgap.wording import readable

Verdict = Literal[
    "overfitting",
    "wide_gap",
    "good_fit",
    "still_improving",
    "underfitting",
    "diverged",
    "no_validation",
    "unclear",
]

_FEWEST_POINTS = 5
_NOISE_WIDTHS = 4.0  # the lowest of many noisy points lies well below their level
_WORTH_NOTING = 0.04  # the smallest relative change in validation loss that decides a verdict
_HARDLY_FELL = 0.1
_WIDE_GAP = 0.25


@dataclass(frozen=True)
class Best:
    """The check with the lowest validation loss; `index` counts from 0."""

    index: int
    at: float
    val_loss: float


@dataclass(frozen=True)
class Diagnosis:
    verdict: Verdict
    best: Best | None
    evidence: tuple[str, ...]


def diagnose_curves(curves: Curves) -> Diagnosis:
    train, val = np.array(curves.train), np.array(curves.val)
    if not np.isfinite(val).any() and np.isfinite(train).all():
        return Diagnosis("no_validation", None, ("There is no validation loss to compare with.",))
    index = int(np.argmin(np.where(np.isfinite(val), val, np.inf)))
    best = Best(index, curves.at[index], float(val[index])) if np.isfinite(val[index]) else None
    verdict, evidence = _judge(train, val)
    return Diagnosis(verdict, best, (evidence,))


def _judge(train: NDArray[np.float64], val: NDArray[np.float64]) -> tuple[Verdict, str]:
    if not np.isfinite([train, val]).all() or train[-1] > 10 * abs(train[0]):
        return "diverged", "The loss exploded or stopped being a number."
    if len(val) < _FEWEST_POINTS:
        return "unclear", f"A verdict needs at least {_FEWEST_POINTS} validation checks."

    window = max(1, len(val) // 12)
    level, fitted = (sliding_window_view(each, window).mean(axis=1) for each in (val, train))
    lowest, late = int(level.argmin()), len(level) * 3 // 4
    margin = max(
        _NOISE_WIDTHS * _noise(val) * np.sqrt(2 / window), _WORTH_NOTING * abs(level[lowest])
    )
    ends = (
        f"training loss ended at {readable(train[-1])} and validation loss at {readable(val[-1])}"
    )

    if level[-1] - level[lowest] > margin and fitted[-1] < fitted[lowest]:
        return "overfitting", (
            f"Validation loss rose from {readable(val.min())} to {readable(val[-1])} "
            f"while training loss fell to {readable(train[-1])}."
        )
    if train[-1] > (1 - _HARDLY_FELL) * train[0]:
        return "underfitting", (
            f"Training loss hardly fell: from {readable(train[0])} to {readable(train[-1])}."
        )
    if level[late] - level[-1] > margin:
        return "still_improving", f"Validation loss was still falling: {ends}."
    if fitted[-1] < (1 - _WIDE_GAP) * level[-1]:
        return "wide_gap", f"Validation loss levelled off far above training loss: {ends}."
    return "good_fit", f"The curves levelled off close together: {ends}."


def _noise(values: NDArray[np.float64]) -> float:
    """The scatter about a smooth trend. Second differences cancel it, and have 6x the variance."""
    bends = np.abs(np.diff(values[len(values) // 4 :], 2))
    return float(np.mean(bends) * np.sqrt(np.pi / 2 / 6))
