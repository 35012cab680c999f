"""Ridge regression at every penalty, from one factorisation."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from fitgap.errors import InputError
from fitgap.linear.problems import Floats, floats, problem
from fitgap.linear.spectra import Spectrum, spectrum

_BLOCK = 50_000  # values; few enough to stay in cache


@dataclass(frozen=True)
class RidgePath:
    """An entry per penalty. Weights are (columns,), or (columns, outputs) if y has columns.

    `errors` are exact leave-one-out mean squared errors: infinite where a row would fit itself.
    `degrees_of_freedom` leave out the intercept.
    """

    penalties: Floats
    errors: Floats
    degrees_of_freedom: Floats
    best_penalty: float
    best_weights: Floats
    best_intercept: Floats
    _solve: Callable[[Floats], tuple[Floats, Floats]] = field(repr=False)

    @property
    def weights(self) -> Floats:
        return self._every[0]

    @property
    def intercepts(self) -> Floats:
        return self._every[1]

    def predict(self, X: ArrayLike) -> Floats:
        """At the best penalty."""
        if (x := floats(X, "X", 2)).shape[1] != len(self.best_weights):
            raise InputError(f"X has {x.shape[1]} columns, not {len(self.best_weights)}.")
        return x @ self.best_weights + self.best_intercept

    @cached_property
    def _every(self) -> tuple[Floats, Floats]:
        return self._solve(self.penalties)


def ridge_path(
    X: ArrayLike, y: ArrayLike, penalties: ArrayLike, intercept: bool = True
) -> RidgePath:
    """Minimises |Xw + b - y|² + penalty * |w|²: scikit-learn's alpha, with b unpenalised."""
    x, given = problem(X, y)
    strengths = np.atleast_1d(floats(penalties, "A penalty", 0, 1, least=0))
    if len(x) < 2:
        raise InputError("Leaving one row out needs at least two.")
    targets = given.reshape(len(x), -1)
    x_mean, y_mean = np.full(len(x), intercept / len(x)) @ x, targets.mean(axis=0) * intercept
    parts, targets = spectrum(x, x_mean if intercept else None), targets - y_mean
    along, squares = parts.along(targets), parts.values[:, None] ** 2

    def solutions(at: Floats) -> tuple[Floats, Floats]:
        shrunk = (parts.values[:, None] / (squares + at))[:, :, None] * along[:, None]
        flat = parts.to_weights(shrunk.reshape(len(along), len(at) * len(y_mean)))
        weights = flat.reshape(len(flat), len(at), -1).swapaxes(0, 1)
        offsets = y_mean - x_mean @ weights
        return (weights, offsets) if given.ndim == 2 else (weights[..., 0], offsets[:, 0])

    errors = _left_out_errors(parts, targets, along, strengths / (squares + strengths), intercept)
    best = strengths[errors.argmin()]
    (weights,), (offset,) = solutions(best[None])
    freedom = (squares / (squares + strengths)).sum(axis=0)
    return RidgePath(strengths, errors, freedom, float(best), weights, offset, solutions)


def _left_out_errors(
    parts: Spectrum, targets: Floats, along: Floats, lost: Floats, intercept: bool
) -> Floats:
    """Each residual over one minus its leverage. `lost` is (directions, penalties).

    Both are sums over what the penalty takes away, so neither cancels when a fit is nearly exact.
    """
    rows, totals = len(targets), np.zeros(lost.shape[1])
    has_rest = len(parts.values) + intercept < rows  # directions that no weight can reach
    # A last row of ones lets each product add what is the same at every penalty.
    ones = np.ones((1, lost.shape[1]))
    slacks, *pulls = (
        np.vstack([each, ones]) for each in (lost, *(lost * a[:, None] for a in along.T))
    )
    size = max(256, _BLOCK // max(lost.shape))
    for start in range(0, rows, size):
        left = parts.left(block := slice(start, start + size))
        unreached = (targets[block] - left @ along) * has_rest
        left = np.column_stack([left, np.zeros(len(left))])
        squared = left * left
        if has_rest:
            squared[:, -1] = (1 - intercept / rows - squared @ np.ones(len(slacks))).clip(0)
        slack = squared @ slacks
        for output, pull in enumerate(pulls):
            left[:, -1] = unreached[:, output]
            residuals = left @ pull
            with np.errstate(divide="ignore", invalid="ignore"):
                residuals /= slack
            totals += np.einsum("ij,ij->j", residuals, residuals)
    return np.where(np.isnan(totals), np.inf, totals) / targets.size
