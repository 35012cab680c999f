"""What the engine is asked for, and what it gives back."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from fitgap.curves.history import Curves
from fitgap.data.splits import Fold
from fitgap.remedies.recipe import Recipe
from fitgap.training.networks.base import Network


@dataclass(frozen=True)
class Schedule:
    """The rate warms up over the first `warmup` of the steps, then falls in a line to zero.

    Training may be cut short at an `end`. `fixed` has the strengths that the user set, by remedy.
    """

    steps: int
    batch_size: int
    learning_rate: float
    checks: int = 24
    warmup: float = 0.25
    end: int | None = None
    fixed: tuple[tuple[str, float], ...] = ()

    @property
    def check_steps(self) -> list[int]:
        """From 0, before any training, to the last."""
        last = self.end or self.steps
        return sorted(
            {min(last, self.steps * check // self.checks) for check in range(self.checks + 1)}
        )

    def rate(self, step: int) -> float:
        rising = (step + 1) / (self.warmup * self.steps)
        falling = (1 - step / self.steps) / (1 - self.warmup)
        return self.learning_rate * min(1.0, rising, falling)

    def e_folds(self, decay: float) -> float:
        """By how many this decay alone would shrink a weight over the training."""
        return decay * self.learning_rate * self.steps / 2

    def decay(self, e_folds: float) -> float:
        return float(f"{e_folds / self.e_folds(1):.2g}")

    @property
    def halved(self) -> "Schedule":
        """For a quick comparison."""
        return replace(self, steps=(self.steps + 1) // 2, checks=1)

    @property
    def patience(self) -> int:
        """Long, because most of the gain comes late, as the rate falls."""
        return int(dict(self.fixed).get("early_stopping", 0)) or max(2, self.checks * 2 // 3)


@dataclass(frozen=True)
class Job:
    """One training. It always runs to the end, and keeps the early-stopped state as well."""

    network: Network
    schedule: Schedule
    recipe: Recipe
    fold: Fold


@dataclass(frozen=True)
class Snapshot:
    """One member at one check."""

    check: int
    weights: dict[str, NDArray[np.floating]]
    temperature: float
    val_predictions: NDArray[np.float64]  # NaN if the fold leaks


@dataclass(frozen=True)
class Trained:
    """`calibrated` is validation loss after temperature scaling. `watched` is what the stopping
    rule reads: the same, or the cost of the user's metric."""

    curves: Curves
    calibrated: tuple[float, ...]
    watched: tuple[float, ...]
    norms: tuple[float, ...]  # of the matrices that learn
    best: Snapshot
    last: Snapshot
