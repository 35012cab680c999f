"""Check a least-squares problem, and solve it."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fitgap.errors import InputError

Floats = NDArray[np.float64]


def floats(values: ArrayLike, name: str, *dimensions: int, least: float = -np.inf) -> Floats:
    try:
        array = np.asarray(values, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be a dense array of numbers.") from error
    if array.ndim not in dimensions or not array.size:
        wanted = " or ".join(map(str, dimensions))
        raise InputError(
            f"{name} must have {wanted} axes and not be empty, not shape {array.shape}."
        )
    if not np.isfinite(array.sum()):
        raise InputError(f"{name} has a missing or infinite value. Fill it in, or drop its row.")
    if least > -np.inf and array.min() < least:
        raise InputError(f"{name} must be {least:g} or more, not {array.min():g}.")
    return array


def counts(values: Any, name: str, least: int = 0) -> NDArray[np.int64]:
    array = np.atleast_1d(floats(values, name, 0, 1, least=least))
    if (array != array.round()).any():
        raise InputError(f"{name} must be whole, not {values!r:.60}.")
    return array.astype(np.int64)


def problem(inputs: ArrayLike, targets: ArrayLike, axes: int = 2) -> tuple[Floats, Floats]:
    x = floats(inputs, "X" if axes == 2 else "x", axes)
    y = floats(targets, "The target", *{1, axes})
    if len(x) != len(y):
        raise InputError(f"There are {len(x):,} inputs but {len(y):,} targets.")
    return x, y


def solve(x: Floats, y: Floats, penalties: Floats) -> Floats:
    """Minimises |Xw - y|² + Σ penalty·w²; of many solutions, the shortest."""
    stacked = np.vstack([x, np.diag(np.sqrt(penalties))])
    wanted = np.concatenate([y, np.zeros((x.shape[1], *y.shape[1:]))])
    sizes = np.linalg.norm(stacked, axis=0)
    sizes[sizes == 0] = 1
    weights, _, rank, _ = np.linalg.lstsq(stacked / sizes, wanted)
    if rank < x.shape[1]:  # rescaling would change which is shortest
        return np.asarray(np.linalg.lstsq(stacked, wanted)[0], np.float64)
    return np.asarray((weights.T / sizes).T, np.float64)
