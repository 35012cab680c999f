"""Dropout on a linear model's inputs is a ridge penalty, scaled by each column's size."""

import numpy as np
from numpy.typing import ArrayLike

from fitgap.errors import InputError
from fitgap.linear.problems import Floats, floats, problem, solve


def dropout_penalties(X: ArrayLike, rate: float) -> Floats:
    """A penalty per column, on the scale of `ridge_path`. `rate` is the share dropped."""
    if not 0 <= (share := float(floats(rate, "The rate", 0))) < 1:
        raise InputError(f"The rate is the share dropped, from 0 to below 1, not {rate!r}.")
    sizes: Floats = np.square(floats(X, "X", 2)).sum(axis=0)
    return share / (1 - share) * sizes


def dropout_weights(X: ArrayLike, y: ArrayLike, rate: float) -> Floats:
    """What minimises the squared error in expectation over masks. There is no intercept."""
    return solve(*problem(X, y), dropout_penalties(X, rate))
