"""Separable filters, for anti-aliasing and for the smooth noise of elastic distortion."""

import math
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fitgap.augment.chance import NORMAL, normal_rank
from fitgap.augment.compiling import compiled, kernel
from fitgap.augment.draws import Draws

Floats = NDArray[np.float32]
Taps = tuple[NDArray[np.int64], Floats]  # per output: its first input, and the weights from there

_KNOTS = 7  # within reach of a pixel: about three sigmas to either side
NO_FIELDS = np.empty((0, 2, 0, 0), np.float32)


def shrink(planes: NDArray[Any], high: int, wide: int) -> NDArray[Any]:
    """(planes, height, width, interleaved) to (planes, high, wide, interleaved), by tent filter."""
    count, height, width, lanes = planes.shape
    size = count * high * wide * lanes
    turned, out = np.empty((2, size + 1), planes.dtype)  # one spare, for _transpose
    _filter(
        planes,
        *_tent(height, high),
        *_tent(width, wide),
        turned[:size].reshape(count, wide, high, lanes),
    )
    for start in range(0, size, size // count):
        _transpose(turned[start:], wide, high, lanes, out[start:])
    return np.reshape(out[:size], (count, high, wide, lanes))


def displacements(draws: Draws, high: int, wide: int) -> Floats:
    """(images, 2, high, wide): how far each pixel moves in x and y. Empty if none does.

    Blurred noise has no detail finer than sigma, so noise at knots that far apart gives the same
    distribution for a fraction of the draws.
    """
    if not (sigma := float(draws["sigma"].max(initial=0))):
        return NO_FIELDS
    across, down = _gaussian(wide, sigma), _gaussian(high, sigma)
    knots = np.empty((2 * len(draws), across[0][-1] + _KNOTS, down[0][-1] + _KNOTS, 1), np.float32)
    _draw_knots(draws, knots.reshape(len(draws), -1))
    fields = np.empty((len(knots), high, wide, 1), np.float32)
    _filter(knots, *across, *down, fields)
    return fields.reshape(-1, 2, high, wide)


@kernel
def _draw_knots(draws: Draws, knots: Floats) -> None:
    for image in range(len(draws)):
        key, alpha, sigma = draws[image].key, draws[image].alpha, draws[image].sigma
        # The deviation of uniform noise after a Gaussian blur in two dimensions.
        spread = np.float32(alpha / (2 * sigma * math.sqrt(3 * math.pi)) if alpha else 0)
        for knot in range(knots.shape[1]):
            knots[image, knot] = NORMAL[np.uint32(normal_rank(key, -1 - knot))] * spread


@kernel
def _filter(
    planes: NDArray[Any],
    first_rows: NDArray[np.int64],
    down: Floats,
    first_columns: NDArray[np.int64],
    across: Floats,
    out: NDArray[Any],
) -> None:
    """Only whole rows are ever added, which vectorises; so the result is transposed."""
    count, _, width, lanes = planes.shape
    high, sums = len(down), np.empty(max(width, len(down)) * lanes, np.float32)
    both = np.empty((2, high * width * lanes + 1), out.dtype)
    low, turned = both[0], both[1]
    for plane in range(count):
        _add_rows(planes[plane].ravel(), width * lanes, first_rows, down, sums, low)
        _transpose(low, high, width, lanes, turned)
        _add_rows(turned, high * lanes, first_columns, across, sums, out[plane].ravel())


@compiled
def _add_rows(
    source: NDArray[Any],
    length: int,
    starts: NDArray[np.int64],
    weights: Floats,
    sums: Floats,
    out: NDArray[Any],
) -> None:
    """`weights` has a multiple of four columns, since four rows are added at a time."""
    rounding, last = np.float32(0.5 if out.itemsize == 1 else 0), len(source) // length - 1
    for y in range(len(starts)):
        sums[:length], row = rounding, out[y * length :]
        for tap in range(0, weights.shape[1], 4):
            a, b = weights[y, tap], weights[y, tap + 1]
            c, d = weights[y, tap + 2], weights[y, tap + 3]
            at = starts[y] + tap
            p, q = source[at * length :], source[min(at + 1, last) * length :]
            r, s = source[min(at + 2, last) * length :], source[min(at + 3, last) * length :]
            for x in range(length if a or b or c or d else 0):
                sums[x] += (a * np.float32(p[x]) + b * np.float32(q[x])) + (
                    c * np.float32(r[x]) + d * np.float32(s[x])
                )
        for x in range(length):
            row[x] = sums[x]


@kernel
def _transpose(source: NDArray[Any], high: int, wide: int, lanes: int, out: NDArray[Any]) -> None:
    """Both arrays need a spare element at the end."""
    for x in range(wide):
        column, row = source[x * lanes :], out[x * high * lanes :]
        if lanes == 1:
            for y in range(high):
                row[y] = column[np.uint64(y * wide)]
            continue
        for y in range(high):  # four values move as one; the next pixel overwrites the fourth
            at, one = np.uint64(3 * y * wide), np.uint64(1)
            values = column[at], column[at + one], column[at + one + one], column[at + np.uint64(3)]
            row[3 * y], row[3 * y + 1], row[3 * y + 2], row[3 * y + 3] = values


@lru_cache(1024)
def _tent(before: int, after: int) -> Taps:
    reach = before / after
    taps, centres = min(before, math.ceil(2 * reach)), (np.arange(after) + 0.5) * reach - 0.5
    starts = np.minimum(np.maximum(np.floor(centres - reach) + 1, 0), before - taps)
    weights = np.maximum(reach - np.abs((starts - centres) + np.arange(taps)[:, None]), 0)
    return starts.astype(np.int64), _in_fours((weights / weights.sum(0)).T)


@lru_cache(64)
def _gaussian(pixels: int, sigma: float) -> Taps:
    """From knots to pixels, keeping the variance."""
    spacing = max(1, int(sigma))
    starts, within = np.divmod(np.arange(pixels), spacing)
    distances = (np.arange(_KNOTS) - _KNOTS // 2 + 0.5) * spacing - within[:, None] - 0.5
    bells = np.exp(-0.5 * (distances / sigma) ** 2)
    return starts, _in_fours(bells / np.linalg.norm(bells, axis=1, keepdims=True))


def _in_fours(weights: NDArray[Any]) -> Floats:
    padded = np.zeros((len(weights), -(-weights.shape[1] // 4) * 4), np.float32)
    padded[:, : weights.shape[1]] = weights
    return padded
