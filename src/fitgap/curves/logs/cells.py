"""Rows of named cells, gathered into columns and read as numbers."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fitgap.curves.logs.names import SIDES, read_name
from fitgap.curves.logs.series import Series

Record = Mapping[str, Any]

_NAMES_A_SERIES = {"tag", "key", "metric", "name", "variable"}
_WRAPPED = re.compile(
    r"(?:tensor|np\.float\d+)\(([^,)]{1,40}).*|\[([^,]{1,40})\]|(.{1,40}?)(?:%|(?:±|\+/-).*)"
)


@dataclass(frozen=True, slots=True)
class Column:
    """The rows that have this name, and what each holds."""

    rows: list[int] = field(default_factory=list)
    cells: list[Any] = field(default_factory=list)

    def numbers(self) -> Series:
        """Without the cells that are none."""
        try:
            return Series(np.fromiter(map(float, self.cells), float), np.array(self.rows, float))
        except (TypeError, ValueError, OverflowError, RuntimeError):
            read = [number(cell) for cell in self.cells]
            known = np.array([value is not None for value in read])
            return Series(np.array(read, float), np.array(self.rows, float)).take(known)


def gathered(records: Iterable[Record]) -> dict[str, Column]:
    columns: dict[str, Column] = defaultdict(Column)
    for row, record in enumerate(records):
        for key, cell in record.items():
            column = columns[key]
            column.rows.append(row)
            column.cells.append(cell)
    return dict(columns)


def number(cell: Any) -> float | None:
    if isinstance(cell, str) and not cell:
        return None
    try:
        return float(cell)
    except (TypeError, ValueError, OverflowError, RuntimeError):
        match = _WRAPPED.fullmatch(cell.strip()) if isinstance(cell, str) else None
        return number(match[match.lastindex or 0]) if match else None


def widened(columns: Mapping[str, Column]) -> dict[str, Column]:
    """A long table names the series, or its side, in a cell. Each gets a column of its own."""
    value = next((key for key in columns if key.lower() == "value"), None)
    sides: dict[int, str] = {}
    tags: dict[int, str] = {}
    tagging = set()
    for key, column in columns.items():
        if number(column.cells[0]) is not None:
            continue
        for row, cell in zip(column.rows, column.cells, strict=True):
            if isinstance(cell, str) and cell.strip().lower() in SIDES:
                sides[row] = cell.strip()
            elif isinstance(cell, str) and value and key.lower() in _NAMES_A_SERIES:
                tags[row] = cell
                tagging.add(key)
    if not (sides or tags):
        return dict(columns)

    def named(key: str, row: int) -> str:
        key = tags.get(row, key) if key == value else key
        return f"{sides[row]} {key}" if row in sides and read_name(key).measure else key

    records: dict[int, dict[str, Any]] = defaultdict(dict)
    for key in (key for key in columns if key not in tagging):
        for row, cell in zip(columns[key].rows, columns[key].cells, strict=True):
            records[row][named(key, row)] = cell
    return gathered(records[row] for row in sorted(records))
