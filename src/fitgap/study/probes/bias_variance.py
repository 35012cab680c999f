"""Bias or variance?"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from fitgap.attribution.intervals import Estimate, Values, mean_of
from fitgap.study.probes.subject import Subject


@dataclass(frozen=True)
class Parts:
    """They add up to the squared error, or to the log loss. `bias` includes the labels' noise."""

    bias: Estimate
    variance: Estimate

    @property
    def share(self) -> float:
        """Of the variance."""
        return self.variance.value / (self.variance.value + self.bias.value)


@dataclass(frozen=True)
class BiasVariance:
    """Of networks that each saw so many `rows`: about half of what `fit`'s do."""

    rows: int
    baseline: Parts
    regularised: Parts


def bias_variance(subject: Subject) -> BiasVariance:
    """Two halves of the rows are independent training sets, unlike resamples that overlap."""
    kinds = subject.baseline, subject.regularised
    wanted = [(kind, 0.5, end) for kind in kinds for end in (False, True)]
    teams = [trial.team for trial in subject.on_parts("Training on halves", wanted)]
    first, second, third, fourth = map(subject.predict, teams)
    labels, classifies = subject.test_labels, bool(subject.data.target.classes)
    parts = (decompose(*pair, labels, classifies) for pair in ((first, second), (third, fourth)))
    return BiasVariance(len(subject.folds[0].train) // 2, *parts)


def decompose(first: Values, second: Values, labels: Values, classifies: bool) -> Parts:
    """Each is (pairs, rows, outputs), and the two of a pair trained on different rows.

    The mean of a pair loses half the variance. For log loss that mean is geometric (Heskes 1998).
    """
    if classifies:
        logs = np.log(np.maximum([first, second], 1e-15))
        total = -logs[:, :, np.arange(len(labels)), labels.astype(np.intp)].mean(axis=0)
        variance = -2 * special.logsumexp(logs.mean(axis=0), axis=2)
    else:
        total = np.mean([(each[..., 0] - labels) ** 2 for each in (first, second)], axis=0)
        variance = (first - second)[..., 0] ** 2 / 2
    # Doubling is exact only for small disagreements, and no part can exceed the whole.
    variance *= min(1, total.mean() / max(variance.mean(), 1e-300))
    return Parts(mean_of(total - variance).within(0, np.inf), mean_of(variance).within(0, np.inf))
