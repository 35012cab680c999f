"""Images beside what augmentation makes of them."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fitgap import augment
from fitgap.augment.presets import of_families
from fitgap.pictures.sheet import Bytes


def side_by_side(
    pixels: NDArray[Any],
    size: int,
    families: Iterable[str],
    strength: float,
    seed: int,
    variants: int = 7,
) -> Bytes:
    """(images, 1 + variants, size, size, channels): each image as it is, then augmented."""
    transforms = [augment.Resize(size), *of_families(families, size, strength)]
    pipeline = augment.Pipeline(transforms, seed % 2**63, border="reflect")
    columns = [pipeline.eval()(pixels), *(pipeline(pixels) for _ in range(variants))]
    cells = np.stack(columns, 1).transpose(0, 1, 3, 4, 2)
    # 16-bit images often use little of their range, and would look black.
    white = cells.max(initial=1e-6) if pixels.dtype == np.uint16 else 1
    return np.asarray((cells / white * 255).clip(0, 255).round(), np.uint8)
