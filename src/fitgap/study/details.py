"""Where the final model goes wrong on the test rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from fitgap.attribution.intervals import Values, clopper_pearson
from fitgap.data.dataset import Dataset
from fitgap.data.target import Label
from fitgap.findings import Finding
from fitgap.scores import classes
from fitgap.scores.decisions import Decision
from fitgap.scores.metrics import MAE
from fitgap.study.goal import Goal
from fitgap.wording import counted

_FEW_TO_PROMISE = 30
_MOST_CONFUSED, _MOST_BINS, _ROWS_A_BIN, _WORST, _PLOTTED = 100, 10, 20, 5, 800


@dataclass(frozen=True)
class Share:
    """`value` is None if it is of no rows. The interval is exact, for independent rows."""

    value: float | None
    interval: tuple[float, float]

    @staticmethod
    def of(hits: int, rows: int) -> "Share":
        return Share(float(hits / rows) if rows else None, clopper_pearson(hits, rows))


@dataclass(frozen=True)
class OfClass:
    label: Label
    rows: int
    recall: Share
    precision: Share


@dataclass(frozen=True)
class Threshold:
    """`asked` has the recall or precision wanted, if any. The next three have both: out of fold,
    and on the test rows for the model and for its leading member. It rests on so many
    out-of-fold `positives`, and `flagged` rows."""

    positive: Label
    value: float
    asked: dict[str, float]
    validation: dict[str, float]
    test: dict[str, float]
    single: dict[str, float]
    positives: int
    flagged: int


@dataclass(frozen=True)
class Bin:
    predicted: float
    observed: Share


@dataclass(frozen=True)
class ClassDetails:
    """`confusion` has a row per true class. `calibration` is of the `positive` class if there is
    one, and else of the likeliest."""

    positive: Label | None
    auc: float
    average_precision: float
    classes: tuple[OfClass, ...]
    confusion: list[list[int]] | None
    calibration: tuple[Bin, ...]
    threshold: Threshold | None
    class_weights: tuple[float, ...]  # if probabilities are weighted before the likeliest is chosen


@dataclass(frozen=True)
class Miss:
    """`share` is of the squared error of all test rows."""

    row: int | str
    actual: float
    prediction: float
    share: float


@dataclass(frozen=True)
class NumberDetails:
    """`points` are some (prediction, residual) pairs to plot, the worst among them."""

    mae: float
    worst: tuple[Miss, ...]
    points: list[list[float]]


def class_details(
    data: Dataset[Any],
    goal: Goal,
    decision: Decision,
    test: Values,
    single: Values,
    held_out: tuple[Values, Values],
) -> ClassDetails:
    names, labels, positive = data.target.classes, data.test.labels, goal.positive
    confusion = _confusion(decision, test, labels)
    hits, rows, calls = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)
    ranking = (make(positive) for make in (classes.auc, classes.average_precision))
    auc, average_precision = (each.shown(each.cost(test, labels)) for each in ranking)
    threshold = None
    if (place := decision.positive) is not None:
        seen = _confusion(decision, *held_out)
        rates = (
            _rates(each, place) for each in (seen, confusion, _confusion(decision, single, labels))
        )
        asked = {
            name: float(wish) for name in ("recall", "precision") if (wish := getattr(goal, name))
        }
        counts = int(seen[place].sum()), int(seen[:, place].sum())
        threshold = Threshold(
            names[place], decision.threshold, asked, next(rates), next(rates), next(rates), *counts
        )
    return ClassDetails(
        None if positive is None else names[positive],
        auc,
        average_precision,
        tuple(
            OfClass(name, int(rows[i]), Share.of(hits[i], rows[i]), Share.of(hits[i], calls[i]))
            for i, name in enumerate(names)
        ),
        confusion.tolist() if len(names) <= _MOST_CONFUSED else None,
        _calibration(test, labels, positive),
        threshold,
        decision.weights,
    )


def number_details(data: Dataset[Any], test: Values) -> NumberDetails:
    labels, predictions = data.test.labels, test[:, 0]
    squares = (labels - predictions) ** 2
    worst, shares = np.argsort(-squares, kind="stable")[:_WORST], squares / (squares.sum() or 1)
    misses = zip(
        *(
            np.asarray(each)[worst].tolist()
            for each in (data.test.places, labels, predictions, shares)
        ),
        strict=True,
    )
    plotted = np.union1d(worst, np.arange(0, len(labels), 1 + len(labels) // _PLOTTED))
    points = np.column_stack([predictions, labels - predictions])[plotted]
    return NumberDetails(
        MAE.cost(test, labels), tuple(Miss(*each) for each in misses), points.tolist()
    )


def threshold_findings(details: ClassDetails | NumberDetails) -> Iterator[Finding]:
    if not (isinstance(details, ClassDetails) and (threshold := details.threshold)):
        return
    if threshold.validation["precision"] < threshold.asked.get("precision", 0):
        yield Finding(
            "precision_out_of_reach",
            "fault",
            f"No threshold gave a precision of {threshold.asked['precision']:.0%} out of fold. "
            f"The nearest, which is in use, gave {threshold.validation['precision']:.0%}.",
            "Ask for less, or add rows or more telling columns.",
        )
    for name, wish in threshold.asked.items():
        rows = threshold.positives if name == "recall" else threshold.flagged
        if rows < max(_FEW_TO_PROMISE, wish / max(1 - wish, 1e-3)):
            yield Finding(
                "threshold_unsure",
                "advice",
                f"The threshold rests on only {counted(rows, 'out-of-fold row')}, too few to "
                f"promise a {name} of {wish:.0%}.",
                "Go by the test rows' interval, and collect more of that class.",
            )


def _rates(confusion: Any, place: int) -> dict[str, float]:
    totals = {"recall": confusion[place].sum(), "precision": confusion[:, place].sum()}
    return {name: float(confusion[place, place] / max(1, total)) for name, total in totals.items()}


def _confusion(decision: Decision, predictions: Values, labels: Values) -> Any:
    count, chosen = predictions.shape[1], decision.applied(predictions).argmax(axis=1)
    return np.bincount(labels.astype(np.intp) * count + chosen, minlength=count**2).reshape(
        count, -1
    )


def _calibration(predictions: Values, labels: Values, positive: int | None) -> tuple[Bin, ...]:
    """Bins hold equal shares of the probability, so that a rare class is not lost in the first."""
    judged = predictions.argmax(axis=1) if positive is None else np.full(len(labels), positive)
    beliefs = predictions[np.arange(len(labels)), judged]
    order = np.argsort(beliefs, kind="stable")
    count = int(np.clip(beliefs.sum() // _ROWS_A_BIN, 4, _MOST_BINS))
    cuts = np.searchsorted(beliefs[order].cumsum(), np.arange(1, count) / count * beliefs.sum())
    bins = (rows for rows in np.split(order, cuts) if len(rows))
    return tuple(
        Bin(float(beliefs[rows].mean()), Share.of((judged == labels)[rows].sum(), len(rows)))
        for rows in bins
    )
