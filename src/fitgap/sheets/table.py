"""A table whose columns can be read as text, numbers or dates."""

import difflib
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import (
    is_bool_dtype,
    is_datetime64_any_dtype,
    is_numeric_dtype,
    is_timedelta64_dtype,
)

from fitgap.errors import InputError
from fitgap.sheets import dates
from fitgap.sheets.numbers import Mark, Readings, read_numbers
from fitgap.sheets.text import as_text, means_missing, name_key
from fitgap.wording import listed

Answer = TypeVar("Answer")


class Table:
    """The index of `cells` holds each row's number as its owner sees it, for messages.

    If `is_text`, the cells have been through `as_text`. If it is one of a file's `blocks`, the
    others help to settle what it leaves open.
    """

    blocks: "Blocks | None" = None

    def __init__(
        self, name: str, cells: pd.DataFrame, separator: str | None = None, is_text: bool = False
    ) -> None:
        repeated = cells.columns[cells.columns.duplicated()]
        if len(repeated):
            raise InputError(f"{name} has two columns named {repeated[0]!r}. Rename one of them.")
        self.name = name
        self.cells = cells
        self.separator = separator
        self.columns: list[str] = list(cells.columns)
        self._texts = {column: cells[column] for column in self.columns if is_text}
        self._numbers: dict[tuple[str, str], NDArray[np.float64]] = {}

    def __len__(self) -> int:
        return len(self.cells)

    def has(self, name: str) -> bool:
        return name_key(name) in self._by_key

    def find(self, name: object) -> str:
        """The column that `name` means, whatever its letter case and spacing."""
        if str(name) in self.cells.columns:
            return str(name)
        matches = self._by_key.get(name_key(name), [])
        if len(matches) == 1:
            return matches[0]
        close = matches or [
            self._by_key[key][0]
            for key in difflib.get_close_matches(name_key(name), self._by_key, 1)
        ]
        hint = (
            f"Did you mean {' or '.join(map(repr, close))}?"
            if close
            else f"Its columns are {listed([repr(column) for column in self.columns])}."
        )
        raise InputError(f"No column {name!r} in {self.name}. {hint}")

    def where(self, rows: Sequence[int] | NDArray[np.intp]) -> str:
        numbers = self.cells.index[np.asarray(rows)].tolist()
        return f"{self.name}, row{'s' if len(numbers) > 1 else ''} {listed(numbers)}"

    def bad_cell(self, column: str, row: int, problem: str) -> InputError:
        value = self.text(column).iloc[row][:60]
        return InputError(f"{self.where([row])}, column {column!r}: {value!r} {problem}")

    def text(self, column: str) -> pd.Series:
        if column not in self._texts:
            try:
                self._texts[column] = as_text(self.cells[column])
            except UnicodeError:
                raise InputError(
                    f"Column {column!r} of {self.name} holds bytes that are not text. Remove it."
                ) from None
        return self._texts[column]

    def numbers(self, column: str, unit: str = "") -> NDArray[np.float64]:
        """NaN marks a cell that is missing or is no number. A cell may end in `unit`."""
        if (column, unit) not in self._numbers:
            self._numbers[column, unit] = self._read_numbers(column, unit)
        return self._numbers[column, unit]

    def unread(self, column: str, values: NDArray[np.float64]) -> NDArray[np.bool_]:
        """Which cells hold something although `values`, a reading of the column, has NaN."""
        unread = np.isnan(values)
        if unread.any():
            unread[unread] = ~means_missing(as_text(self.cells[column][unread])).to_numpy(bool)
        return unread

    def looks_like_date(self, column: str, rows: NDArray[np.intp]) -> NDArray[np.bool_]:
        if is_datetime64_any_dtype(self.cells[column]):
            return self.cells[column].iloc[rows].notna().to_numpy()
        return dates.looks_like_date(self.text(column).iloc[rows]).to_numpy(bool)

    def has_zone(self, column: str) -> bool:
        cells = self.cells[column]
        if is_datetime64_any_dtype(cells):
            return cells.dt.tz is not None
        return bool(self.text(column).str.contains(dates.ZONE).any())

    def day_first(self, column: str) -> bool | None:
        """The order of day and month that this column shows, or else any other does."""
        columns = [column, *filter(self._is_text, self.columns)]
        orders = (self._shown(dates.shows_day_first, name) for name in columns)
        return next((order for order in orders if order is not None), None)

    def dates(self, column: str, day_first: bool | None = None) -> NDArray[np.float64]:
        """Days since 1970. `day_first` decides only where the table itself does not."""
        if is_datetime64_any_dtype(self.cells[column]):
            return dates.as_days(self.cells[column])
        text = self.text(column)
        year_last = np.flatnonzero(dates.has_year_last(text))
        if len(year_last) and (shown := self.day_first(column)) is not None:
            day_first = shown
        if len(year_last) and day_first is None:
            raise self.bad_cell(
                column,
                year_last[0],
                "could be day/month or month/day, and no date in the table settles it. "
                "Write dates year first, as in 2024-01-31.",
            )
        return dates.read_dates(text, bool(day_first))

    @cached_property
    def _by_key(self) -> dict[str, list[str]]:
        names: dict[str, list[str]] = {}
        for column in self.columns:
            names.setdefault(name_key(column), []).append(column)
        return names

    def _shown(self, question: Callable[[pd.Series], Answer | None], column: str) -> Answer | None:
        answer = question(self.text(column))
        return (
            self.blocks.answers(question).get(column) if answer is None and self.blocks else answer
        )

    def _is_text(self, column: str) -> bool:
        return not is_numeric_dtype(self.cells[column]) or is_bool_dtype(self.cells[column])

    def _read_numbers(self, column: str, unit: str) -> NDArray[np.float64]:
        if is_timedelta64_dtype(self.cells[column]):
            return np.asarray(self.cells[column].dt.total_seconds(), np.float64)
        if not self._is_text(column):
            return self.cells[column].to_numpy(np.float64, na_value=np.nan)
        text = self.text(column)
        readings = read_numbers(text.str.removesuffix(unit).str.strip() if unit else text)
        mark = readings.mark
        if mark is None and len(readings.disputed):
            mark = self._settle(column, readings)
        return readings.comma if mark == "," else readings.point

    def _settle(self, column: str, readings: Readings) -> Mark:
        """Decide a column in which every mark, as in 1.234, has three digits after it."""
        if mark := self._shown(_mark_of, column):
            return mark
        row = readings.disputed[0]
        has_point = "." in self.text(column).iloc[row]
        if has_point and self.separator == ",":
            return "."
        if self._mark_elsewhere:
            return self._mark_elsewhere
        if self.separator == "," or (has_point and self.separator != ";"):
            return "."
        if self.separator == ";" and not has_point:
            return ","
        raise self.bad_cell(
            column,
            row,
            f"could be {readings.point[row]:g} or {readings.comma[row]:g}, and no number in the "
            "table settles it. Save the table without thousands separators, as a comma-separated "
            "file or as xlsx.",
        )

    @cached_property
    def _mark_elsewhere(self) -> Mark | None:
        marks = {self._shown(_mark_of, c) for c in filter(self._is_text, self.columns)}
        marks.discard(None)
        return marks.pop() if len(marks) == 1 else None


class Blocks:
    """A file as tables of a few rows each. It can be read again from the start."""

    def __init__(self, read: Callable[[], Iterator[Table]]) -> None:
        self._read = read
        self._answers: dict[object, dict[str, Any]] = {}

    def __iter__(self) -> Iterator[Table]:
        for table in self._read():
            table.blocks = self
            yield table

    def answers(self, question: Callable[[pd.Series], Answer | None]) -> dict[str, Answer]:
        """For each column of text, from the first block that has one."""
        if question not in self._answers:
            found = self._answers[question] = {}
            for table in self._read():
                for column in filter(table._is_text, set(table.columns) - set(found)):
                    if (answer := question(table.text(column))) is not None:
                        found[column] = answer
        return self._answers[question]


def _mark_of(text: pd.Series) -> Mark | None:
    return read_numbers(text).mark
