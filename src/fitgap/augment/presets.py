"""Families of transforms, and the families that each kind of image keeps its label under."""

import math
from collections.abc import Iterable
from typing import Literal

from fitgap.augment import transforms as t
from fitgap.augment.steps import Size, Transform
from fitgap.errors import InputError, check_choice

Preset = Literal["photos", "digits", "overhead"]

FAMILIES = ("crop", "mirror", "turn", "rotate", "elastic", "recolour")
PRESETS: dict[str, tuple[str, ...]] = {
    "photos": ("crop", "mirror", "rotate", "recolour"),
    "digits": ("crop", "rotate", "elastic"),
    "overhead": ("crop", "mirror", "turn"),
}


def preset(name: Preset, size: Size, strength: float = 1.0) -> list[Transform]:
    """The transforms for a kind of image, beginning with a central crop that is resized to `size`.

    `strength` scales every amount; flips and quarter turns are on unless it is 0.
    """
    check_choice("preset", name, tuple(PRESETS))
    frame = t.RandomResizedCrop(size, p=0)
    return [frame, *of_families(PRESETS[name], int(min(frame.pixels("size"))), strength)]


def of_families(families: Iterable[str], size: int, strength: float) -> list[Transform]:
    if not 0 <= strength <= 3:
        raise InputError(f"The strength must be from 0 to 3, not {strength!r}.")
    zoom, sigma, s = math.exp(0.15 * strength), max(1, size / 7), strength
    members: dict[str, list[Transform]] = {
        "crop": [t.Zoom((1 / zoom, zoom)), t.Shift(0.08 * s)],
        "mirror": [t.HorizontalFlip()],
        "turn": [t.VerticalFlip(), t.QuarterTurn()],
        "rotate": [t.Rotate(10 * s), t.Shear(8 * s)],
        "elastic": [t.Elastic(alpha=1.5 * s * sigma**2, sigma=sigma)],
        "recolour": [t.ColorJitter(0.2 * s, 0.2 * s, 0.2 * s, 0.02 * s)],
    }
    return [each for family in families for each in members[family]] if strength else []
