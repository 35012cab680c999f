"""Extrapolate a learning curve: each doubling of the rows gains a fading share of the loss."""

from dataclasses import dataclass

import numpy as np

from fitgap.attribution.intervals import Estimate, Values

_PACES = np.linspace(-0.03, 0.3, 133)  # the fall in log loss over the last doubling
_FADES = np.linspace(0.4, 0.999, 31)  # each doubling's fall, over that of the one before
_FADE_SCATTER = 0.2  # below 1: on real tables the pace seldom slows much
_MISFIT = np.array([0.3, 0.5, 1.0])  # of each fall, by how far back it lies
_OWN_DOUBT = 0.4  # of the forecast fall, since the search and the ensemble change too
_DRAWS, _FARTHEST = 4000, 64


@dataclass(frozen=True)
class Curve:
    """Draws of the loss against a multiple of the rows, each as a share of the loss at 1."""

    paces: Values
    fades: Values
    doubts: Values
    luck: Values  # standard normal

    @staticmethod
    def after(falls: Values, errors: Values, rng: np.random.Generator) -> "Curve":
        """`falls` are in the log of the loss over up to three doublings, the latest first."""
        paces, fades = (each.ravel() for each in np.meshgrid(_PACES, _FADES))
        expected = paces[:, None] / fades[:, None] ** np.arange(len(falls))
        spread = np.hypot(errors, _MISFIT[: len(falls)] * np.abs(falls).mean()) + 1e-4
        surprise = (((falls - expected) / spread) ** 2).sum(axis=1) + (
            (1 - fades) / _FADE_SCATTER
        ) ** 2
        odds = np.exp((surprise.min() - surprise) / 2)
        drawn = rng.choice(len(odds), _DRAWS, p=odds / odds.sum())
        doubts, luck = rng.standard_normal((2, _DRAWS))
        return Curve(paces[drawn], fades[drawn], np.exp(_OWN_DOUBT * doubts), luck)

    def at(self, multiple: float, noise: float = 0.0) -> Estimate:
        """`noise` is the relative standard error of whatever else a real result would differ by."""
        falls = self._limits * (1 - self.fades ** np.log2(multiple))
        low, high = np.quantile(np.exp(noise * self.luck - falls), [0.025, 0.975])
        return Estimate(float(np.exp(-np.median(falls).clip(0))), (float(low), float(high)))

    def multiple_for(self, ratio: float) -> Estimate:
        """For a `ratio` below 1. Infinite where that is out of any range worth forecasting."""
        with np.errstate(all="ignore"):
            left = 1 + np.log(ratio) / self._limits
            multiples = 2 ** (np.log(left) / np.log(self.fades))
        multiples = np.where((self._limits > 0) & (multiples <= _FARTHEST), multiples, np.inf)
        low, middle, high = np.quantile(multiples, [0.025, 0.5, 0.975], method="nearest").tolist()
        return Estimate(middle, (low, high))

    @property
    def _limits(self) -> Values:
        """The whole fall that any number of rows would bring."""
        return self.doubts * self.paces * self.fades / (1 - self.fades)
