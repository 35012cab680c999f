"""Decide from the training rows whether a column holds numbers, dates or categories."""

import re
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from fitgap.data.levels import count_levels, level_codes, level_hashes
from fitgap.sheets.table import Table

Rows = NDArray[np.intp]

_FEW_VALUES = 10
_WORD_REPEATS = 3
_CODE = re.compile(r"[A-Za-z]+[-. /]*\d[\w./-]*|\d+[A-Z]\w*")


@dataclass(frozen=True)
class Column:
    """`levels` lists a category's levels, or the repeated words (such as "<5") among numbers."""

    name: str
    kind: Literal["number", "date", "category"]
    levels: tuple[str, ...] = ()
    day_first: bool | None = None

    def codes(self, table: Table) -> Rows:
        """Each row's position in `levels`, or -1."""
        if not self.levels:
            return np.full(len(table), -1)
        return level_codes(table.text(table.find(self.name)), self.levels)

    def values(self, table: Table) -> NDArray[np.float64]:
        """Numbers, days since 1970, or hashes of levels. NaN is missing; a stray is refused."""
        name = table.find(self.name)
        if self.kind == "category":
            return level_hashes(table.text(name))
        values = table.numbers(name) if self.kind == "number" else table.dates(name, self.day_first)
        strays = np.flatnonzero(table.unread(name, values) & (self.codes(table) < 0))
        if len(strays):
            raise table.bad_cell(
                name,
                strays[0],
                f"is not a {self.kind}, unlike the rest of that column. Correct or empty the cell, "
                "or fit without the column (--drop).",
            )
        return values


def describe_column(table: Table, name: str, rows: Rows) -> Column:
    numbers = table.numbers(name)
    is_word = table.unread(name, numbers)[rows]
    if not is_word.any():
        if np.isnan(numbers[rows]).all():  # nothing but None, NA and the like: they are levels
            return as_category(table, name, rows)
        return Column(name, "number")
    words = rows[is_word]
    if table.looks_like_date(name)[words].mean() > 0.9 and len(words) > len(rows) / 100:
        return Column(name, "date", day_first=table.day_first(name))
    found = numbers[rows][~np.isnan(numbers[rows])]
    counts = count_levels(table.text(name).iloc[words])
    repeated = tuple(word for word, count in counts.items() if count >= _WORD_REPEATS)
    many_numbers = len(np.unique(found)) > _FEW_VALUES
    if many_numbers and len(repeated) == len(counts) <= 5:
        return Column(name, "number", repeated)
    are_codes = sum(bool(_CODE.fullmatch(word)) for word in counts) >= 3
    only_typos = len(words) <= max(1, len(found) / 20) and (many_numbers or not repeated)
    if only_typos and len(found) and not are_codes:
        return Column(name, "number", repeated)
    return as_category(table, name, rows)


def as_category(table: Table, name: str, rows: Rows) -> Column:
    return Column(name, "category", tuple(count_levels(table.text(name).iloc[rows])))
