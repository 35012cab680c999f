"""Pixels for people to look at: a sheet of images, as a PNG."""

import io

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Bytes = NDArray[np.uint8]

_SMALLEST_CELL, _GAP = 96, 4


def sheet(cells: Bytes) -> bytes:
    """`cells` is (rows, columns, H, W, C). The first column stands a little apart."""
    rows, columns, high, wide, _ = cells.shape
    zoom = max(1, round(_SMALLEST_CELL / high))
    across, down = wide * zoom + _GAP, high * zoom + _GAP
    apart = 3 * _GAP * (columns > 1)
    page = Image.new("RGB", (columns * across - _GAP + apart, rows * down - _GAP), "white")
    for row, column in np.ndindex(rows, columns):
        cell = cells[row, column].repeat(zoom, 0).repeat(zoom, 1)
        place = column * across + apart * (column > 0), row * down
        page.paste(Image.fromarray(cell[..., 0] if cell.shape[2] == 1 else cell), place)
    page.save(png := io.BytesIO(), "PNG")
    return png.getvalue()
