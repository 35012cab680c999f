"""What every reader returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from fitgap.curves.noise import Floats

Framework = Literal["pytorch", "keras", "lightning", "transformers", "ultralytics", "fastai"]

LONGEST_CLOCK = 1e15  # an epoch, a step or a time beyond this is damage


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
    """`framework` is given only if the format itself tells.

    `others` counts the runs that were left out, and `unread` has the cells and lines that were.
    """

    series: dict[str, Series] = field(default_factory=dict)
    framework: Framework | None = None
    others: int = 0
    unread: tuple[str, ...] = ()


def side_by_side(logs: Mapping[str, Log]) -> Log:
    """Logs that each span the same run, by what is to go before their names."""
    series = {
        prefix + name: replace(each, order=(each.order + 1) / (each.order[-1] + 1))
        for prefix, log in logs.items()
        for name, each in log.series.items()
    }
    return Log(series, unread=tuple(text for log in logs.values() for text in log.unread))
