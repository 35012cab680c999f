"""Draw every transform for every image, and compose them. No pixel is touched here."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fitgap.augment.chance import mix, uniform
from fitgap.augment.compiling import compiled, kernel
from fitgap.augment.steps import Kind
from fitgap.pictures.pixels import LUMA

MOST_HOLES = 8

DRAW = np.dtype(
    [
        # From (x, y, 1) in the output to (x, y) in the source; a pixel's centre is at +0.5.
        ("geometry", np.float64, (2, 3)),
        ("shrunk", np.int64, (2,)),  # (height, width) to anti-alias to first, or zeros
        ("alpha", np.float64),
        ("sigma", np.float64),
        ("colour", np.float64, (3, 3)),
        ("of_mean", np.float64),  # times the mean luminance, is added to every channel
        ("noise", np.float64),
        ("holes", np.int64, (MOST_HOLES, 4)),  # top, bottom, left, right
        ("key", np.int64),  # for what is drawn per pixel
    ]
)

Draws = NDArray[np.void]
Steps = NDArray[np.float64]
Affine = tuple[float, float, float, float, float, float]

_MOST_UNFILTERED = 2 + 1e-9
_TO_YIQ = np.array([LUMA, (0.5959, -0.2746, -0.3213), (0.2115, -0.5227, 0.3112)])
_TO_GREY = np.array([LUMA] * 3)
_QUARTER_HUE = np.linalg.inv(_TO_YIQ) @ np.array([[0, 0, 0], [0, 0, 1], [0, -1, 0]]) @ _TO_YIQ


@kernel
def draw(steps: Steps, keys: NDArray[np.int64], height: int, width: int) -> Draws:
    """A row per key, for source images of this size."""
    draws = np.zeros(len(keys), DRAW)
    for image, key in enumerate(keys):
        _draw_geometry(steps, key, height, width, draws[image])
        _draw_colour(steps, key, draws[image])
        draws[image].key = mix(key, -2) & 0xFFFFFFFF
    return draws


@compiled
def _draw_geometry(steps: Steps, image_key: int, height: int, width: int, drawn: Any) -> None:
    a, b, c, d, e, f = 1.0, 0.0, 0.0, 0.0, 1.0, 0.0
    high, wide = float(height), float(width)
    for index, step in enumerate(steps):
        key = mix(image_key, index)
        on = uniform(key, 0) < step[1]
        if int(step[0]) <= Kind.RESIZE:
            g, h, i, j, k, m = _window(step, key, on, high, wide)
            high, wide = step[2], step[3]
        elif on and int(step[0]) < Kind.ELASTIC:
            g, h, i, j, k, m = _move(step, key, high, wide)
        else:
            if on and int(step[0]) == Kind.ELASTIC:
                drawn.alpha, drawn.sigma = step[2], step[3]
            continue
        a, b, c = a * g + b * j, a * h + b * k, a * i + b * m + c
        d, e, f = d * g + e * j, d * h + e * k, d * i + e * m + f
    for index, value in enumerate((a, b, c, d, e, f)):
        drawn.geometry[index // 3, index % 3] = value

    across, down = math.sqrt(a * a + b * b), math.sqrt(d * d + e * e)
    if max(across, down) > _MOST_UNFILTERED:
        drawn.shrunk[0] = max(1, round(height / max(down, 1.0)))
        drawn.shrunk[1] = max(1, round(width / max(across, 1.0)))
    _draw_holes(steps, image_key, high, wide, drawn)


@compiled
def _draw_holes(steps: Steps, image_key: int, high: float, wide: float, drawn: Any) -> None:
    holes = 0
    for index, step in enumerate(steps):
        key = mix(image_key, index)
        if int(step[0]) == Kind.CUTOUT and uniform(key, 0) < step[1]:
            for axis, side in enumerate((high, wide)):
                length = round(step[2] * side)
                start = int(uniform(key, 1 + axis) * side) - length // 2
                drawn.holes[holes, 2 * axis] = max(0, start)
                drawn.holes[holes, 2 * axis + 1] = min(side, start + length)
            holes += 1


@compiled
def _window(step: Steps, key: int, on: bool, high: float, wide: float) -> Affine:
    """From a new frame into the old one, which is `high` by `wide`."""
    new_high, new_wide = step[2], step[3]
    if int(step[0]) == Kind.RESIZE:
        return wide / new_wide, 0.0, 0.0, 0.0, high / new_high, 0.0
    if int(step[0]) == Kind.CROP:
        top = _crop_start(high - new_high, step[4], uniform(key, 1) if on else -1.0)
        left = _crop_start(wide - new_wide, step[5], uniform(key, 2) if on else -1.0)
        return 1.0, 0.0, left, 0.0, 1.0, top
    area, ratio, down, across = high * wide, new_wide / new_high, 0.5, 0.5
    if on:
        down, across = uniform(key, 1), uniform(key, 2)
        for attempt in range(10):
            area = high * wide * uniform(key, 3 + 2 * attempt, step[4], step[5])
            ratio = step[6] * (step[7] / step[6]) ** uniform(key, 4 + 2 * attempt)
            if area <= min(wide * wide / ratio, high * high * ratio):
                break
    tall = min(math.sqrt(area / ratio), high, wide / ratio)  # a window too large is cut to fit
    left, top = (wide - tall * ratio) * across, (high - tall) * down
    return tall * ratio / new_wide, 0.0, left, 0.0, tall / new_high, top


@compiled
def _crop_start(spare: float, padding: float, chance: float) -> float:
    """Central if `chance` is negative. An image smaller than the window moves about inside it."""
    if chance < 0:
        return np.floor(spare / 2)  # type: ignore[no-any-return]
    low, high = min(-padding, spare + padding), max(-padding, spare + padding)
    return low + math.floor(chance * (high - low + 1))


@compiled
def _move(step: Steps, key: int, high: float, wide: float) -> Affine:
    """The inverse of the move, since sampling goes from the output back to the source."""
    kind, first, second = int(step[0]), uniform(key, 1, step[2], step[3]), 0.0
    a, b, d, e, right, down = 1.0, 0.0, 0.0, 1.0, 0.0, 0.0
    if kind == Kind.MIRROR:
        a = -1.0
    elif kind == Kind.UPEND:
        e = -1.0
    elif kind == Kind.TURN:
        a, d = ((1.0, 0.0), (0.0, 1.0), (-1.0, 0.0), (0.0, -1.0))[mix(key, 1) & 3]
        b, e = -d, a
    elif kind == Kind.ZOOM:
        a = e = 1 / first
    elif kind == Kind.ROTATE:
        a, d = math.cos(first), math.sin(first)
        b, e = -d, a
    else:
        second = uniform(key, 2, step[4], step[5])
    if kind == Kind.SHIFT:
        right, down = round(first * wide), round(second * high)
    elif kind == Kind.SHEAR:
        b, d = math.tan(first), math.tan(second)
        a += b * d
    x, y = wide / 2, high / 2
    return a, b, x - a * x - b * y - right, d, e, y - d * x - e * y - down


@compiled
def _draw_colour(steps: Steps, image_key: int, drawn: Any) -> None:
    """Every change keeps grey grey, so they commute: a gain on grey, and a turn of the chroma."""
    brightness, contrast, saturation, hue = 1.0, 1.0, 1.0, 0.0
    for index, step in enumerate(steps):
        key = mix(image_key, index)
        if uniform(key, 0) >= step[1]:
            continue
        if int(step[0]) == Kind.JITTER:
            brightness *= uniform(key, 1, step[2], step[3])
            contrast *= uniform(key, 2, step[4], step[5])
            saturation *= uniform(key, 3, step[6], step[7])
            hue += 2 * math.pi * uniform(key, 4, step[8], step[9])
        elif int(step[0]) == Kind.GREY:
            saturation = 0.0
        elif int(step[0]) == Kind.NOISE:
            drawn.noise = math.hypot(drawn.noise, step[2])
    kept, turned = saturation * math.cos(hue), saturation * math.sin(hue)
    for row in range(3):
        for column in range(3):
            unchanged, grey = row == column, _TO_GREY[row, column]
            mixed = kept * unchanged + (1 - kept) * grey + turned * _QUARTER_HUE[row, column]
            drawn.colour[row, column] = brightness * contrast * mixed
    drawn.of_mean = brightness * (1 - contrast)
