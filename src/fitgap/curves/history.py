"""Training and validation loss against epoch or step."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Curves:
    """Three series of one length: an entry per validation check."""

    at: tuple[float, ...]
    train: tuple[float, ...]
    val: tuple[float, ...]

    @staticmethod
    def mean(runs: Sequence["Curves"]) -> "Curves":
        means = np.mean([(run.at, run.train, run.val) for run in runs], axis=0)
        return Curves(*(tuple(series) for series in means.tolist()))
