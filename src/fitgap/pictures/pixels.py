"""Any PIL image or array of pixels, as grey or RGB with a known white."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from fitgap.errors import InputError

LUMA = (0.299, 0.587, 0.114)

_DEEP = ("I", "I;16", "I;16L", "I;16B", "I;16N")
_OVERSHOOT = 0.5  # resizing leaves floats a little outside their range


def pixels_of(image: Image.Image) -> NDArray[Any]:
    """(height, width, 1 or 3). What is transparent lies on white; 16 bits stay 16 bits."""
    if image.mode in _DEEP:
        values = np.asarray(image)[..., None]
        if not 0 <= values.min() <= values.max() <= 65535:
            raise InputError(
                f"Its values run from {values.min()} to {values.max()}, so black and white are "
                "unknown. Scale them to 0 to 65535."
            )
        return values.astype(np.uint16)
    if image.has_transparency_data:
        paper = Image.new("RGBA", image.size, "white")
        grey = image.mode in ("1", "L", "LA")
        image = Image.alpha_composite(paper, image.convert("RGBA")).convert("L" if grey else "RGB")
    elif image.mode not in ("L", "RGB", "F"):
        image = image.convert("L" if image.mode == "1" else "RGB")
    return np.atleast_3d(np.asarray(image))


def bytes_or_floats(pixels: NDArray[Any]) -> NDArray[Any]:
    """uint8 where white is 255, or float32 where white is 1."""
    if pixels.dtype == np.uint8:
        return pixels
    if pixels.dtype.kind == "u" and pixels.dtype.itemsize == 2:
        return pixels.astype(np.float32) / np.float32(65535)
    if pixels.dtype.kind not in "biuf":
        raise InputError(f"Pixels must be numbers, not {pixels.dtype}.")
    whole = pixels.dtype.kind in "iu"
    if pixels.size:
        check_range(float(pixels.min()), float(pixels.max()), whole)
    return pixels.astype(np.uint8 if whole else np.float32, copy=False)


def check_range(lowest: float, highest: float, whole: bool) -> None:
    if whole and not 0 <= lowest <= highest <= 255:
        raise InputError(
            f"Whole-number pixels must be from 0 to 255, or uint16, but these run from "
            f"{lowest:g} to {highest:g}. Scale them to floats from 0 to 1."
        )
    if not whole and not -_OVERSHOOT <= lowest <= highest <= 1 + _OVERSHOOT:
        raise InputError(
            f"Float pixels must be from 0 to 1, but these run from {lowest:g} to {highest:g}. "
            "Divide by the value of white, and normalise only afterwards."
        )
