"""Check a least-squares problem, and factorise or solve it."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fitgap.errors import InputError

Floats = NDArray[np.float64]

_EPSILON = np.finfo(float).eps
_WORST_GRAM = 1e6  # of the largest eigenvalue to the smallest; ten digits then survive


class Spectrum(NamedTuple):
    """The thin SVD without its null directions. `to_weights` multiplies by V."""

    left: Floats
    values: Floats
    to_weights: Callable[[Floats], Floats]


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
    x, y = (
        floats(inputs, "X" if axes == 2 else "x", axes),
        floats(targets, "The target", *{1, axes}),
    )
    if len(x) != len(y):
        raise InputError(f"There are {len(x):,} inputs but {len(y):,} targets.")
    return x, y


def spectrum(x: Floats, penalty: float = 0.0, centred: bool = False) -> Spectrum:
    """The Gram matrix is far quicker, and is used if the least `penalty` keeps it accurate."""
    is_tall = len(x) > x.shape[1]
    squares, vectors = np.linalg.eigh(x.T @ x if is_tall else x @ x.T)
    if centred and not is_tall:  # centring itself makes one direction null
        squares, vectors = squares[1:], vectors[:, 1:]
    if (
        len(squares)
        and squares[0] > squares[-1] * 1e-11
        and (squares[0] + penalty) * _WORST_GRAM > squares[-1]
    ):
        values = np.sqrt(squares)
        if is_tall:
            return Spectrum(x @ (vectors / values), values, vectors.__matmul__)
        return Spectrum(vectors, values, lambda parts: x.T @ ((vectors / values) @ parts))
    x = x * (np.ptp(x, axis=0) > 0) if centred else x  # what is left of a constant is rounding
    sizes = np.linalg.norm(x, axis=0)
    if ((sizes**2 > 1e-6 * penalty) & (sizes < 1e-11 * sizes.max())).any():
        raise InputError("The columns of X differ in size by over 1e11. Standardise them.")
    left, values, right = np.linalg.svd(x, full_matrices=False)
    rank = min(int((values > values[0] * max(x.shape) * _EPSILON).sum()), len(x) - centred)
    return Spectrum(left[:, :rank], values[:rank], right[:rank].T.__matmul__)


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
