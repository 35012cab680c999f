"""Polynomial fits, as in section 1.1 of Bishop's Pattern Recognition and Machine Learning."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.polynomial.legendre import legvander
from numpy.polynomial.polynomial import polyval, polyvander
from numpy.typing import ArrayLike

from fitgap.errors import InputError
from fitgap.linear.problems import Floats, counts, floats, problem, solve

if TYPE_CHECKING:
    import pandas as pd

Points = tuple[ArrayLike, ArrayLike]  # x, and the targets

_HIGHEST_ORDER = 1000


@dataclass(frozen=True)
class Polynomial:
    """`weights` run from the constant up."""

    weights: Floats

    def predict(self, x: ArrayLike) -> Floats:
        return np.asarray(polyval(np.asarray(x, np.float64), self.weights))

    def error(self, x: ArrayLike, t: ArrayLike) -> float:
        """The root mean square."""
        x, t = problem(x, t, axes=1)
        return float(np.sqrt(np.mean((self.predict(x) - t) ** 2)))


@dataclass(frozen=True)
class Errors:
    """Root mean square errors, `at` each value of what was varied."""

    at: Floats
    train: Floats
    test: Floats

    @property
    def best(self) -> float:
        """Where the test error is lowest."""
        return float(self.at[self.test.argmin()])


def fit_polynomial(x: ArrayLike, t: ArrayLike, order: int, penalty: float = 0.0) -> Polynomial:
    """Minimises SSE/2 + penalty/2 * |w|², the constant included. Of many, the shortest w."""
    (x, t) = problem(x, t, axes=1)
    degree = int(counts(floats(order, "The order", 0), "The order")[0])
    penalties = np.full(min(degree, _HIGHEST_ORDER) + 1, floats(penalty, "The penalty", 0, least=0))
    unstable = InputError(f"Order {degree} is too high for these x. Scale them to about -1 to 1.")
    with np.errstate(over="ignore"):
        if degree > _HIGHEST_ORDER or not np.isfinite(np.abs(x).max() ** (2.0 * degree) * len(x)):
            raise unstable
    fit = Polynomial(solve(np.asarray(polyvander(x, degree), np.float64), t, penalties))
    # Powers of x can lose every digit; a better basis shows what the error should have been.
    if np.ptp(x) and (not penalty or np.abs(x).max() ** degree > 1e15 * penalty**0.5):
        basis = legvander(2 * (x - x.min()) / np.ptp(x) - 1, degree)
        least = np.sqrt(np.mean((basis @ np.linalg.lstsq(basis, t)[0] - t) ** 2))
        if penalty or fit.error(x, t) > least + 1e-4 * np.abs(t).max():
            raise unstable
    return fit


def error_by_order(
    train: Points, test: Points, orders: ArrayLike = range(10), penalty: float = 0.0
) -> Errors:
    every = counts(orders, "An order")
    return _errors(every, ((train, int(order), penalty) for order in every), test)


def error_by_penalty(train: Points, test: Points, penalties: ArrayLike, order: int = 9) -> Errors:
    every = floats(penalties, "The penalties", 1)
    return _errors(every, ((train, order, float(penalty)) for penalty in every), test)


def error_by_points(
    train: Points, test: Points, sizes: ArrayLike, order: int = 9, penalty: float = 0.0
) -> Errors:
    """Each fit takes the first so many points, so give them in random order."""
    (x, t), every = problem(*train, axes=1), counts(sizes, "A size", least=1)
    if every.max() > len(x):
        raise InputError(f"There are only {len(x):,} training points, not {every.max():,}.")
    return _errors(every, (((x[:size], t[:size]), order, penalty) for size in every), test)


def weight_table(fits: Mapping[str, Polynomial]) -> "pd.DataFrame":
    """A column per fit and a row per weight; NaN past a fit's order."""
    import pandas as pd

    table = pd.DataFrame({name: pd.Series(fit.weights) for name, fit in fits.items()})
    return table.add_prefix("w", axis=0)


def _errors(at: ArrayLike, fits: Iterable[tuple[Points, int, float]], test: Points) -> Errors:
    if len(test) != 2 or np.ndim(test[0]) != 1:
        raise InputError("Give the training points and the test points, each as (x, t).")
    fitted = ((fit_polynomial(*points, order, penalty), points) for points, order, penalty in fits)
    errors = np.array([(fit.error(*points), fit.error(*test)) for fit, points in fitted])
    return Errors(np.asarray(at, np.float64), errors[:, 0], errors[:, 1])
