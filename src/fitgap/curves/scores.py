"""The task's own score, which may peak long after the loss does."""

from dataclasses import dataclass

import numpy as np

from fitgap.curves.noise import noise_of

_WORTH_KEEPING = 0.005  # of the score itself


@dataclass(frozen=True)
class Score:
    """A value per validation check."""

    name: str
    values: tuple[float, ...]
    higher_is_better: bool

    def best_check(self, by_loss: int) -> int:
        """The score's own best, if it was clearly worse where the loss was lowest."""
        merit = np.array(self.values) * (1 if self.higher_is_better else -1)
        known = np.isfinite(merit)
        if not known[by_loss]:
            return by_loss
        best = int(np.where(known, merit, -np.inf).argmax())
        # Noise is a reason to doubt one high point, but not a level that the score stayed at.
        around = merit[known & (np.abs(np.arange(len(merit)) - best) <= 2)]
        least = _WORTH_KEEPING * abs(merit[best])
        lead, held = merit[best] - merit[by_loss], np.median(around) - merit[by_loss]
        return best if held > least or lead > max(least, 3 * noise_of(merit[known])) else by_loss
