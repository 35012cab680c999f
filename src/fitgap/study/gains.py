"""Split baseline minus final into lines that add up, each with its interval."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from fitgap.attribution.intervals import Estimate, PairedBootstrap, Values
from fitgap.attribution.shapley import Combination, shapley_gain
from fitgap.data.columns import Rows
from fitgap.remedies.recipe import REMEDIES
from fitgap.scores.decisions import Decision
from fitgap.scores.metrics import ERROR_RATE, LOG_LOSS, RMSE, Joint, Metric
from fitgap.seeding import stream
from fitgap.study.records import Line, Reading

THRESHOLD = "threshold"

# An interval around zero shows "no effect" if it stays within this share of the score.
_NEGLIGIBLE = 0.03
_NEGLIGIBLE_ERROR_RATE = 0.01
_FEW_POSITIVES = 10
_JACKKNIFE_BLOCKS = 60  # a joint metric is computed again without each


@dataclass(frozen=True)
class Scorer:
    """Scores test predictions, (trainings, rows, outputs), as vectors that can be subtracted."""

    metric: Metric
    labels: Values
    bootstrap: PairedBootstrap
    positives: float = np.inf

    @staticmethod
    def of(
        metric: Metric, labels: Values, units: Rows, seed: int, positives: float = np.inf
    ) -> "Scorer":
        fewer = [_JACKKNIFE_BLOCKS] if isinstance(metric, Joint) else []
        return Scorer(
            metric, labels, PairedBootstrap(units, stream(seed, "bootstrap"), *fewer), positives
        )

    def singles(self, predictions: Values, decision: Decision) -> Values:
        return self.bootstrap.singles(self._costs(predictions, decision), self.metric.finish)

    def ensemble(self, predictions: Values, decision: Decision) -> Values:
        total, count = predictions.sum(axis=0), len(predictions)
        without_each = self._costs((total - predictions) / (count - 1), decision)
        return self.bootstrap.ensemble(
            self._costs(total / count, decision), without_each, self.metric.finish
        )

    def _costs(self, predictions: Values, decision: Decision) -> Values:
        return self.metric.costs(
            self.metric.seen(predictions, decision), self.labels, self.bootstrap.blocks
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
    level, is_share = abs(combinations[nothing][0]), is_rate or scorer.metric.rises
    level = min(level, abs(1 - level)) if scorer.metric.rises else level
    negligible = max(_NEGLIGIBLE * level, _NEGLIGIBLE_ERROR_RATE * is_share)

    def line(gain: Values, is_variance: bool = False, **views: float) -> Line:
        estimate = scorer.bootstrap.estimate(gain, of_error_rate=is_rate)
        estimate = estimate.as_variance() if is_variance else estimate
        if scorer.metric.rises and scorer.positives < _FEW_POSITIVES:  # one more could undo it
            reach, (low, high) = 1 / max(1, scorer.positives), estimate.interval
            estimate = Estimate(
                estimate.value,
                (min(low, estimate.value - reach), max(high, estimate.value + reach)),
            )
        # Blocks that all agree show no scatter, which is not to say that there is none.
        is_blind = isinstance(scorer.metric, Joint) and np.ptp(estimate.interval) < 1e-12
        reading = (None if is_blind else estimate.reading(negligible)) or "too few rows to tell"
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
        is_variance = name == "ensembling" and scorer.metric in (LOG_LOSS, RMSE)
        if model is None:
            lines[name] = _zero("not selected")
        elif name == THRESHOLD and not np.any(last - model):
            lines[name] = _zero("not applicable")
        else:
            lines[name], last = line(last - model, is_variance), model
    return lines


def _zero(reading: Reading, **views: float) -> Line:
    return Line(0.0, (0.0, 0.0), reading, **views)
