"""95% intervals for differences between scores on the same test rows.

A score is kept as one vector: its estimate, its value in each resample of the rows, its value for
each training, and its value in each block of rows. Every score shares the resamples and the
trainings, so a gain is plain arithmetic on these vectors and stays paired.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import special

Values = NDArray[np.float64]

_RESAMPLES = 1000
_MOST_BLOCKS = 2000
_FEW_DISAGREEMENTS = 10


@dataclass(frozen=True)
class Estimate:
    value: float
    interval: tuple[float, float]


class PairedBootstrap:
    """Resamples whole `units` (a label per test row), for scores of `trainings` models each."""

    def __init__(self, units: NDArray[np.intp], trainings: int, rng: np.random.Generator) -> None:
        if (units == units[0]).all():  # one unit shows no scatter, so its rows must
            units = np.arange(len(units))
        labels, unit = np.unique(units, return_inverse=True)
        # Random bundles of independent units are independent too, and bound the cost.
        self._block = (rng.permutation(len(labels)) % _MOST_BLOCKS)[unit]
        self._sizes = np.bincount(self._block)
        self._units = len(labels)
        blocks = len(self._sizes)
        draws = rng.multinomial(blocks, np.full(blocks, 1 / blocks), _RESAMPLES)
        counts = np.vstack([np.ones(blocks), draws])
        self._weights = counts / (counts @ self._sizes)[:, None]
        self._cuts = np.cumsum([1, _RESAMPLES, trainings])

    def singles(self, costs: Values, finish: Callable[[Values], Values]) -> Values:
        """The mean score of single models. `costs` is (trainings, rows); `finish` scores a mean."""
        sums = np.array([np.bincount(self._block, each) for each in costs])
        scores = finish(sums @ self._weights.T)
        return np.concatenate([scores.mean(axis=0), scores[:, 0], sums.mean(axis=0)])

    def ensemble(
        self, costs: Values, without_each: Values, finish: Callable[[Values], Values]
    ) -> Values:
        """An ensemble's score. `without_each` has its costs with each training left out in turn."""
        sums = np.bincount(self._block, costs)
        # Jackknife pseudo-values scatter as the scores of independent trainings would.
        pseudo_values = (1 - len(without_each)) * finish(without_each.mean(axis=1))
        return np.concatenate([finish(self._weights @ sums), pseudo_values, sums])

    def estimate(self, gain: Values, of_error_rate: bool = False) -> Estimate:
        """Join the two sources of doubt in one t interval, with Welch's degrees of freedom."""
        (value,), resampled, by_training, by_block = np.split(gain, self._cuts)
        counts = np.array([len(by_block), len(by_training)])
        variances = np.array([resampled.var() * counts[0], by_training.var()]) / (counts - 1)
        half = 0.0
        if (total := variances.sum()) > 0:
            freedom = 1 / np.sum((variances / total) ** 2 / (counts - 1))
            half = special.stdtrit(freedom, 0.975) * np.sqrt(total)
        low, high = value - half, value + half
        if of_error_rate and np.count_nonzero(by_block.round(9)) < _FEW_DISAGREEMENTS:
            exact_low, exact_high = self._exact_bounds(by_block)
            low, high = min(low, exact_low), max(high, exact_high)
        return Estimate(float(value), (float(low), float(high)))

    def _exact_bounds(self, by_block: Values) -> tuple[float, float]:
        """A bootstrap of rows that all agree has no width, so bound wins and losses exactly."""
        units_per_row = self._units / self._sizes.sum()
        (fewest_won, most_won), (fewest_lost, most_lost) = (
            _clopper_pearson(side.clip(0).sum() * units_per_row, self._units)
            for side in (by_block, -by_block)
        )
        return fewest_won - most_lost, most_won - fewest_lost


def _clopper_pearson(hits: float, trials: int) -> tuple[float, float]:
    low = special.betaincinv(hits, trials - hits + 1, 0.025) if hits > 0 else 0.0
    high = special.betaincinv(hits + 1, trials - hits, 0.975) if hits < trials else 1.0
    return low, high
