"""Image augmentation with a draw per image, fused into one pass."""

from typing import TYPE_CHECKING

from fitgap.augment.presets import preset
from fitgap.augment.transforms import (
    ColorJitter,
    Cutout,
    Elastic,
    Grayscale,
    HorizontalFlip,
    Noise,
    Normalize,
    QuarterTurn,
    RandomCrop,
    RandomResizedCrop,
    Resize,
    Rotate,
    Shear,
    Shift,
    VerticalFlip,
    Zoom,
)
from fitgap.lazy import lazy_names

if TYPE_CHECKING:
    from fitgap.augment.mixing import CutMix, Mixup
    from fitgap.augment.pipeline import Pipeline

__all__ = [
    "ColorJitter",
    "CutMix",
    "Cutout",
    "Elastic",
    "Grayscale",
    "HorizontalFlip",
    "Mixup",
    "Noise",
    "Normalize",
    "Pipeline",
    "QuarterTurn",
    "RandomCrop",
    "RandomResizedCrop",
    "Resize",
    "Rotate",
    "Shear",
    "Shift",
    "VerticalFlip",
    "Zoom",
    "preset",
]

# Fitting a table uses this package too, and should not wait for Numba.
__getattr__ = lazy_names(__name__, CutMix="mixing", Mixup="mixing", Pipeline="pipeline")


def __dir__() -> list[str]:
    return __all__
