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
        for channel in range(channels if row < 0 or end - start < wide else 0):
            at, origin = channel * plane + y * wide, row * down + channel * channel_step
            for low, limit in ((0, wide), (0, 0)) if row < 0 else ((0, start), (end, wide)):
                for x in range(low, limit):
                    column = -1 if row < 0 else _within(left + sense * x, width, reflect)
                    flat[at + x] = fill if column < 0 else source[origin + column * across] * gain
        if row < 0 or start == end:
            continue
        origin = row * down + (left + sense * (start if sense > 0 else end - 1)) * across
        at, count = y * wide + start, end - start
        if across == 3:
            red, green, blue = flat[at:], flat[at + plane :], flat[at + 2 * plane :]
            if sense < 0:
                _run_of_rgb(source[origin:], gain, True, red, green, blue, count)
            else:
                _run_of_rgb(source[origin:], gain, False, red, green, blue, count)
            continue
        for channel in range(channels):
            here, there = origin + channel * channel_step, at + channel * plane
            if sense < 0:
                _run(source[here:], gain, True, flat[there:], count)
            else:
                _run(source[here:], gain, False, flat[there:], count)


@compiled
def _within(index: int, size: int, reflect: bool) -> int:
    """-1 where the fill shows."""
    if 0 <= index < size:
        return index
    return min(index % (2 * size), (-1 - index) % (2 * size)) if reflect else -1


@inlined
def _run(source: NDArray[Any], gain: Any, backwards: bool, out: Floats, count: int) -> None:
    """Reading forwards and writing backwards vectorises; the other way round does not."""
    for x in range(count):
        out[np.uint64(count - 1 - x if backwards else x)] = np.float32(source[x]) * gain


@inlined
def _run_of_rgb(
    source: NDArray[Any],
    gain: Any,
    backwards: bool,
    red: Floats,
    green: Floats,
    blue: Floats,
    count: int,
) -> None:
    for x in range(count):
        to, r, g, b = (
            np.uint64(count - 1 - x if backwards else x),
            np.float32(source[3 * x]),
            np.float32(source[3 * x + 1]),
            np.float32(source[3 * x + 2]),
        )
        red[to], green[to], blue[to] = r * gain, g * gain, b * gain
