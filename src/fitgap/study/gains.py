"""Split baseline minus final into lines that add up, each with its interval."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from fitgap.attribution.intervals import PairedBootstrap, Values
from fitgap.attribution.shapley import Combination, shapley_gain
from fitgap.remedies.recipe import REMEDIES
from fitgap.study.metrics import ERROR_RATE, Metric
from fitgap.study.records import Line, Reading

# An interval around zero shows "no effect" if it stays within this share of the score.
_NEGLIGIBLE = 0.03
_NEGLIGIBLE_ERROR_RATE = 0.01


@dataclass(frozen=True)
class Scorer:
    """Scores test predictions, (trainings, rows, outputs), as vectors that can be subtracted."""

    metric: Metric
    labels: Values
    bootstrap: PairedBootstrap

    def singles(self, predictions: Values) -> Values:
        return self.bootstrap.singles(
            self.metric.costs(predictions, self.labels), self.metric.finish
        )

    def ensemble(self, predictions: Values) -> Values:
        costs, total, count = self.metric.costs, predictions.sum(axis=0), len(predictions)
        without_each = costs((total - predictions) / (count - 1), self.labels)
        return self.bootstrap.ensemble(
            costs(total / count, self.labels), without_each, self.metric.finish
        )


def gain_lines(
    scorer: Scorer,
    baseline: Values,
    combinations: Mapping[Combination, Values],
    models: Mapping[str, Values | None],
) -> dict[str, Line]:
    """The arguments are vectors from `scorer`. Only `baseline` is uncalibrated.

    `models` are the ensembles that follow the recipe, in order; None marks a step not taken.
    """
    nothing, everything = frozenset[str](), max(combinations, key=len)
    is_rate = scorer.metric is ERROR_RATE
    negligible = max(_NEGLIGIBLE * combinations[nothing][0], _NEGLIGIBLE_ERROR_RATE * is_rate)

    def line(gain: Values, is_variance: bool = False, **views: float) -> Line:
        estimate = scorer.bootstrap.estimate(gain, of_error_rate=is_rate)
        estimate = estimate.as_variance() if is_variance else estimate
        reading = estimate.reading(negligible) or "too few rows to tell"
        return Line(estimate.value, estimate.interval, reading, **views)

    # A temperature changes no predicted class and no predicted number.
    calibration = baseline - combinations[nothing]
    lines = {"calibration": line(calibration) if np.any(calibration) else _zero("not applicable")}
    for remedy in REMEDIES:
        lines[remedy] = (
            line(
                shapley_gain(combinations, remedy),
                alone=float(combinations[nothing][0] - combinations[frozenset([remedy])][0]),
                if_removed=float(
                    combinations[everything - {remedy}][0] - combinations[everything][0]
                ),
            )
            if remedy in everything
            else _zero("not selected", alone=0.0, if_removed=0.0)
        )
    last = combinations[everything]
    for name, model in models.items():
        # Averaging always lowers a convex loss, by a measure of how far the models disagree.
        is_variance = name == "ensembling" and not is_rate
        lines[name] = _zero("not selected") if model is None else line(last - model, is_variance)
        last = last if model is None else model
    return lines


def _zero(reading: Reading, **views: float) -> Line:
    return Line(0.0, (0.0, 0.0), reading, **views)
