"""Turn columns into the arrays that a network reads, by rules fitted on training rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from fitgap import limits
from fitgap.data.columns import Column, Rows
from fitgap.data.scaling import Scale, fit_scale
from fitgap.sheets.table import Table

Scalar = TypeVar("Scalar", bound=np.generic)

DAYS_A_YEAR = 365.2425

_MOST_FLAGS = 48
_MOST_EMBEDDED_LEVELS = 5000
_MOST_VALUE_FLAGS = 192


@dataclass(frozen=True)
class Inputs:
    """One row per example in each array."""

    amounts: NDArray[np.float32]  # numbers, standardised
    ranks: NDArray[np.float32]  # the same numbers, evened out
    flags: NDArray[np.uint8]  # 0 or 1: levels and missing numbers
    value_flags: NDArray[np.uint8]  # 0 or 1: a number has exactly one of its common values
    codes: NDArray[np.int32]  # rows of one embedding table, for columns with many levels

    def __len__(self) -> int:
        return len(self.amounts)

    def take(self, rows: Rows | slice) -> "Inputs":
        return Inputs(*(array[rows] for array in vars(self).values()))

    def joined(self, other: "Inputs") -> "Inputs":
        return Inputs(
            *map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True))
        )


@dataclass(frozen=True)
class Feature:
    """`scales` has an entry per number that the column yields: a date yields several.

    `gaps` is the share of training rows with no number, or with a level too rare to be listed.
    """

    column: Column
    scales: dict[str, Scale]
    flags_missing: bool
    gaps: float | None = None  # runs before format 3 lack it

    @property
    def usual_gaps(self) -> float:
        return float(self.flags_missing or self.embedded) if self.gaps is None else self.gaps

    @property
    def embedded(self) -> bool:
        return len(self.column.levels) > _MOST_FLAGS


Note = Callable[[Table, Feature, NDArray[np.float64] | None, Rows], None]


@dataclass(frozen=True)
class Encoder:
    features: tuple[Feature, ...]

    @property
    def vocabulary(self) -> int:
        """Rows in the embedding table. Each column has one more for its rare and new levels."""
        return sum(len(each.column.levels) + 1 for each in self.features if each.embedded)

    @property
    def kinds(self) -> dict[str, str]:
        return {each.column.name: each.column.kind for each in self.features}

    def encode(self, table: Table, rows: Rows, note: Note | None = None) -> Inputs:
        """`note` hears each feature's numbers and levels, as they are read."""
        blocks = sum(
            len(each.scales) * 24 + _MOST_FLAGS * bool(each.column.levels) for each in self.features
        )
        limits.check_memory(len(rows) * blocks, f"Encoding {table.name}")
        amounts, ranks, flags, value_flags, codes = [], [], [], [], []
        first_code = 0
        for feature in self.features:
            column, values = feature.column, None
            if feature.scales or feature.flags_missing:
                values = column.values(table)[rows]
                parts = _parts(column, values)
                for part, scale in feature.scales.items():
                    amounts.append(scale.amounts(parts[part]))
                    ranks.append(scale.ranks(parts[part]))
                    value_flags += [parts[part] == value for value in scale.common_values]
                if feature.flags_missing:
                    flags.append(np.isnan(values))
            level = column.codes(table)[rows]
            if note:
                note(table, feature, values, level)
            if feature.embedded:
                codes.append(first_code + 1 + level)
                first_code += len(column.levels) + 1
            else:
                flags += [level == code for code in range(len(column.levels))]

        def stacked(columns: Sequence[NDArray[np.generic]], dtype: type[Scalar]) -> NDArray[Scalar]:
            return np.array(columns, dtype).reshape(len(columns), len(rows)).T.copy()

        return Inputs(
            stacked(amounts, np.float32),
            stacked(ranks, np.float32),
            stacked(flags, np.uint8),
            stacked(value_flags, np.uint8),
            stacked(codes, np.int32),
        )


def fit_encoder(
    table: Table, rows: Rows, columns: Sequence[Column], time: Column | None
) -> Encoder:
    """Constant columns are left out. Of `time` only the calendar is kept: trends do not last."""
    features = []
    most_values = min(32, _MOST_VALUE_FLAGS // max(1, sum(c.kind == "number" for c in columns)) * 2)
    for column in [*columns, *([time] if time and time.kind == "date" else [])]:
        if column.kind == "category":
            if len(column.levels) > 1:
                features.append(_category(column, table, rows))
            continue
        values = column.values(table)[rows]
        scales = {
            part: scale
            for part, numbers in _parts(column, values).items()
            if not (column is time and part == "value")
            and (scale := fit_scale(numbers, most_values))
        }
        gaps = float(np.isnan(values).mean())
        if scales or 0 < gaps < 1:
            features.append(Feature(column, scales, 0 < gaps < 1, gaps))
    return Encoder(tuple(features))


def _category(column: Column, table: Table, rows: Rows) -> Feature:
    """Of many levels, the rare ones are not listed."""
    if len(column.levels) <= _MOST_FLAGS:
        return Feature(column, {}, False, 0.0)
    counts = np.bincount(column.codes(table)[rows])
    listed = min(max(int((counts > 2).sum()), 1), _MOST_EMBEDDED_LEVELS)
    gaps = float(counts[listed:].sum() / len(rows))
    return Feature(replace(column, levels=column.levels[:listed]), {}, False, gaps)


def _parts(column: Column, values: NDArray[np.float64]) -> dict[str, NDArray[np.float64]]:
    if column.kind == "number":
        return {"value": values}
    parts = {
        "value": values,
        "weekday": (np.floor(values) + 3) % 7,
        "hour": (values % 1 * 24).round(4),
    }
    angle = 2 * np.pi * values / DAYS_A_YEAR
    return parts | {"season_sine": np.sin(angle), "season_cosine": np.cos(angle)}
