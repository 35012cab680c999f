"""Separable filters, for anti-aliasing and for the smooth noise of elastic distortion."""

import math
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fitgap.augment.chance import NORMAL, normal_rank
from fitgap.augment.compiling import compiled, inlined, kernel
from fitgap.augment.draws import Draws

Floats = NDArray[np.float32]
Taps = tuple[NDArray[np.int64], Floats]  # per output: its first input, and the weights from there

_KNOTS = 7  # within reach of a pixel: about three sigmas to either side
NO_FIELDS = np.empty((0, 2, 0, 0), np.float32)


def shrink(planes: NDArray[Any], high: int, wide: int) -> NDArray[Any]:
    """(planes, height, width, interleaved) to (planes, wide, high, interleaved), by tent filter."""
    out = np.empty((len(planes), wide, high, planes.shape[3]), planes.dtype)
    _filter(planes, *_tent(planes.shape[1], high), *_tent(planes.shape[2], wide), out)
    return out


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
    low, turned = (
        np.empty(high * width * lanes, out.dtype),
        np.empty(high * width * lanes, out.dtype),
    )
    for plane in range(count):
        _add_rows(planes[plane].ravel(), width * lanes, first_rows, down, sums, low)
        if lanes == 3:  # known when compiling, so that a pixel moves as one
            _transpose(low, high, width, 3, turned)
        else:
            _transpose(low, high, width, 1, turned)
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
    rounding = np.float32(0.5 if out.itemsize == 1 else 0)
    for y in range(len(starts)):
        for x in range(length):
            sums[x] = rounding
        for tap in range(weights.shape[1]):
            weight, origin = weights[y, tap], (starts[y] + tap) * length
            for x in range(length if weight else 0):
                sums[x] += weight * np.float32(source[np.uint64(origin + x)])
        for x in range(length):
            out[np.uint64(y * length + x)] = sums[x]


@inlined
def _transpose(source: NDArray[Any], high: int, wide: int, lanes: int, out: NDArray[Any]) -> None:
    for top in range(0, high, 32):  # a band stays in cache
        for x in range(wide):
            for y in range(top, min(high, top + 32)):
                there, here = (x * high + y) * lanes, (y * wide + x) * lanes
                for lane in range(lanes):
                    out[np.uint64(there + lane)] = source[np.uint64(here + lane)]


@lru_cache(1024)
def _tent(before: int, after: int) -> Taps:
    reach = before / after
    taps, centres = min(before, math.ceil(2 * reach)), (np.arange(after) + 0.5) * reach - 0.5
    starts = np.minimum(np.maximum(np.floor(centres - reach) + 1, 0), before - taps)
    weights = np.maximum(reach - np.abs((starts - centres) + np.arange(taps)[:, None]), 0)
    return starts.astype(np.int64), np.array((weights / weights.sum(0)).T, np.float32, order="C")


@lru_cache(64)
def _gaussian(pixels: int, sigma: float) -> Taps:
    """From knots to pixels, keeping the variance."""
    spacing = max(1, int(sigma))
    starts, within = np.divmod(np.arange(pixels), spacing)
    distances = (np.arange(_KNOTS) - _KNOTS // 2 + 0.5) * spacing - within[:, None] - 0.5
    bells = np.exp(-0.5 * (distances / sigma) ** 2)
    return starts, (bells / np.linalg.norm(bells, axis=1, keepdims=True)).astype(np.float32)
