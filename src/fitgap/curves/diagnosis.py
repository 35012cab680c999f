"""Judge a pair of curves, with their own noise in mind."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from fitgap.curves.history import Curves
from fitgap.curves.noise import Floats
from fitgap.curves.shape import gap_opens, scale_between, shape_of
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
Judged = tuple[Verdict, float, str]  # with how many times over its threshold was passed, and why

_FEWEST_POINTS = 5
_HARDLY_FELL, _WIDE_GAP, _TOO_NOISY = 0.1, 0.25, 0.3
_FELL_LITTLE = 0.25
_MOSTLY_RIGHT, _MOSTLY_WRONG, _NO_CLASSES = 0.2, 2 / 3, 0.98  # shares misclassified


@dataclass(frozen=True)
class Best:
    """The check with the lowest validation loss; `index` counts from 0."""

    index: int
    at: float
    val_loss: float


@dataclass(frozen=True)
class Diagnosis:
    """`confidence` runs from 0.5 at a verdict's threshold towards 1. It is not a probability."""

    verdict: Verdict
    confidence: float
    best: Best | None
    evidence: tuple[str, ...]
    gap_opened_at: float | None = None
    scale: float | None = None  # validation over training loss, if they are different measures


@np.errstate(all="ignore")
def diagnose_curves(
    curves: Curves, comparable: bool = True, errors: Sequence[float] = ()
) -> Diagnosis:
    """A series that was never logged is all NaN, and is not taken for one that diverged.

    `errors` is the share of validation rows misclassified, at each check or only at the last. It
    tells a loss that levelled off high from one that began low.
    """
    at, train, val = (np.array(each, float) for each in (curves.at, curves.train, curves.val))
    known, best = np.isfinite(val), None
    if known.any():
        index = int(np.where(known, val, np.inf).argmin())
        best = Best(index, curves.at[index], float(val[index]))
    if why := _divergence(train, val):
        return Diagnosis("diverged", 0.95, best, (why,))
    if not best:
        return Diagnosis(
            "no_validation", 1, None, ("There is no validation loss to compare with.",)
        )

    if (trained := np.isfinite(train)).any():
        train = np.interp(np.arange(len(train)), np.flatnonzero(trained), train[trained])
    wrong = np.array([error for error in errors if math.isfinite(error)])
    may_be_trained = _may_have_begun_trained(at, wrong)
    at, train, val = at[known], train[known], val[known]
    scale = scale_between(train, val) if comparable else None
    verdict, clearance, why = _judge(train, val, scale, comparable, wrong)
    if verdict == "underfitting" and may_be_trained:
        clearance, why = 1, f"{why} If it began from trained weights, little may be left to learn."
    confidence = 0.5 + 0.49 * (1 - math.exp(1 - max(1, clearance))) * (1 if trained.any() else 0.5)
    has_gap = verdict in ("overfitting", "wide_gap") and comparable and not scale
    opens = gap_opens(train, val) if has_gap else None
    opened = None if opens is None else float(at[opens])
    return Diagnosis(verdict, round(confidence, 2), best, (why,), opened, scale)


def _divergence(train: Floats, val: Floats) -> str | None:
    trained, checked = train[np.isfinite(train)], np.isfinite(val)
    broke = (len(trained) and not np.isfinite(train[-1])) or (checked.any() and not checked[-1])
    if broke or not (len(trained) or checked.any()):
        return "The loss stopped being a finite number."
    if (
        len(trained)
        and np.median(trained[-3:][-max(1, len(trained) // 2) :]) > 3 * abs(trained[0]) > 0
    ):
        return f"Training loss grew from {readable(trained[0])} to {readable(trained[-1])}."
    return None


def _may_have_begun_trained(at: Floats, errors: Floats) -> bool:
    """Whether the log joins a run under way, or the model was mostly right from the first check.

    One that only ever names the commonest class may be too, but then its error stands still.
    """
    resumed = len(at) > 1 and at[0] > 1 + 3 * np.median(np.diff(at)) > 1
    moves = 2 * np.count_nonzero(np.diff(errors)) > len(errors)
    return bool(resumed or (moves and errors[0] < _MOSTLY_RIGHT > errors[-1]))


def _judge(
    train: Floats, val: Floats, scale: float | None, comparable: bool, errors: Floats
) -> Judged:
    trained = bool(np.isfinite(train[0]))
    shape, few = shape_of(train, val), len(val) < _FEWEST_POINTS
    climbs = len(val) > 2 and val[-1] > val[-2] > val[-3] and val[-1] - val[-3] > 0.1 * abs(val[-3])
    if shape.fitted_more and (climbs if few else shape.rise > 1 or (climbs and len(val) < 8)):
        rose = f"Validation loss rose from {readable(val.min())} to {readable(val[-1])}"
        fell = f" while training loss fell to {readable(train[-1])}" if trained else ""
        return "overfitting", 1.2 if few else shape.rise, f"{rose}{fell}."
    if few:
        return "unclear", 1, f"A verdict needs at least {_FEWEST_POINTS} validation checks."
    if shape.rise > 1:
        return "unclear", 1, "Training and validation loss both rose: the training is unstable."

    last = slice(-max(1, len(val) // 10), None)
    fitted, level = np.median(train[last]), np.median(val[last])
    ends = f"it ended at {readable(val[-1])}"
    ends += f" and training loss at {readable(train[-1])}" if trained else ""
    learnt = (train[0] - fitted) / abs(train[0])
    moved = f"from {readable(train[0])} to {readable(train[-1])}"
    stalled = learnt < _HARDLY_FELL and shape.fall < 2 and not val[0] - level > 0.3 * abs(val[0])
    if stalled:
        why = f"Training loss hardly fell: {moved}."
        return "underfitting", _HARDLY_FELL / max(learnt, 0.02), why
    if shape.fall > 1:
        return "still_improving", shape.fall, f"Validation loss was still falling: {ends}."
    if shape.noise > _TOO_NOISY and not level > 4 * fitted * (scale or 1):
        swing = f"{math.expm1(min(shape.noise, 20)):.0%}"
        return (
            "unclear",
            1,
            f"Validation loss swings by {swing} between checks, which hides its trend.",
        )

    gap = (level - fitted * (scale or 1)) / abs(level)
    if not (trained and comparable) or (scale and gap > _WIDE_GAP):
        lacks = "is on another scale" if trained else "is missing"
        return "unclear", 1, f"Validation loss levelled off, but training loss {lacks}."
    settled = 1 / max(shape.rise, shape.fall, 0.2)
    if gap > _WIDE_GAP:
        why = f"Validation loss levelled off far above training loss: {ends}."
        return "wide_gap", min(settled, gap / _WIDE_GAP), why
    # Accuracy that is logged for a regression is near 0, and says nothing.
    if learnt < _FELL_LITTLE and len(errors) and _MOSTLY_WRONG < errors[-1] < _NO_CLASSES:
        why = f"Both losses levelled off with {errors[-1]:.0%} of validation rows still wrong"
        return "underfitting", errors[-1] / _MOSTLY_WRONG, f"{why}: training loss went {moved}."
    how = "in step with training loss" if scale else "with no wide gap"
    why = f"Validation loss levelled off {how}: {ends}."
    if learnt < _FELL_LITTLE:
        doubt = f"Training loss only went {moved}: if that is near a guess's loss, it underfits."
        return "good_fit", 1, f"{why} {doubt}"
    return "good_fit", min(settled, _WIDE_GAP / max(gap, 0.05)), why
