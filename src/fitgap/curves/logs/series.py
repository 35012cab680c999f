"""What every reader returns."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Framework = Literal["pytorch", "keras", "lightning", "transformers", "ultralytics", "fastai"]


@dataclass(frozen=True)
class Series:
    """One logged quantity. `order` rises through the log: a row number, or a time."""

    values: Floats
    order: Floats
    epoch: Floats | None = None
    step: Floats | None = None

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: NDArray[np.intp] | NDArray[np.bool_] | slice) -> "Series":
        epoch, step = (None if axis is None else axis[rows] for axis in (self.epoch, self.step))
        return Series(self.values[rows], self.order[rows], epoch, step)


@dataclass(frozen=True)
class Log:
    """`framework` is given only if the format itself tells. `others` counts runs left out."""

    series: dict[str, Series] = field(default_factory=dict)
    framework: Framework | None = None
    others: int = 0
