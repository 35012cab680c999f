"""Bilinear sampling, a tile of rows at a time.

Only fetching cannot use vector instructions, so it is a loop of its own between two that can.
Unsigned indices spare the test for negative ones.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fitgap.augment.compiling import compiled, eight_bytes, inlined
from fitgap.augment.filters import Floats

_TILE = 1024
_ZERO, _HALF, _ONE, _TWO = (np.float32(value) for value in (0, 0.5, 1, 2))


class Layout(NamedTuple):
    """Of a flat image. The steps are in elements; `white` is the value that becomes 1."""

    height: int
    width: int
    down: int
    across: int
    channel: int
    white: float


class Tile(NamedTuple):
    grid: Floats  # x and y of each pixel's centre within the tile
    moved: Floats  # the same, after elastic distortion
    offsets: NDArray[np.uint32]  # of the top left of the four pixels to blend
    shares: Floats  # right, lower, and of the image rather than the fill
    corners: NDArray[np.uint64]  # room for four pixels of any type


@compiled
def new_tile(high: int, wide: int) -> Tile:
    rows = min(high, max(1, _TILE // wide))
    floats = np.empty((7, rows * wide), np.float32)
    for y in range(rows):
        for x in range(wide):
            floats[0, y * wide + x], floats[1, y * wide + x] = x + 0.5, y + 0.5
    offsets, corners = np.empty(rows * wide, np.uint32), np.empty((2, rows * wide), np.uint64)
    return Tile(floats[:2], floats[2:4], offsets, floats[4:], corners)


@compiled
def locate(
    points: Floats, count: int, matrix: Any, row: int, layout: Layout, reflect: bool, tile: Tile
) -> None:
    """Find in the source the `points` of a tile that begins at `row`."""
    a, b = np.float32(matrix[0, 0]), np.float32(matrix[0, 1])
    d, e = np.float32(matrix[1, 0]), np.float32(matrix[1, 1])
    c, f = np.float32(matrix[0, 2] + b * row), np.float32(matrix[1, 2] + e * row)
    offsets, shares = tile.offsets, tile.shares
    wide, high = np.float32(layout.width), np.float32(layout.height)
    across, down = np.int32(layout.across), np.int32(layout.down)
    for i in range(count):
        u, v = points[0, i], points[1, i]
        left, right, x_inside = _neighbours(a * u + b * v + c, wide, reflect)
        top, lower, y_inside = _neighbours(d * u + e * v + f, high, reflect)
        offsets[i] = np.int32(left) * across + np.int32(top) * down
        shares[0, i], shares[1, i], shares[2, i] = right, lower, x_inside * y_inside


@compiled
def _neighbours(at: Any, size: Any, reflect: bool) -> tuple[Any, Any, Any]:
    """Up to its very edge an image is solid; the fill takes over in the half pixel beyond."""
    if reflect:
        at = abs(at - _TWO * size * np.floor(at * (_HALF / size) + _HALF))
    inside = min(_ONE, max(_ZERO, _ONE + _TWO * min(at, size - at)))
    at = min(max(at - _HALF, _ZERO), size - _ONE)
    first = min(np.floor(at), max(size - _TWO, _ZERO))
    return first, at - first, inside


@compiled
def sample(
    source: NDArray[Any],
    layout: Layout,
    count: int,
    fill: Any,
    tile: Tile,
    out: Floats,
    at: int,
    plane: int,
) -> None:
    """Fill each `plane` of the flat image `out`, from pixel `at` on."""
    right = np.uint64(layout.across * (layout.width > 1))
    below = np.uint64(layout.down * (layout.height > 1))
    offsets, corners, shares, gain = tile.offsets, tile.corners, tile.shares, 1 / layout.white
    if source.itemsize == 1 and layout.across == 3 and len(source) >= 8:
        _fetch_pairs(source, offsets[:count], below, corners)
        halves = corners.view(np.uint32)
        upper, lower = halves[0], halves[1]
        red, green, blue = out[at:], out[plane + at :], out[2 * plane + at :]
        for i in range(count):  # the bytes of a pair are R G B R, G B
            a, b, c, d = upper[2 * i], upper[2 * i + 1], lower[2 * i], lower[2 * i + 1]
            mix = shares[0, i], shares[1, i], shares[2, i], gain, fill
            red[i] = _blend(_byte(a, 0), _byte(a, 3), _byte(c, 0), _byte(c, 3), *mix)
            green[i] = _blend(_byte(a, 1), _byte(b, 0), _byte(c, 1), _byte(d, 0), *mix)
            blue[i] = _blend(_byte(a, 2), _byte(b, 1), _byte(c, 2), _byte(d, 1), *mix)
        return
    values = corners.view(source.dtype).reshape(4, -1)
    for channel in range(len(out) // plane):
        row, first = out[channel * plane + at :], np.uint64(channel * layout.channel)
        for i in range(count):
            here = first + np.uint64(offsets[i])
            values[0, i], values[1, i] = source[here], source[here + right]
            values[2, i], values[3, i] = source[here + below], source[here + below + right]
        for i in range(count):
            a, b = np.float32(values[0, i]), np.float32(values[1, i])
            c, d = np.float32(values[2, i]), np.float32(values[3, i])
            row[i] = _blend(a, b, c, d, shares[0, i], shares[1, i], shares[2, i], gain, fill)


@compiled
def _fetch_pairs(source: NDArray[Any], offsets: Any, below: Any, pairs: Any) -> None:
    """One load brings a pixel and its right neighbour. None may reach past the image's end."""
    upper, lower, last = pairs[0], pairs[1], np.uint64(len(source) - 8)
    for i in range(len(offsets)):
        at = np.uint64(offsets[i])
        if at + below <= last:
            upper[i], lower[i] = eight_bytes(source, at), eight_bytes(source, at + below)
        else:
            upper[i], lower[i] = (
                _near_the_end(source, at, last),
                _near_the_end(source, at + below, last),
            )


@inlined
def _near_the_end(source: NDArray[Any], at: Any, last: Any) -> Any:
    start = min(at, last)
    return eight_bytes(source, start) >> np.uint64(8) * (at - start)


@compiled
def _byte(word: Any, place: int) -> Any:
    return np.float32(np.int32(word >> 8 * place & 255))


@compiled
def _blend(
    a: Any, b: Any, c: Any, d: Any, right: Any, lower: Any, inside: Any, gain: float, fill: Any
) -> Any:
    top, bottom = a + (b - a) * right, c + (d - c) * right
    return (top + (bottom - top) * lower) * (inside * np.float32(gain)) + fill * (_ONE - inside)
