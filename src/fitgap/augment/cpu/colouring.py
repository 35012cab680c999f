"""Everything after geometry, done in place while the image is still in cache."""

from typing import Any

import numpy as np

from fitgap.augment.chance import NORMAL, normal_rank
from fitgap.augment.compiling import compiled
from fitgap.augment.filters import Floats
from fitgap.pictures.pixels import LUMA

_ZERO, _ONE = np.float32(0), np.float32(1)


@compiled
def finish(image: Floats, drawn: Any, fill: Any, levels: Floats) -> None:
    """`image` is (channels, height, width); `levels` has Normalize's gains, then its offsets."""
    channels, high, wide = image.shape
    planes = image.reshape(channels, high * wide)
    colour = drawn.colour
    recolours = drawn.of_mean != 0 or colour[0, 0] != 1 or colour[0, 1] != 0 or colour[1, 0] != 0
    if drawn.noise:
        if recolours:
            _recolour(planes, drawn, levels, False)
        _add_noise(planes, drawn, levels)
    elif recolours:
        _recolour(planes, drawn, levels, True)
    else:
        for channel in range(channels):
            gain, offset = levels[0, channel], levels[1, channel]
            if gain != 1 or offset != 0:
                for i in range(high * wide):
                    planes[channel, i] = planes[channel, i] * gain + offset
    for hole in range(len(drawn.holes)):
        top, bottom = drawn.holes[hole, 0], drawn.holes[hole, 1]
        left, right = drawn.holes[hole, 2], drawn.holes[hole, 3]
        for channel in range(channels if bottom else 0):
            image[channel, top:bottom, left:right] = fill * levels[0, channel] + levels[1, channel]


@compiled
def _recolour(planes: Floats, drawn: Any, levels: Floats, normalise: bool) -> None:
    channels, count = planes.shape
    mean = 0.0
    for channel in range(channels if drawn.of_mean else 0):
        mean += _sum(planes[channel]) / count * (LUMA[channel] if channels == 3 else 1)
    lift, colour = np.float32(drawn.of_mean * mean), drawn.colour
    first = _row(colour, levels, 0, normalise)
    if channels == 1:
        for i in range(count):
            planes[0, i] = _mixed(first, planes[0, i], planes[0, i], planes[0, i], lift)
        return
    second, third = _row(colour, levels, 1, normalise), _row(colour, levels, 2, normalise)
    for i in range(count):
        red, green, blue = planes[0, i], planes[1, i], planes[2, i]
        planes[0, i] = _mixed(first, red, green, blue, lift)
        planes[1, i] = _mixed(second, red, green, blue, lift)
        planes[2, i] = _mixed(third, red, green, blue, lift)


@compiled
def _row(colour: Any, levels: Floats, channel: int, normalise: bool) -> tuple[Any, ...]:
    red, green, blue = colour[channel, 0], colour[channel, 1], colour[channel, 2]
    gain, offset = (levels[0, channel], levels[1, channel]) if normalise else (_ONE, _ZERO)
    return np.float32(red), np.float32(green), np.float32(blue), gain, offset


@compiled
def _mixed(row: tuple[Any, ...], red: Any, green: Any, blue: Any, lift: Any) -> Any:
    value = row[0] * red + row[1] * green + row[2] * blue + lift
    return min(max(value, _ZERO), _ONE) * row[3] + row[4]


@compiled
def _sum(values: Floats) -> float:
    total = 0.0
    for start in range(0, len(values), 4096):  # float32 holds a short sum exactly enough
        part = _ZERO
        for i in range(min(4096, len(values) - start)):
            part += values[np.uint64(start + i)]
        total += float(part)
    return total


@compiled
def _add_noise(planes: Floats, drawn: Any, levels: Floats) -> None:
    channels, count = planes.shape
    key, deviation = drawn.key, np.float32(drawn.noise)
    for channel in range(channels):
        gain, offset = levels[0, channel], levels[1, channel]
        for i in range(count):
            noise = NORMAL[np.uint32(normal_rank(key, channel * count + i))] * deviation
            planes[channel, i] = min(max(planes[channel, i] + noise, _ZERO), _ONE) * gain + offset
