"""`fit`'s search and final model, as scikit-learn estimators."""

from dataclasses import asdict, replace
from typing import Any, get_args

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from fitgap.api.holding import as_frame
from fitgap.api.model import Model
from fitgap.data.dataset import prepare_whole
from fitgap.data.target import Task
from fitgap.errors import InputError, check_choice
from fitgap.study.plan import Effort
from fitgap.study.procedure import best_model
from fitgap.study.table_plan import plan_for_table
from fitgap.training.compute import computing

_TARGET = "(target)"
_FEWEST_ROWS, _MANY_ROWS = 4, 1000


class _Estimator(BaseEstimator):  # type: ignore[misc]
    """Searches as `fit` does, but sets no test rows aside: cross-validation does the scoring.

    A data frame may hold text, dates and gaps. After fitting, `recipe_` has the chosen strengths.
    """

    def __init__(
        self, effort: Effort = "standard", random_state: Any = 0, device: str = "auto"
    ) -> None:
        self.effort, self.random_state, self.device = effort, random_state, device

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def _fit(self, rows: Any, targets: NDArray[Any], task: Task) -> None:
        check_choice("effort", self.effort, get_args(Effort))
        frame = self._frame(rows, reset=True)
        check_consistent_length(frame, targets)
        if len(frame) < _FEWEST_ROWS:
            raise InputError(f"Validation needs {_FEWEST_ROWS} rows, but n_samples={len(frame)}.")
        seed = int(check_random_state(self.random_state).randint(2**31))
        data = prepare_whole(frame.assign(**{_TARGET: targets}), task, seed)
        plan = plan_for_table(data, self.effort)
        with computing(self.device) as compute:
            recipe, model = best_model(data, plan, seed, compute)
        self.recipe_, self.model_ = asdict(recipe), Model(data.encoder, model, None)

    def _fitted_for(self, rows: Any) -> tuple[Model, pd.DataFrame]:
        """scikit-learn checks that a row's prediction does not depend on the rows beside it. That
        takes double precision, which on many rows would cost far more than its digits are worth."""
        check_is_fitted(self, "model_")
        if len(frame := self._frame(rows)) > _MANY_ROWS:
            return self.model_, frame
        ensemble = self.model_.ensemble
        teams = (
            replace(team, weights={name: each.double() for name, each in team.weights.items()})
            for team in ensemble.teams
        )
        return replace(self.model_, ensemble=replace(ensemble, teams=tuple(teams))), frame

    def _frame(self, rows: Any, reset: bool = False) -> pd.DataFrame:
        """Named as in fitting, since scikit-learn matches columns by position."""
        options: dict[str, Any] = {"ensure_all_finite": "allow-nan", "accept_sparse": "csr"}
        options = {"skip_check_array": True} if isinstance(rows, pd.DataFrame) else options
        rows = validate_data(self, rows, reset=reset, **options)
        frame = as_frame(rows.toarray() if issparse(rows) else rows).reset_index(drop=True)
        names = getattr(self, "feature_names_in_", [f"x{i}" for i in range(frame.shape[1])])
        return frame.set_axis(names, axis=1)

    def _targets(self, y: Any, dtype: type | None) -> NDArray[Any]:
        if y is None:
            raise InputError(
                f"{type(self).__name__} requires y to be passed, but the target y is None"
            )
        checked = check_array(y, dtype=dtype, ensure_2d=False, input_name="y", estimator=self)
        return np.asarray(column_or_1d(checked, warn=True))


class FitgapClassifier(ClassifierMixin, _Estimator):  # type: ignore[misc]
    __doc__ = _Estimator.__doc__

    def fit(self, X: Any, y: Any) -> "FitgapClassifier":
        check_classification_targets(labels := self._targets(y, None))
        classes, codes = np.unique(labels, return_inverse=True)
        if len(classes) < 2:
            raise InputError("y has only one class, so there is nothing to learn.")
        self._fit(X, codes, "classification")
        self.classes_ = classes
        return self

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        return Model.predict_proba(*self._fitted_for(X))

    def predict(self, X: Any) -> NDArray[Any]:
        best = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])


class FitgapRegressor(RegressorMixin, _Estimator):  # type: ignore[misc]
    __doc__ = _Estimator.__doc__

    def fit(self, X: Any, y: Any) -> "FitgapRegressor":
        self._fit(X, self._targets(y, float), "regression")
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        return Model.predict(*self._fitted_for(X))
