"""Every metric as a cost, where lower is better. One that rises costs its shortfall from 1."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fitgap.scores.decisions import Decision

Values = NDArray[np.float64]
Blocks = NDArray[np.intp]  # a number per row
Tuner = Callable[[Values, Values], Decision]


@dataclass(frozen=True, kw_only=True)
class Metric(ABC):
    """Predictions are (..., rows, outputs), with a label per row.

    If it `decides`, it reads only the class that is chosen, and may `tune` how that is done.
    """

    name: str
    rises: bool = False
    is_rate: bool = False  # and so shown as a percentage
    decides: bool = False
    ranks: bool = False  # it reads only the order of the rows
    tune: Tuner | None = None
    finish: Callable[[Values], Values] = np.asarray  # from the mean of `costs` to the cost

    @abstractmethod
    def costs(self, predictions: Values, labels: Values, blocks: Blocks | None = None) -> Values:
        """What each row adds. Rows in different `blocks` must be independent."""

    def cost(self, predictions: Values, labels: Values) -> float:
        """The mean, if there are leading axes."""
        return float(np.mean(self.finish(self.costs(predictions, labels).mean(axis=-1))))

    def shown(self, cost: float) -> float:
        return 1 - cost if self.rises else cost

    def decision(self, predictions: Values, labels: Values) -> Decision:
        """The one that suits it, by these validation rows."""
        return self.tune(predictions, labels) if self.tune else Decision()

    def seen(self, predictions: Values, decision: Decision) -> Values:
        return decision.applied(predictions) if self.decides else predictions

    def tuned_cost(self, predictions: Values, labels: Values) -> float:
        return self.cost(self.seen(predictions, self.decision(predictions, labels)), labels)


@dataclass(frozen=True, kw_only=True)
class RowMean(Metric):
    of_rows: Callable[[Values, Values], Values]

    def costs(self, predictions: Values, labels: Values, blocks: Blocks | None = None) -> Values:
        return self.of_rows(predictions, labels)


@dataclass(frozen=True, kw_only=True)
class Joint(Metric):
    """No mean over rows, as AUC is not. `of_subsets` scores each row of a (subsets, rows) mask."""

    of_subsets: Callable[[Values, Values, NDArray[np.bool_]], Values]

    def costs(self, predictions: Values, labels: Values, blocks: Blocks | None = None) -> Values:
        """Jackknife pseudo-values: their mean is the cost, and they scatter as a mean's rows do."""
        if predictions.ndim > 2:
            return np.array([self.costs(each, labels, blocks) for each in predictions])
        left_out = np.arange(-1, 0 if blocks is None else blocks.max() + 1)[:, None]
        kept = left_out != (np.zeros(len(labels)) if blocks is None else blocks)
        with np.errstate(invalid="ignore", divide="ignore"):
            scores = self.of_subsets(predictions, labels, kept)
        whole, *others = 1 - scores if self.rises else scores
        if blocks is None or np.isnan(predictions).any():
            return np.full(len(labels), np.nan if np.isnan(predictions).any() else whole)
        pulls = (np.nan_to_num(whole - np.array(others)) * (len(blocks) / np.bincount(blocks) - 1))[
            blocks
        ]
        return np.asarray(whole + pulls - pulls.mean())


def _surprise(probabilities: Values, labels: Values) -> Values:
    of_truth = probabilities[..., np.arange(len(labels)), labels.astype(np.intp)]
    return -np.log(np.maximum(of_truth, 1e-15))


def _misses(probabilities: Values, labels: Values) -> Values:
    return np.asarray(probabilities.argmax(axis=-1) != labels, np.float64)


def _squares(predictions: Values, labels: Values) -> Values:
    return (predictions[..., 0] - labels) ** 2


def _distances(predictions: Values, labels: Values) -> Values:
    return np.abs(predictions[..., 0] - labels)


def _squares_of_logs(predictions: Values, labels: Values) -> Values:
    return _squares(np.log1p(predictions.clip(0)), np.log1p(labels))


LOG_LOSS = RowMean(name="log loss", of_rows=_surprise)
ERROR_RATE = RowMean(name="error rate", of_rows=_misses, is_rate=True, decides=True)
RMSE = RowMean(name="RMSE", of_rows=_squares, finish=np.sqrt)
MAE = RowMean(name="MAE", of_rows=_distances)
RMSLE = RowMean(name="RMSLE", of_rows=_squares_of_logs, finish=np.sqrt)


def usual_loss(classifies: bool) -> Metric:
    return LOG_LOSS if classifies else RMSE
