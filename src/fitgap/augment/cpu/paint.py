"""Apply a batch's draws: one resampling and one recolouring per image."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fitgap.augment.compiling import compiled, kernel
from fitgap.augment.cpu.colouring import finish
from fitgap.augment.cpu.copying import copy, moves_whole_rows
from fitgap.augment.cpu.sampling import Layout, Tile, locate, new_tile, sample
from fitgap.augment.draws import Draws
from fitgap.augment.filters import Floats, shrink


def paint(
    images: NDArray[Any],
    draws: Draws,
    fields: Floats,
    reflect: bool,
    fill: float,
    levels: Floats,
    out: Floats,
) -> None:
    """`images` is (N, C, H, W) of bytes, or of floats up to 1, laid out in any order."""
    planar = images.strides[3] <= images.strides[1]
    pixels = _frozen(images[..., None] if planar else images.transpose(0, 2, 3, 1)[:, None])
    if not _paint(pixels, draws, fields, reflect, fill, levels, out):
        return
    for index in np.flatnonzero(draws["shrunk"][:, 0]):
        one = slice(index, index + 1)
        drawn, size = draws[one].copy(), draws["shrunk"][index]
        small = _frozen(shrink(pixels[index], *size.tolist())[None])
        # Rounded, so that a plain resize is seen to leave nothing but a copy.
        drawn["geometry"] = (drawn["geometry"] * (size / images.shape[2:])[::-1, None]).round(10)
        drawn["shrunk"] = 0
        _paint(small, drawn, fields[one], reflect, fill, levels, out[one])


def _frozen(pixels: NDArray[Any]) -> NDArray[Any]:
    """Read-only, so that one compiled kernel serves any input."""
    pixels = np.ascontiguousarray(pixels)
    pixels.setflags(write=False)
    return pixels


@kernel
def _paint(
    images: NDArray[Any],
    draws: Draws,
    fields: Floats,
    reflect: bool,
    fill: float,
    levels: Floats,
    out: Floats,
) -> int:
    """`images` is (N, planes, H, W, interleaved). Leaves, and counts, those to shrink first."""
    _, planes, height, width, lanes = images.shape
    channel = height * width if planes > 1 else lanes // 3
    white, blank = 255.0 if images.itemsize == 1 else 1.0, np.float32(fill)
    layout = Layout(height, width, width * lanes, lanes, channel, white)
    tile, left = new_tile(out.shape[2], out.shape[3]), 0
    for index in range(len(draws)):
        source, drawn, image = images[index].ravel(), draws[index], out[index]
        if drawn.shrunk[0]:
            left += 1
            continue
        if moves_whole_rows(drawn.geometry) and not drawn.alpha:
            copy(source, layout, drawn.geometry, reflect, blank, image)
        else:
            field = fields[index : index + 1].ravel()
            _warp(source, layout, drawn.geometry, field, reflect, blank, tile, image)
        finish(image, drawn, blank, levels)
    return left


@compiled
def _warp(
    source: NDArray[Any],
    layout: Layout,
    geometry: Any,
    field: Floats,
    reflect: bool,
    fill: Any,
    tile: Tile,
    image: Floats,
) -> None:
    _, high, wide = image.shape
    if len(source) < 8 * image.size:
        # A slanted walk defeats the cache's read-ahead, so a straight one goes first.
        tile.offsets[-1] = source[:: 64 // source.itemsize].max()
    rows, grid, moved = len(tile.offsets) // wide, tile.grid, tile.moved
    for top in range(0, high, rows):
        at, count = top * wide, min(rows, high - top) * wide
        for axis in range(2 if len(field) else 0):
            for i in range(count):
                moved[axis, i] = grid[axis, i] + field[np.uint64(axis * high * wide + at + i)]
        locate(moved if len(field) else grid, count, geometry, top, layout, reflect, tile)
        sample(source, layout, count, fill, tile, image.ravel(), at, high * wide)
