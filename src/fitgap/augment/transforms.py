"""The transforms. Each only describes itself; a `Pipeline` draws and applies them all at once.

A size is a number of pixels or (height, width). A span is (low, high), or a number that reaches
that far to either side of no change.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fitgap.augment.steps import Kind, Size, Span, Transform
from fitgap.errors import InputError


@dataclass(frozen=True)
class HorizontalFlip(Transform):
    p: float = 0.5

    def step(self) -> tuple[float, ...]:
        return (Kind.MIRROR,)


@dataclass(frozen=True)
class VerticalFlip(Transform):
    p: float = 0.5

    def step(self) -> tuple[float, ...]:
        return (Kind.UPEND,)


@dataclass(frozen=True)
class QuarterTurn(Transform):
    """0, 1, 2 or 3 quarter turns. The frame keeps its shape, so only a square loses nothing."""

    def step(self) -> tuple[float, ...]:
        return (Kind.TURN,)


@dataclass(frozen=True)
class Resize(Transform):
    """Stretch the whole image to `size`. It always applies."""

    size: Size

    def step(self) -> tuple[float, ...]:
        self.number("p", 1, 1)
        return Kind.RESIZE, *self.pixels("size")


@dataclass(frozen=True)
class RandomCrop(Transform):
    """A window anywhere in the image plus `padding` on each side. If skipped, the central one."""

    size: Size
    padding: Size = 0

    def step(self) -> tuple[float, ...]:
        return Kind.CROP, *self.pixels("size"), *self.pixels("padding", 0)


@dataclass(frozen=True)
class RandomResizedCrop(Transform):
    """A window with a `scale` of the area and a `ratio` of width to height, resized to `size`.

    If skipped, the largest central window that has the shape of `size`.
    """

    size: Size
    scale: tuple[float, float] = (0.08, 1.0)
    ratio: tuple[float, float] = (3 / 4, 4 / 3)

    def step(self) -> tuple[float, ...]:
        if not isinstance(self.scale, tuple | list):
            raise self._error("scale", "a pair (low, high) of shares of the area")
        spans = *self.span("scale", 1, 1e-4, 1), *self.span("ratio", 1, 1e-3, 1e3)
        return Kind.RESIZED_CROP, *self.pixels("size"), *spans


@dataclass(frozen=True)
class Zoom(Transform):
    """Magnify about the centre: 0.2 means by 0.8 to 1.2."""

    factor: Span

    def step(self) -> tuple[float, ...]:
        return Kind.ZOOM, *self.span("factor", 1, 0.01, 100)


@dataclass(frozen=True)
class Shift(Transform):
    """Move right by a share `x` of the width and down by `y` (by default as `x`) of the height.

    The move is rounded to whole pixels, so it blurs nothing.
    """

    x: Span
    y: Span | None = None

    def step(self) -> tuple[float, ...]:
        down = "x" if self.y is None else "y"
        return Kind.SHIFT, *self.span("x", 0, -1, 1), *self.span(down, 0, -1, 1)


@dataclass(frozen=True)
class Rotate(Transform):
    """About the centre; positive is anticlockwise."""

    degrees: Span

    def step(self) -> tuple[float, ...]:
        return Kind.ROTATE, *np.radians(self.span("degrees", 0, -360, 360))


@dataclass(frozen=True)
class Shear(Transform):
    """Lean the top to the right by `x` degrees, and lift the right side by `y`."""

    x: Span
    y: Span = 0.0

    def step(self) -> tuple[float, ...]:
        return Kind.SHEAR, *np.radians([*self.span("x", 0, -80, 80), *self.span("y", 0, -80, 80)])


@dataclass(frozen=True)
class Elastic(Transform):
    """As Simard et al. (2003): uniform noise, blurred by `sigma` output pixels, times `alpha`."""

    alpha: float = 34.0
    sigma: float = 4.0

    def step(self) -> tuple[float, ...]:
        return Kind.ELASTIC, self.number("alpha", 0), self.number("sigma", 0.5, 1e4)


@dataclass(frozen=True)
class ColorJitter(Transform):
    """The first three are factors: 0.2 means 0.8 to 1.2. `hue` is in turns of the colour wheel."""

    brightness: Span = 0.0
    contrast: Span = 0.0
    saturation: Span = 0.0
    hue: Span = 0.0

    def step(self) -> tuple[float, ...]:
        factors = (self.span(name, 1, 0) for name in ("brightness", "contrast", "saturation"))
        ends = (end for span in factors for end in span)
        return Kind.JITTER, *ends, *self.span("hue", 0, -0.5, 0.5)


@dataclass(frozen=True)
class Grayscale(Transform):
    """Each channel becomes the luminance."""

    p: float = 0.1

    def step(self) -> tuple[float, ...]:
        return (Kind.GREY,)


@dataclass(frozen=True)
class Noise(Transform):
    """Gaussian, per pixel and channel, where white is 1."""

    std: float

    def step(self) -> tuple[float, ...]:
        return Kind.NOISE, self.number("std", 0, 1)


@dataclass(frozen=True)
class Cutout(Transform):
    """Fill a box with this `share` of each side, centred anywhere. Masks keep their labels."""

    share: float = 0.25

    def step(self) -> tuple[float, ...]:
        return Kind.CUTOUT, self.number("share", 0, 1)


@dataclass(frozen=True)
class Normalize:
    """(value - mean) / std, where white is 1. Three means turn a grey image into three channels."""

    mean: float | Sequence[float]
    std: float | Sequence[float]

    def __post_init__(self) -> None:
        mean, std = (np.asarray(each, float).ravel() for each in (self.mean, self.std))
        usable = np.isfinite([*mean, *std]).all() and (std > 0).all()
        if not (usable and {len(mean), len(std)} <= {1, 3} and mean.max() <= 1):
            raise InputError(
                "Normalize takes one or three means of at most 1, since white is 1, and as many "
                f"positive deviations, not {self.mean!r} and {self.std!r}."
            )
