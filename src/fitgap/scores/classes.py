"""Metrics for classes that are no mean over rows. Each scores many subsets of the rows at once.

Given a `positive` class, a metric is that class's against the rest; else the mean over classes.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import NDArray

from fitgap.scores.decisions import Cuts, Decision
from fitgap.scores.metrics import Joint, Values

Masks = NDArray[np.bool_]
OfOneClass = Callable[[Values, Values, Masks, int], Values]


def auc(positive: int | None) -> Joint:
    of_subsets = partial(_over_classes, _auc, positive)
    return Joint(name="AUC", rises=True, ranks=True, of_subsets=of_subsets)


def average_precision(positive: int | None) -> Joint:
    of_subsets = partial(_over_classes, _average_precision, positive)
    return Joint(name="average precision", rises=True, ranks=True, of_subsets=of_subsets)


def f1(positive: int | None) -> Joint:
    tune = None if positive is None else partial(_best_f1, positive)
    of_subsets = partial(_over_classes, _f1, positive)
    return Joint(name="F1", rises=True, decides=True, tune=tune, of_subsets=of_subsets)


def balanced_accuracy(positive: int | None) -> Joint:
    """The mean recall of all classes, whichever is positive."""
    return Joint(
        name="balanced accuracy",
        rises=True,
        is_rate=True,
        decides=True,
        tune=_as_if_balanced,
        of_subsets=partial(_over_classes, _recall, None),
    )


def _over_classes(
    score: OfOneClass, positive: int | None, predictions: Values, labels: Values, kept: Masks
) -> Values:
    present = np.unique(labels).astype(int).tolist() if positive is None else [positive]
    scores = np.array([score(predictions, labels, kept, each) for each in present])
    return np.asarray(np.nansum(scores, axis=0) / np.isfinite(scores).sum(axis=0))


def _counts(predictions: Values, labels: Values, kept: Masks, positive: int) -> tuple[Values, ...]:
    """For each distinct score of a positive row: the positives at it, and those at or above it;
    the negatives above it, and those at or above it. Each is (subsets, scores)."""
    scores, is_positive = -predictions[:, positive], labels == positive
    levels = np.unique(scores[is_positive])

    def reached(rows: Masks, *sides: str) -> list[Values]:
        order = np.flatnonzero(rows)[np.argsort(scores[rows])]
        totals = np.zeros((len(kept), len(order) + 1), np.int32)
        np.cumsum(kept[:, order], axis=1, out=totals[:, 1:])
        ends = (np.searchsorted(scores[order], levels, side) for side in sides)  # type: ignore[call-overload]
        return [totals[:, each].astype(np.float64) for each in ends]

    above, hits = reached(is_positive, "left", "right")
    return hits - above, hits, *reached(~is_positive, "left", "right")


def _auc(predictions: Values, labels: Values, kept: Masks, positive: int) -> Values:
    at, _, above, down_to = _counts(predictions, labels, kept, positive)
    pairs = at.sum(axis=1) * kept[:, labels != positive].sum(axis=1)
    return np.asarray(1 - (at * (above + down_to) / 2).sum(axis=1) / pairs)


def _average_precision(predictions: Values, labels: Values, kept: Masks, positive: int) -> Values:
    at, hits, _, false = _counts(predictions, labels, kept, positive)
    return np.asarray((at * hits / np.maximum(hits + false, 1)).sum(axis=1) / at.sum(axis=1))


def _recall(predictions: Values, labels: Values, kept: Masks, positive: int) -> Values:
    own = labels == positive
    found = predictions[own].argmax(axis=1) == positive
    return np.asarray(kept[:, own][:, found].sum(axis=1) / kept[:, own].sum(axis=1))


def _f1(predictions: Values, labels: Values, kept: Masks, positive: int) -> Values:
    own, flagged = labels == positive, predictions.argmax(axis=1) == positive
    hits, rows, calls = (kept[:, each].sum(axis=1) for each in (own & flagged, own, flagged))
    return np.asarray(2 * hits / (rows + calls))


def _best_f1(positive: int, predictions: Values, labels: Values) -> Decision:
    return Cuts.of(predictions, labels, positive).for_f1()


def _as_if_balanced(predictions: Values, labels: Values) -> Decision:
    """For calibrated probabilities, dividing by how common each class is cannot be bettered."""
    counts = np.bincount(labels.astype(np.intp), minlength=predictions.shape[-1])
    return Decision(weights=tuple((len(labels) / np.maximum(counts, 1)).tolist()))
