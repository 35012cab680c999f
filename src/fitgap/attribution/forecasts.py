"""Extrapolate a learning curve, as a floor plus a power of the rows."""

from dataclasses import dataclass

import numpy as np

from fitgap.attribution.intervals import Estimate, Values

# Published curves mostly have powers from 0.2 to 1, and a few points cannot tell which.
_POWERS, _USUAL_POWER, _POWER_SCATTER = np.geomspace(0.1, 1.5, 30), 0.5, 0.45
_FALLING_SHARES = np.linspace(0, 1, 201)  # of the loss, which is not floor
_MISFIT = 0.15  # of each rise: no real curve is exactly of this form
_OWN_DOUBT = 0.25  # of the forecast fall, since the search and the ensemble change too
_DRAWS, _FARTHEST = 4000, 64


@dataclass(frozen=True)
class Curve:
    """Draws of the loss against a multiple of the rows, each as a share of the loss at 1."""

    shares: Values
    powers: Values
    doubts: Values
    luck: Values  # standard normal

    @staticmethod
    def through(
        multiples: Values, ratios: Values, errors: Values, rng: np.random.Generator
    ) -> "Curve":
        """`ratios` are the losses at `multiples` below 1 over that at 1; `errors` are theirs."""
        shares, powers = (each.ravel() for each in np.meshgrid(_FALLING_SHARES, _POWERS))
        rises = shares[:, None] * (multiples ** -powers[:, None] - 1)
        spread = np.hypot(errors, _MISFIT * np.abs(ratios - 1)) + 1e-4
        surprise = (((ratios - 1 - rises) / spread) ** 2).sum(axis=1)
        surprise += (np.log(powers / _USUAL_POWER) / _POWER_SCATTER) ** 2
        odds = (
            np.exp((surprise.min() - surprise) / 2) * powers
        )  # the grid is even in a share, not in its slope
        drawn = rng.choice(len(odds), _DRAWS, p=odds / odds.sum())
        return Curve(shares[drawn], powers[drawn], *rng.standard_normal((2, _DRAWS)))

    def at(self, multiple: float, noise: float = 0.0) -> Estimate:
        """`noise` is the relative standard error of whatever else a real result would differ by."""
        logs = np.log1p(self.shares * (multiple**-self.powers - 1))
        draws = np.exp(logs * (1 + _OWN_DOUBT * self.doubts) + noise * self.luck)
        low, high = np.quantile(draws, [0.025, 0.975])
        return Estimate(float(np.exp(np.median(logs))), (float(low), float(high)))

    def multiple_for(self, ratio: float) -> Estimate:
        """Infinite where the loss would not get there within any range worth forecasting."""
        with np.errstate(divide="ignore", invalid="ignore"):
            left = 1 + (ratio ** (1 / (1 + _OWN_DOUBT * self.doubts).clip(0.2)) - 1) / self.shares
            multiples = np.where(left > 0, np.abs(left) ** (-1 / self.powers), np.inf)
        multiples = np.where(multiples > _FARTHEST, np.inf, multiples)
        low, middle, high = np.quantile(multiples, [0.025, 0.5, 0.975], method="nearest").tolist()
        return Estimate(middle, (low, high))
