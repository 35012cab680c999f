"""Bring one column of numbers to a scale that a network can learn from."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

_KNOTS = 65
_MOST_DEVIATIONS = 6
_FEW_VALUES = 16
_ENOUGH = 100_000


@dataclass(frozen=True)
class Scale:
    """Missing numbers take the median, and extreme ones are clipped, so every output is bounded."""

    median: float
    mean: float
    deviation: float
    knots: tuple[float, ...]
    knot_ranks: tuple[float, ...]
    common_values: tuple[float, ...]

    @property
    def range(self) -> tuple[float, float]:
        return self.knots[0], self.knots[-1]

    @property
    def reach(self) -> float:
        return _MOST_DEVIATIONS * self.deviation

    def amounts(self, values: NDArray[np.float64]) -> NDArray[np.float32]:
        """Standardised: a straight line in the number stays straight."""
        centred = (self._filled(values) - self.mean).clip(-self.reach, self.reach)
        return np.asarray(centred / self.deviation, np.float32)

    def ranks(self, values: NDArray[np.float64]) -> NDArray[np.float32]:
        """Halfway between the rank and the amount: skew and outliers cannot crowd out the rest."""
        return np.interp(self._filled(values), self.knots, self.knot_ranks).astype(np.float32)

    def _filled(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.where(np.isnan(values), self.median, values)


def fit_scale(values: NDArray[np.float64], most_values: int) -> Scale | None:
    """None if the column is constant."""
    ordered = np.sort(values[np.isfinite(values)]).clip(-1e100, 1e100)
    if not len(ordered) or ordered[0] == ordered[-1]:
        return None
    if len(ordered) > _ENOUGH:  # evenly thinned, they have the same quantiles
        ordered = ordered[np.linspace(0, len(ordered) - 1, _ENOUGH).astype(np.intp)]
    distinct, counts = np.unique(ordered, return_counts=True)
    low, median, high = np.quantile(ordered, [0.25, 0.5, 0.75])
    robust = (distinct - median) / (high - low or (ordered[-1] - ordered[0]) / 2)
    evened = _standardised(robust / np.hypot(1, robust / 3), counts)
    evened = _standardised(evened + _standardised(counts.cumsum() - counts / 2, counts), counts)
    # Knots by rows follow the bulk; knots by distinct values keep sparse tails apart.
    shares = np.linspace(0, 1, _KNOTS)
    knots = np.unique([np.quantile(each, shares, method="nearest") for each in (ordered, distinct)])
    # One wild cell must not flatten all the others.
    typical = ordered.clip(*np.quantile(ordered, [0.002, 0.998], method="nearest"))
    typical = typical if typical[0] < typical[-1] else ordered
    return Scale(
        float(median),
        float(typical.mean()),
        float(typical.std()) or 1.0,
        tuple(knots.tolist()),
        tuple(np.interp(knots, distinct, evened).tolist()),
        _common_values(distinct, counts, most_values),
    )


def _standardised(values: NDArray[np.float64], counts: NDArray[np.intp]) -> NDArray[np.float64]:
    centred = values - np.average(values, weights=counts)
    scaled: NDArray[np.float64] = centred / np.sqrt(np.average(centred**2, weights=counts))
    return scaled


def _common_values(
    distinct: NDArray[np.float64], counts: NDArray[np.intp], most: int
) -> tuple[float, ...]:
    """Where a column has few values or one spike, each value may be a code with its own meaning."""
    if len(distinct) <= 2 or (len(distinct) > _FEW_VALUES and counts.max() < counts.sum() / 2):
        return ()
    commonest = np.argsort(-counts, kind="stable")[:most]
    return tuple(distinct[commonest[counts[commonest] >= max(10, counts.sum() / 2000)]].tolist())
