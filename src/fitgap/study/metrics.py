"""Loss and error, as a cost per row and a way from the mean cost to the score."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fitgap.attribution.intervals import Values
from fitgap.data.target import Task


@dataclass(frozen=True)
class Metric:
    """`costs` takes predictions of shape (..., rows, outputs) and a label per row."""

    name: str
    costs: Callable[[Values, Values], Values]
    finish: Callable[[Values], Values] = np.asarray

    def score(self, predictions: Values, labels: Values) -> float:
        """The mean of the scores, if there are leading axes."""
        return float(np.mean(self.finish(self.costs(predictions, labels).mean(axis=-1))))


def _surprise(probabilities: Values, labels: Values) -> Values:
    of_truth = probabilities[..., np.arange(len(labels)), labels.astype(np.intp)]
    return -np.log(np.maximum(of_truth, 1e-15))


def _misses(probabilities: Values, labels: Values) -> Values:
    return np.asarray(probabilities.argmax(axis=-1) != labels, np.float64)


def _squares(predictions: Values, labels: Values) -> Values:
    return (predictions[..., 0] - labels) ** 2


LOG_LOSS = Metric("log loss", _surprise)
ERROR_RATE = Metric("error rate", _misses)
RMSE = Metric("RMSE", _squares, np.sqrt)


def metrics_for(task: Task) -> dict[str, Metric]:
    if task == "classification":
        return {"loss": LOG_LOSS, "error": ERROR_RATE}
    return {"loss": RMSE, "error": RMSE}
