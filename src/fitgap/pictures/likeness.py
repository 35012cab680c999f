"""Find copies among images, though resized, recompressed, retouched or mirrored."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Rows = NDArray[np.intp]

# Distances are 1 minus the correlation of two thumbnails.
_SAME = 2e-5
_NEAR = 0.03
_STANDS_OUT = 0.05
_CROWD, _MOST_COPIES = 12, 500
_LEAF, _TREES = 2048, 5


def copy_pairs(thumbnails: Floats, rng: np.random.Generator) -> Rows:
    """(pairs, 2) of positions.

    Ones and other simple shapes are all much alike, so near is not enough: a copy must be far
    nearer to its original than the rest of their crowd is.
    """
    flat, mirrored = _unit_rows(thumbnails), _unit_rows(thumbnails[:, :, ::-1])
    pairs = [np.zeros((0, 2), np.intp)]
    for _ in range(_TREES if len(flat) > _LEAF else 1):
        for rows in _leaves(flat + mirrored, np.arange(len(flat)), rng):
            distances = 1 - np.maximum(flat[rows] @ flat[rows].T, flat[rows] @ mirrored[rows].T)
            reach = _reach(distances)
            near = distances < np.minimum.outer(reach, reach)
            pairs.append(rows[np.argwhere(np.triu(near, 1))])
    return np.concatenate(pairs)


def _reach(distances: Floats) -> Floats:
    """How far each image's copies lie: up to the last neighbour with the crowd far behind it."""
    crowd, most = (min(limit, len(distances) // 4) for limit in (_CROWD, _MOST_COPIES))
    nearest = np.sort(distances, axis=1)[:, : most + crowd + 1]
    own, behind = nearest[:, : most + 1], nearest[:, crowd:]
    reach = np.minimum(_STANDS_OUT * behind, _NEAR)
    return np.asarray(np.where((own < reach) & (behind > _SAME), reach, -1).max(axis=1))


def _unit_rows(thumbnails: Floats) -> Floats:
    """A plain colour has no pattern to compare, and so is like nothing."""
    flat = (thumbnails - thumbnails.mean(axis=(1, 2), keepdims=True)).reshape(len(thumbnails), -1)
    norms = np.linalg.norm(flat, axis=1, keepdims=True)
    return np.asarray(flat / np.where(norms > 1e-4, norms, np.inf), np.float32)


def _leaves(points: Floats, rows: Rows, rng: np.random.Generator) -> Iterator[Rows]:
    """Halve along random directions, which seldom part copies, until all pairs can be compared."""
    if len(rows) <= _LEAF:
        yield rows
        return
    first, second = points[rng.choice(rows, 2, replace=False)]
    for half in np.array_split(rows[np.argsort(points[rows] @ (first - second))], 2):
        yield from _leaves(points, half, rng)
