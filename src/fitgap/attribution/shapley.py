"""Share the fall in a loss among factors that overlap."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from math import comb

import numpy as np
from numpy.typing import NDArray

Combination = frozenset[str]


def on_off_combinations(factors: Sequence[str]) -> Iterator[Combination]:
    for size in range(len(factors) + 1):
        yield from map(frozenset, combinations(factors, size))


def shapley_gain(
    losses: Mapping[Combination, NDArray[np.float64] | float], factor: str
) -> NDArray[np.float64]:
    """The fall in loss when `factor` is switched on, averaged over every order of switching.

    Each loss may be an array, such as one entry per resample; the gain is then one too.
    """
    others = sorted(max(losses, key=len) - {factor})
    falls = [
        (losses[before] - losses[before | {factor}]) / comb(len(others), len(before))
        for before in on_off_combinations(others)
    ]
    gain: NDArray[np.float64] = np.array(falls).sum(axis=0) / (len(others) + 1)
    return gain
