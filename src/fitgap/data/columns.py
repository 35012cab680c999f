"""Decide from the training rows whether a column holds numbers, dates or categories."""

import re
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from fitgap.data.levels import count_levels, level_codes, level_hashes
from fitgap.errors import InputError
from fitgap.sheets.dates import MONTH_YEAR, numbered_days
from fitgap.sheets.table import Table
from fitgap.sheets.text import name_key

Rows = NDArray[np.intp]

_FEW_VALUES = 10
_WORD_REPEATS = 3
_ENOUGH_TO_TELL = 10_000
_MEASURED = re.compile(r"-?\d[\d.,]* ?((?:°|[^\W\d_])[\w/°]{0,9})")
_DATE_NAME = re.compile(r"(?i:(.*[\W_])?(date|datum|fecha|dob|timestamp)|date[\W_].*)|.*[a-z]Date")
_CODE = re.compile(r"[A-Za-z]+[-. /]*\d[\w./-]*|\d+[A-Z]\w*")


@dataclass(frozen=True)
class Column:
    """`levels` lists a category's levels, or the repeated words (such as "<5") among numbers."""

    name: str
    kind: Literal["number", "date", "category"]
    levels: tuple[str, ...] = ()
    unit: str = ""
    day_first: bool | None = None
    zoned: bool = False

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
        values = (
            table.numbers(name, self.unit) if self.kind == "number" else self._dates(table, name)
        )
        strays = np.flatnonzero(table.unread(name, values) & (self.codes(table) < 0))
        if len(strays):
            raise table.bad_cell(
                name,
                strays[0],
                f"is not a {self.kind}, unlike the rest of that column. Correct or empty the cell, "
                "or fit without the column (--drop).",
            )
        return values

    def _dates(self, table: Table, name: str) -> NDArray[np.float64]:
        dates = table.dates(name, self.day_first)
        if table.has_zone(name) != self.zoned and not np.isnan(dates).all():
            has, had = ("no", "did") if self.zoned else ("a", "did not")
            raise InputError(
                f"The times in column {name!r} of {table.name} have {has} time zone, but those "
                f"in training {had}, so they cannot be compared. Write them as in training."
            )
        return dates


def describe_column(table: Table, name: str, rows: Rows) -> Column:
    numbers = table.numbers(name)
    unread = table.unread(name, numbers)
    words = rows[unread[rows]] if unread.any() else rows[:0]
    if _holds_dates(table, name, rows, words):
        return Column(name, "date", day_first=table.day_first(name), zoned=table.has_zone(name))
    is_number = ~np.isnan(numbers)[rows]
    if not len(words):  # with no numbers either, there is only None, NA and the like: levels
        return Column(name, "number") if is_number.any() else as_category(table, name, rows)
    found = numbers[rows[is_number]]
    counts = count_levels(table.text(name).iloc[words])
    units = {(match := _MEASURED.fullmatch(word)) and match[1] for word in counts}
    if len(counts) > _FEW_VALUES and len(units) == 1 and (unit := units.pop()):
        return Column(name, "number", unit=unit)
    repeated = tuple(word for word, count in counts.items() if count >= _WORD_REPEATS)
    if len(np.unique(found)) > _FEW_VALUES:
        are_codes = sum(bool(_CODE.fullmatch(word)) for word in counts) >= 3
        numeric = not are_codes and len(counts) <= max(5, len(found) / 20)
    else:
        numeric = not repeated and len(words) <= len(found) / 20
    return Column(name, "number", repeated) if numeric else as_category(table, name, rows)


def _holds_dates(table: Table, name: str, rows: Rows, words: Rows) -> bool:
    """Months written 01.2024 also read as numbers; so do serials, which only a name gives away."""
    if len(words) > len(rows) / 100:
        some = words[:: 1 + len(words) // _ENOUGH_TO_TELL]
        return bool(table.looks_like_date(name, some).mean() > 0.9)
    if _DATE_NAME.fullmatch(name) and not name_key(name).endswith("todate"):  # sales to date
        numbers = table.numbers(name)[rows]
        numbers = numbers[~np.isnan(numbers)]
        if len(numbers) and not np.isnan(numbered_days(numbers)).any():
            return True
    could_be_years = (np.abs(np.modf(table.numbers(name)[rows[:100]])[0] - 0.2) < 0.01).all()
    return bool(could_be_years and table.text(name).iloc[rows].str.fullmatch(MONTH_YEAR).all())


def as_category(table: Table, name: str, rows: Rows) -> Column:
    return Column(name, "category", tuple(count_levels(table.text(name).iloc[rows])))
