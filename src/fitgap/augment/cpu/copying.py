"""Flips, crops and shifts move whole rows, so they need no sampling."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fitgap.augment.compiling import compiled, inlined
from fitgap.augment.cpu.sampling import Layout
from fitgap.augment.filters import Floats


@compiled
def moves_whole_rows(matrix: NDArray[np.float64]) -> bool:
    upright = abs(matrix[0, 0]) == 1 == abs(matrix[1, 1]) and matrix[0, 1] == 0 == matrix[1, 0]
    return bool(upright and matrix[0, 2] % 1 == 0 == matrix[1, 2] % 1)


@compiled
def copy(
    source: NDArray[Any], layout: Layout, matrix: Any, reflect: bool, fill: Any, out: Floats
) -> None:
    """`out` is (channels, height, width)."""
    channels, high, wide = out.shape
    height, width, down, across, channel_step, white = layout
    sense, rise, gain = int(matrix[0, 0]), int(matrix[1, 1]), np.float32(1 / white)
    left, top = int(matrix[0, 2]) - (sense < 0), int(matrix[1, 2]) - (rise < 0)
    first = -left if sense > 0 else left - width + 1  # the column where the image begins
    start, end = min(max(first, 0), wide), min(max(first + width, 0), wide)
    if (sense, rise, left, top) == (1, 1, 0, 0) and wide == width and high <= height:
        high, wide, width, end = 1, high * wide, high * wide, high * wide  # one long row
    flat, plane = out.ravel(), high * wide
    for y in range(high):
        row = _within(top + rise * y, height, reflect)
        for channel in range(channels):
            at, origin = channel * plane + y * wide, row * down + channel * channel_step
            for low, limit in ((0, wide), (0, 0)) if row < 0 else ((0, start), (end, wide)):
                for x in range(low, limit):
                    column = -1 if row < 0 else _within(left + sense * x, width, reflect)
                    flat[at + x] = fill if column < 0 else source[origin + column * across] * gain
        if row < 0:
            continue
        origin, at = row * down + (left + sense * start) * across, y * wide + start
        if across == 3 and sense > 0:  # a step that is known when compiling vectorises
            _run_of_rgb(source, origin, 3, gain, flat, at, plane, end - start)
        elif across == 3:
            _run_of_rgb(source, origin, -3, gain, flat, at, plane, end - start)
        else:
            for channel in range(channels):
                here, there = origin + channel * channel_step, at + channel * plane
                if sense > 0:
                    _run(source, here, 1, gain, flat, there, end - start)
                else:
                    _run(source, here, -1, gain, flat, there, end - start)


@compiled
def _within(index: int, size: int, reflect: bool) -> int:
    """-1 where the fill shows."""
    if 0 <= index < size:
        return index
    return min(index % (2 * size), (-1 - index) % (2 * size)) if reflect else -1


@inlined
def _run(
    source: NDArray[Any], origin: int, step: int, gain: Any, out: Floats, at: int, count: int
) -> None:
    for x in range(count):
        out[np.uint64(at + x)] = np.float32(source[np.uint64(origin + step * x)]) * gain


@inlined
def _run_of_rgb(
    source: NDArray[Any],
    origin: int,
    step: int,
    gain: Any,
    out: Floats,
    at: int,
    plane: int,
    count: int,
) -> None:
    for x in range(count):
        for channel in range(3):
            value = source[np.uint64(origin + step * x + channel)]
            out[np.uint64(at + channel * plane + x)] = np.float32(value) * gain
