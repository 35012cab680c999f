"""95% intervals for differences between scores on the same test rows.

A score is kept as one vector: its estimate, its value in each resample of the rows, and what each
block of rows adds to it under each training. Every score shares the resamples and the trainings,
so a gain is plain arithmetic on these vectors and stays paired.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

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

    def reading(
        self, negligible: float
    ) -> Literal["helped", "hurt", "no detectable effect"] | None:
        """None if the interval holds both zero and a gain that is not `negligible`."""
        low, high = self.interval
        if low > 0:
            return "helped"
        if high < 0:
            return "hurt"
        return "no detectable effect" if max(-low, high) <= negligible else None

    def times(self, factor: float, plus: float = 0.0) -> "Estimate":
        low, high = (factor * bound + plus for bound in self.interval)
        return Estimate(factor * self.value + plus, (low, high))

    def within(self, lowest: float, highest: float) -> "Estimate":
        return Estimate(self.value, (max(lowest, self.interval[0]), min(highest, self.interval[1])))

    def as_variance(self) -> "Estimate":
        """Redraw the interval on a log scale, as suits a positive measure of scatter."""
        if self.value <= 0:
            return self
        down, up = (abs(bound / self.value - 1) for bound in self.interval)
        # Past a factor of e the log scale would explode, so go on in a straight line.
        factors = np.exp(-down), np.exp(min(up, 1)) * max(up, 1)
        return Estimate(
            self.value, (float(self.value * factors[0]), float(self.value * factors[1]))
        )


def mean_of(values: Values) -> Estimate:
    """With Student's interval. `values` is (trainings,), or (trainings, rows) of the same rows."""
    mean, count = float(values.mean()), len(values)
    if count < 2:
        return Estimate(mean, (-np.inf, np.inf))
    with np.errstate(invalid="ignore"):
        reach = student(count) * values.reshape(count, -1).mean(axis=1).std(ddof=1) / count**0.5
        if values.ndim == 2:
            rows = values.shape[1]
            reach = np.hypot(reach, student(rows) * values.mean(axis=0).std(ddof=1) / rows**0.5)
    return Estimate(mean, (mean - float(reach), mean + float(reach)))


def student(count: int, share: float = 0.975) -> float:
    """The quantile of t for a mean of so many values."""
    return float(special.stdtrit(count - 1, share))


class PairedBootstrap:
    """Resamples whole `units` (a label per test row) of one test set."""

    def __init__(
        self, units: NDArray[np.intp], rng: np.random.Generator, most_blocks: int = _MOST_BLOCKS
    ) -> None:
        if (units == units[0]).all():  # one unit shows no scatter, so its rows must
            units = np.arange(len(units))
        labels, unit = np.unique(units, return_inverse=True)
        # Random bundles of independent units are independent too, and bound the cost.
        self.blocks = (rng.permutation(len(labels)) % most_blocks)[unit]
        self._shares = np.bincount(self.blocks) / len(units)
        self._units = len(labels)
        blocks = len(self._shares)
        draws = rng.multinomial(blocks, np.full(blocks, 1 / blocks), _RESAMPLES)
        counts = np.vstack([np.ones(blocks), draws])
        self._weights = counts / (counts @ self._shares)[:, None]

    def singles(self, costs: Values, finish: Callable[[Values], Values]) -> Values:
        """The mean score of single models. `costs` is (trainings, rows); `finish` scores a mean."""
        parts = self._parts(costs)
        scores = finish(parts @ self._weights.T).mean(axis=0)
        return np.concatenate([scores, self._linearised(parts, finish).ravel()])

    def ensemble(
        self, costs: Values, without_each: Values, finish: Callable[[Values], Values]
    ) -> Values:
        """An ensemble's score. `without_each` has its costs with each training left out in turn."""
        parts = self._parts(costs[None])
        others = self._linearised(self._parts(without_each), finish)
        # Jackknife pseudo-values scatter as the scores of independent trainings would.
        scatter = (1 - len(others)) * (others - others.mean(axis=0))
        pseudo_values = self._linearised(parts, finish) + scatter
        return np.concatenate([finish(self._weights @ parts[0]), pseudo_values.ravel()])

    def estimate(self, gain: Values, of_error_rate: bool = False) -> Estimate:
        """Join the two sources of doubt in one t interval, with Welch's degrees of freedom."""
        (value,), resampled, flat = np.split(gain, [1, 1 + _RESAMPLES])
        parts = flat.reshape(-1, len(self._shares))
        trainings, blocks = parts.shape
        by_training, by_block = parts.sum(axis=1), parts.mean(axis=0)
        # Luck peculiar to one row under one training is in the bootstrap already: count it once.
        peculiar = parts - by_block - np.outer(by_training - by_training.mean(), self._shares)
        twice = np.sum(peculiar**2) / trainings * blocks / (blocks - 1)
        freedoms = np.array([blocks, trainings]) - 1
        variances = (
            np.array([resampled.var() * blocks, max(0, by_training.var() - twice)]) / freedoms
        )
        low = high = value
        if (total := variances.sum()) > 0:
            t = special.stdtrit(1 / np.sum((variances / total) ** 2 / freedoms), 0.975)
            # A few rows often hold most of a loss, so lean towards their tail (Johnson 1978).
            skew = np.mean((resampled - resampled.mean()) ** 3) / total**1.5
            lean = np.clip(skew * (2 * t**2 + 1) / 6, -t / 2, t / 2)
            low, high = value + np.sqrt(total) * (lean + np.array([-t, t]))
        if of_error_rate and np.count_nonzero(by_block.round(12)) < _FEW_DISAGREEMENTS:
            exact_low, exact_high = self._exact_bounds(by_block)
            low, high = min(low, exact_low), max(high, exact_high)
        return Estimate(float(value), (float(low), float(high)))

    def _parts(self, costs: Values) -> Values:
        """(trainings, blocks): what each block adds to the mean cost."""
        return np.array([np.bincount(self.blocks, each) for each in costs]) / len(self.blocks)

    def _linearised(self, parts: Values, finish: Callable[[Values], Values]) -> Values:
        """What each block adds to the score, to first order. The blocks add up to the score."""
        means = parts.sum(axis=1, keepdims=True)
        step = np.maximum(np.abs(means), 1e-100) * 1e-4
        slopes = (finish(means + step) - finish(means)) / ((means + step) - means)
        return np.asarray(slopes * (parts - means * self._shares) + finish(means) * self._shares)

    def _exact_bounds(self, by_block: Values) -> tuple[float, float]:
        """A bootstrap of rows that all agree has no width, so bound wins and losses exactly."""
        (fewest_won, most_won), (fewest_lost, most_lost) = (
            clopper_pearson(side.clip(0).sum() * self._units, self._units)
            for side in (by_block, -by_block)
        )
        return fewest_won - most_lost, most_won - fewest_lost


def clopper_pearson(hits: float, trials: int) -> tuple[float, float]:
    low = special.betaincinv(hits, trials - hits + 1, 0.025) if hits > 0 else 0.0
    high = special.betaincinv(hits + 1, trials - hits, 0.975) if hits < trials else 1.0
    return float(low), float(high)
