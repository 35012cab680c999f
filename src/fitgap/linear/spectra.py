"""The thin singular value decomposition, by the quickest way that keeps ten digits."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fitgap.errors import InputError
from fitgap.linear.problems import Floats

_WORST_GRAM = 1e6  # of the largest eigenvalue to the smallest


class Spectrum(NamedTuple):
    """Of X = U diag(values) V', without null directions. U is made only a few rows at a time."""

    values: Floats
    left: Callable[[slice], Floats]  # rows of U
    along: Callable[[Floats], Floats]  # U' times targets, which are centred if X is
    to_weights: Callable[[Floats], Floats]  # V times its argument


def spectrum(x: Floats, mean: Floats | None = None) -> Spectrum:
    """Of x less its `mean`, if that is given."""
    by_gram = _tall if len(x) > x.shape[1] else _wide
    if found := by_gram(x, mean):
        return found
    if mean is not None:
        x = (x - mean) * (np.ptp(x, axis=0) > 0)  # what is left of a constant is only rounding
        if found := by_gram(x, np.zeros_like(mean)):
            return found
    _check_sizes(np.linalg.norm(x, axis=0))
    left, values, right = np.linalg.svd(x, full_matrices=False)
    above_rounding = int((values > values[0] * max(x.shape) * np.finfo(float).eps).sum())
    rank = min(above_rounding, len(x) - (mean is not None))
    left = left[:, :rank]
    return Spectrum(values[:rank], left.__getitem__, left.T.__matmul__, right[:rank].T.__matmul__)


def _tall(x: Floats, mean: Floats | None) -> Spectrum | None:
    """Columns of unlike sizes do no harm: the Gram matrix is factorised with all of size 1."""
    gram, shift = x.T @ x, np.zeros(x.shape[1]) if mean is None else mean
    sizes = np.sqrt(gram.diagonal())
    if not sizes.all():
        return None
    gram -= len(x) * np.outer(shift, shift)
    are_alike = sizes.max() < 4 * sizes.min()
    sizes = np.full_like(sizes, sizes.max()) if are_alike else sizes
    squares, vectors = np.linalg.eigh(gram / np.outer(sizes, sizes))
    if squares[0] * _WORST_GRAM < squares[-1] + len(x) * np.sum((shift / sizes) ** 2):
        return None
    _check_sizes(sizes)
    values = np.sqrt(squares) * sizes
    rotation = vectors / np.sqrt(squares) / sizes[:, None]
    right = vectors
    if not are_alike:
        order = np.argsort(-sizes)  # LAPACK keeps the small values best with the largest first
        turn, values, rows = np.linalg.svd((vectors * np.sqrt(squares) * sizes[:, None])[order].T)
        rotation, right = rotation @ turn, rows.T[np.argsort(order)]
    offset = shift @ rotation

    def left(rows: slice) -> Floats:
        block: Floats = x[rows] @ rotation
        block -= offset
        return block

    return Spectrum(values, left, lambda y: rotation.T @ (x.T @ y), right.__matmul__)


def _wide(x: Floats, mean: Floats | None) -> Spectrum | None:
    gram, offset = x @ x.T, 0.0 if mean is None else len(x) * float(mean @ mean)
    if mean is not None:
        gram -= gram.mean(axis=0)
        gram -= gram.mean(axis=1, keepdims=True)
    squares, vectors = np.linalg.eigh(gram)
    squares = squares[mean is not None :]  # centring costs one
    left = vectors[:, mean is not None :]
    if not len(squares) or squares[0] * _WORST_GRAM <= squares[-1] + offset:
        return None
    values = np.sqrt(squares)

    def to_weights(parts: Floats) -> Floats:
        dual = left @ (parts / values[:, None])
        return np.asarray(x.T @ (dual if mean is None else dual - dual.mean(axis=0)))

    return Spectrum(values, left.__getitem__, left.T.__matmul__, to_weights)


def _check_sizes(sizes: Floats) -> None:
    if ((sizes > 0) & (sizes < 1e-11 * sizes.max())).any():
        raise InputError("The columns of X differ in size by over 1e11. Standardise them.")
