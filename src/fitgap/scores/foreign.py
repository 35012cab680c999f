"""Any scikit-learn metric: a scorer, a scorer's name, or a function of (y_true, y_pred)."""

import inspect
import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import get_scorer, make_scorer

from fitgap.errors import InputError
from fitgap.jobs.contents import marks_of
from fitgap.scores.metrics import Joint, Values

_FALLS = re.compile(r".*(_error|_loss|_deviance)$")
_RISES = re.compile(r".*(_score|corrcoef)$")
_OF_NUMBERS = re.compile(r"^(neg_)?(r2|explained_variance|max_error|(root_)?mean_|median_)")
_READS_PROBABILITIES = re.compile(r"y_(score|proba?)")


def foreign_metric(given: Any, classes: Sequence[object], positive: int | None) -> Joint:
    scorer = get_scorer(given) if isinstance(given, str) else _as_scorer(given)
    described = repr(scorer)
    name = given if isinstance(given, str) else re.findall(r"make_scorer\(([^,)]*)", described)[0]
    rises = "greater_is_better=False" not in described
    if classes and _OF_NUMBERS.search(name):
        raise InputError(f"{name} is a metric for numbers, but this is classification.")
    # Most metrics for two classes take 1 to be the positive one, unless they are told its label.
    recodes = len(classes) == 2 and "pos_label" not in described
    labels = (
        np.array([each == positive for each in range(2)], int) if recodes else np.array(classes)
    )
    return Joint(
        name=name.removeprefix("neg_") if name.isidentifier() else "metric",
        rises=rises,
        decides=bool(classes)
        and not re.search("response_method=.*(predict_proba|decision_function)", described),
        of_subsets=_Scoring(scorer, labels, 1 if rises else -1),
    )


def _as_scorer(given: Any) -> Any:
    if repr(given).startswith("make_scorer("):
        return given
    name = getattr(given, "__name__", "")
    if not (callable(given) and (_FALLS.match(name) or _RISES.match(name))):
        raise InputError(
            f"Cannot tell whether {name or given!r} is a metric that is better high or low. Give "
            "sklearn.metrics.make_scorer(function, greater_is_better=..., response_method=...)."
        )
    second = [*inspect.signature(given).parameters, "", ""][1]
    reads = (
        "predict_proba" if _READS_PROBABILITIES.match(second) or name == "log_loss" else "predict"
    )
    return make_scorer(given, greater_is_better=not _FALLS.match(name), response_method=reads)


@dataclass(frozen=True)
class _Scoring:
    """`labels` has what the scorer calls each class, and is empty for regression."""

    scorer: Any
    labels: NDArray[Any]
    sign: int

    @property
    def fingerprint(self) -> object:
        return marks_of(self.scorer), self.labels.tolist()

    def __call__(self, predictions: Values, truth: Values, kept: NDArray[np.bool_]) -> Values:
        model, wanted = _Regressor(), truth
        if len(self.labels):
            model, wanted = _Classifier(), self.labels[truth.astype(np.intp)]
            model.classes_ = np.sort(self.labels)
            predictions = predictions[:, np.argsort(self.labels)]
        with warnings.catch_warnings(action="ignore"):  # of scores that a subset leaves undefined
            return np.array([self._one(model, predictions[rows], wanted[rows]) for rows in kept])

    def _one(self, model: Any, predictions: Values, wanted: NDArray[Any]) -> float:
        try:
            return float(self.sign * self.scorer(model, predictions, wanted))
        except ValueError:
            if np.isnan(predictions).any() or len(np.unique(wanted)) < len(self.labels):
                return np.nan
            raise


class _Regressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """A scorer wants a model. This one's inputs are its predictions."""

    def predict(self, predictions: Values) -> Values:
        """A deviance refuses the zero that a bound may give."""
        return np.where(predictions[:, 0] == 0, 1e-9, predictions[:, 0])


class _Classifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    classes_: NDArray[Any]

    def predict(self, predictions: Values) -> Any:
        return self.classes_[predictions.argmax(axis=1)]

    def predict_proba(self, predictions: Values) -> Values:
        return predictions
