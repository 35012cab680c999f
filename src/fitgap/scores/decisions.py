"""From probabilities to a class, and the threshold that gives a recall or a precision."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Values = NDArray[np.float64]

_FEWEST_FLAGGED = 5  # to say anything of their precision


@dataclass(frozen=True)
class Decision:
    """The `positive` class from its `threshold` up. Else the likeliest, each times its weight."""

    positive: int | None = None
    threshold: float = 0.5
    weights: tuple[float, ...] = ()

    def applied(self, probabilities: Values) -> Values:
        """Scores whose largest is the class chosen."""
        scores = probabilities * self.weights if self.weights else probabilities
        if self.positive is None:
            return scores
        flagged = probabilities[..., self.positive] >= self.threshold
        scores = scores.copy()
        scores[..., self.positive] = np.where(flagged, np.inf, -np.inf)
        return scores


@dataclass(frozen=True)
class Cuts:
    """Every threshold that flags other rows, from the highest down."""

    positive: int
    thresholds: Values
    hits: Values
    flagged: Values

    @staticmethod
    def of(probabilities: Values, labels: Values, positive: int) -> "Cuts":
        order = np.argsort(-probabilities[:, positive], kind="stable")
        scores = probabilities[order, positive]
        ends = np.flatnonzero(np.append(scores[1:] != scores[:-1], True))
        hits = np.cumsum(labels[order] == positive, dtype=np.float64)[ends]
        # Halfway to the next score, so that rounding moves no row across.
        return Cuts(
            positive,
            (scores + np.append(scores[1:], 0))[ends] / 2,
            hits,
            (ends + 1).astype(np.float64),
        )

    def for_recall(self, wanted: float) -> Decision:
        """A new positive lands above the k-th highest of n with a chance of k / (n + 1)."""
        needed = min(self.hits[-1], np.ceil(wanted * (self.hits[-1] + 1) - 1e-9))
        return self._at(int(np.argmax(self.hits >= needed)))

    def for_precision(self, wanted: float) -> Decision:
        """The lowest that reaches it, or else the one that comes nearest."""
        # The last crossing of a noisy curve is lucky, so it must survive one more miss.
        enough = self.flagged >= min(_FEWEST_FLAGGED, self.flagged[-1])
        precisions = np.where(enough, self.hits / (self.flagged + 1), -1)
        reached = np.flatnonzero(precisions >= min(wanted, precisions.max()))
        return self._at(int(reached[self.hits[reached].argmax()]))

    def for_f1(self) -> Decision:
        return self._at(int(np.argmax(self.hits / (self.flagged + self.hits[-1]))))

    def _at(self, index: int) -> Decision:
        return Decision(self.positive, float(self.thresholds[index]))
