"""What the user wants of the model: their metric, and a recall or precision of one class."""

import difflib
from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from fitgap.data.dataset import Dataset
from fitgap.data.levels import level_codes
from fitgap.errors import InputError
from fitgap.findings import Finding
from fitgap.scores import classes
from fitgap.scores.decisions import Cuts, Decision
from fitgap.scores.metrics import ERROR_RATE, LOG_LOSS, MAE, RMSE, RMSLE, Joint, Metric, Values
from fitgap.sheets.text import TEXT
from fitgap.wording import listed

LOSS, ERROR = "loss", "error"

_OF_CLASSES = {
    "balanced_accuracy": classes.balanced_accuracy,
    "auc": classes.auc,
    "average_precision": classes.average_precision,
    "f1": classes.f1,
}
_OF_NUMBERS = {"mae": MAE, "rmsle": RMSLE}
_USUAL = {
    "classification": {"log_loss": LOSS, "error": ERROR, "accuracy": ERROR},
    "regression": {"rmse": LOSS},
}
_THEIR_NAMES = {  # ours are quicker, and set their own threshold
    "f1_score": "f1",
    "balanced_accuracy_score": "balanced_accuracy",
    "roc_auc_score": "auc",
    "average_precision_score": "average_precision",
    "mean_absolute_error": "mae",
    "root_mean_squared_log_error": "rmsle",
}
_RARE, _UNEVEN = 0.3, 0.8  # of an even share
_FEW_POSITIVES = 30


@dataclass(frozen=True)
class Goal:
    """`metrics` are scored and attributed, by key. The `driver` makes every choice.

    `fair` is the key that stands in for the error rate if the classes are imbalanced.
    """

    metrics: dict[str, Metric]
    driver: str = LOSS
    fair: str | None = None
    positive: int | None = None
    recall: float | None = None
    precision: float | None = None

    @property
    def metric(self) -> Metric:
        return self.metrics[self.driver]

    @property
    def watched(self) -> Metric | None:
        """None if the loss drives, which the engine has anyway."""
        return None if self.driver == LOSS else self.metric

    def decision(self, predictions: Values, labels: Values) -> Decision:
        """The final model's, from out-of-fold predictions."""
        if self.positive is None or not (self.recall or self.precision):
            return self.metric.decision(predictions, labels)
        cuts = Cuts.of(predictions, labels, self.positive)
        return (
            cuts.for_recall(self.recall) if self.recall else cuts.for_precision(self.precision or 0)
        )

    def test_positives(self, data: Dataset[Any]) -> int:
        """With no positive class, the rows outside the commonest class; for numbers, every row."""
        labels = data.test.labels
        if not data.target.classes:
            return len(labels)
        is_positive = (
            labels != _counts(data).argmax() if self.positive is None else labels == self.positive
        )
        return int(is_positive.sum())

    def findings(self, data: Dataset[Any]) -> Iterator[Finding]:
        if not (self.fair or self.recall or self.precision):
            return
        rare = _counts(data).argmin() if self.positive is None else self.positive
        if (count := int((data.test.labels == rare).sum())) < _FEW_POSITIVES:
            yield Finding(
                "few_test_positives",
                "advice",
                f"The test rows hold only {count} of the class {data.target.classes[rare]!r}: "
                "too few to tell how well that class is found.",
                "Collect more of that class, or give a larger --test.",
            )


def goal_for(
    data: Dataset[Any],
    metric: Any = None,
    positive: object = None,
    recall: Any = None,
    precision: Any = None,
) -> Goal:
    if not data.target.classes:
        if not (positive is recall is precision is None):
            raise InputError(
                "--positive, --recall and --precision need classes, but this is regression."
            )
        return Goal(*_with(metric, {LOSS: RMSE, ERROR: RMSE}, data, None))

    _check_wishes(recall, precision)
    counts, place = _counts(data), _place_of(positive, data)
    if (recall or precision) and place is None:
        raise InputError(f"Name the class with --positive: {listed(data.target.classes)}.")
    metrics, driver = _with(metric, {LOSS: LOG_LOSS, ERROR: ERROR_RATE}, data, place)
    fair = None
    if counts.min() < _RARE * counts.mean() and counts.max() > counts.sum() / 2:
        fair = "balanced_accuracy" if place is None else "average_precision"
        metrics = {**metrics, fair: _OF_CLASSES[fair](place)}
    validated = np.concatenate([data.train.labels[fold.val] for fold in data.folds.final])
    if (
        (recall or precision or isinstance(metrics[driver], Joint))
        and place is not None
        and place not in validated
    ):
        raise InputError(
            f"No validation row is of the class {data.target.classes[place]!r}, so nothing can be "
            "chosen for it. Add rows of that class."
        )
    if fair and fair != driver and not _can_score(metrics[fair], data):
        del metrics[fair]
        fair = "balanced_accuracy"
        metrics[fair] = classes.balanced_accuracy(None)
    return Goal(metrics, driver, fair, place, recall, precision)


def _with(
    given: Any, metrics: dict[str, Metric], data: Dataset[Any], positive: int | None
) -> tuple[dict[str, Metric], str]:
    """The metrics with the user's, and its key."""
    task = data.target.task
    if getattr(given, "__module__", "").startswith("sklearn."):
        given = _THEIR_NAMES.get(getattr(given, "__name__", ""), given)
    key = given.strip().lower().replace("-", "_") if isinstance(given, str) else ""
    own = (
        {name: make(positive) for name, make in _OF_CLASSES.items()}
        if data.target.classes
        else _OF_NUMBERS
    )
    if given is None or key in _USUAL[task]:
        return metrics, _USUAL[task].get(key, LOSS)
    metric = (
        own[key] if key in own else _foreign(key or given, data, positive, [*_USUAL[task], *own])
    )
    if metric is RMSLE and min(data.train.labels.min(), data.test.labels.min()) < 0:
        raise InputError(
            f"RMSLE needs a target of 0 or more, and {data.target.name!r} is not. Try mae."
        )
    if not _can_score(metric, data):
        raise InputError(
            f"{metric.name} is undefined on these test rows, as it is when they lack a class. "
            "Add rows, or choose another --metric."
        )
    key = key if key in own else metric.name + "_" * (metric.name in metrics)
    return metrics | {key: metric}, key


def _foreign(given: Any, data: Dataset[Any], positive: int | None, known: list[str]) -> Metric:
    from sklearn.metrics import get_scorer_names

    from fitgap.scores.foreign import foreign_metric

    if isinstance(given, str) and given not in get_scorer_names():
        near = difflib.get_close_matches(given, known, 1)
        hint = f"Did you mean {near[0]!r}?" if near else f"Choose from {listed(known)}."
        raise InputError(f"{given!r} is no metric for {data.target.task}. {hint}")
    return foreign_metric(given, data.target.classes, positive)


def _can_score(metric: Metric, data: Dataset[Any]) -> bool:
    labels, count = data.test.labels, len(data.target.classes)
    guesses = (
        np.eye(count)[np.arange(len(labels)) % count]
        if count
        else (labels[::-1, None] + labels.mean()) / 2
    )
    try:
        return bool(np.isfinite(metric.cost(guesses, labels)))
    except Exception as error:
        raise InputError(f"{metric.name} cannot score this {data.target.task}: {error}") from error


def _counts(data: Dataset[Any]) -> np.typing.NDArray[np.intp]:
    return np.bincount(data.train.labels.astype(np.intp))


def _place_of(positive: object, data: Dataset[Any]) -> int | None:
    """By default, of two classes the clearly rarer one, or else the last."""
    labels, counts = data.target.classes, _counts(data)
    if positive is None:
        return None if len(labels) > 2 else int(counts[0] >= _UNEVEN * counts.mean())
    spelt = pd.Series([str(positive).strip()], dtype=TEXT)
    if (place := int(level_codes(spelt, [*map(str, labels)])[0])) < 0:
        raise InputError(
            f"There is no class {positive!r}. They are {listed([*map(repr, labels)])}."
        )
    return place


def _check_wishes(recall: Any, precision: Any) -> None:
    if recall is not None and precision is not None:
        raise InputError("One threshold cannot promise both. Give --recall or --precision.")
    for name, wish in (("recall", recall), ("precision", precision)):
        if not (wish is None or (isinstance(wish, Real) and 0 < float(wish) <= 1)):
            raise InputError(
                f"The {name} is a share above 0 and at most 1, such as 0.9, not {wish!r}."
            )
