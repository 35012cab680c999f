"""A table whose columns can be read as text, numbers or dates."""

import difflib
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fitgap.errors import InputError
from fitgap.sheets import dates
from fitgap.sheets.numbers import Mark, Readings, read_numbers
from fitgap.sheets.text import as_text, means_missing, name_key
from fitgap.wording import listed

Answer = TypeVar("Answer")


class Table:
    """The index of `cells` holds each row's number as its owner sees it, for messages.

    With `stored`, which is how the file held them, the cells have been through `as_text`. If it is
    one of a file's `blocks`, the others help to settle what it leaves open.
    """

    blocks: "Blocks | None" = None

    def __init__(
        self,
        name: str,
        cells: pd.DataFrame,
        separator: str | None = None,
        stored: pd.DataFrame | None = None,
        skipped: Sequence[int] = (),
    ) -> None:
        if cells.columns.has_duplicates:
            repeated = cells.columns[cells.columns.duplicated()][0]
            raise InputError(f"{name} has two columns named {repeated!r}. Rename one of them.")
        self.name = name
        self.cells = cells
        self.separator = separator
        self.skipped = skipped  # rows of the file that were taken for units, totals or notes
        self.columns: list[str] = cells.columns.tolist()
        self._stored = cells if stored is None else stored
        self._series = {str(column): series for column, series in cells.items()}
        self._texts = {} if stored is None else self._series
        self._orders: dict[str, bool | None] = {}
        self._marks: dict[str, Mark | None] = {}
        self._numbers: dict[tuple[str, str], NDArray[np.float64]] = {}

    def __len__(self) -> int:
        return len(self.cells)

    def has(self, name: str) -> bool:
        return name_key(name) in self._by_key

    def find(self, name: object) -> str:
        """The column that `name` means, whatever its letter case and spacing."""
        if str(name) in self._series:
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
                self._texts[column] = as_text(self._series[column])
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
            unread[unread] = ~means_missing(as_text(self._series[column][unread])).to_numpy(bool)
        return unread

    def looks_like_date(self, column: str, rows: NDArray[np.intp]) -> NDArray[np.bool_]:
        if self._kind(column) == "M":
            return self._series[column].iloc[rows].notna().to_numpy()
        return dates.looks_like_date(self.text(column).iloc[rows]).to_numpy(bool)

    def has_zone(self, column: str) -> bool:
        if self._kind(column) == "M":
            return any(getattr(cell, "tzinfo", None) for cell in self._series[column].dropna()[:1])
        return bool(self.text(column).str.contains(dates.ZONE).any())

    def day_first(self, column: str) -> bool | None:
        """The order of day and month that this column shows, or else any other does."""
        columns = [column, *filter(self._is_text, self.columns)]
        orders = map(self._order, columns)
        return next((order for order in orders if order is not None), None)

    def dates(self, column: str, day_first: bool | None = None) -> NDArray[np.float64]:
        """Days since 1970. `day_first` decides only where the table itself does not."""
        if self._kind(column) == "M":
            return dates.as_days(self._series[column])
        text = self.text(column)
        year_last = np.flatnonzero(dates.has_year_last(text))
        if len(year_last):
            day_first = day_first if (shown := self.day_first(column)) is None else shown
            doubt = "could be day/month or month/day" if day_first is None else ""
            if dates.may_end_in_day(text.iloc[year_last]):
                doubt = "could start or end with its year"
            if doubt:
                raise self.bad_cell(
                    column,
                    year_last[0],
                    f"{doubt}, and no date in the table settles it. "
                    "Write dates year first, as in 2024-01-31.",
                )
        days = dates.read_dates(text, bool(day_first))
        if (unread := self.unread(column, days)).any():
            days[unread] = dates.numbered_days(self.numbers(column)[unread])
        return days

    @cached_property
    def _by_key(self) -> dict[str, list[str]]:
        names: dict[str, list[str]] = {}
        for column in self.columns:
            names.setdefault(name_key(column), []).append(column)
        return names

    def _elsewhere(
        self, question: Callable[[pd.Series], Answer | None], column: str
    ) -> Answer | None:
        """What the file's other blocks say."""
        return self.blocks.answers(question).get(column) if self.blocks else None

    def _order(self, column: str) -> bool | None:
        if column not in self._orders:
            self._orders[column] = dates.shows_day_first(self.text(column))
        shown = self._orders[column]
        return self._elsewhere(dates.shows_day_first, column) if shown is None else shown

    def _mark(self, column: str) -> Mark | None:
        if column not in self._marks:
            self._marks[column] = _mark_of(self.text(column))
        return self._marks[column] or self._elsewhere(_mark_of, column)

    def _kind(self, column: str) -> str:
        """NumPy's letter for the type, which Arrow and nullable columns also give."""
        return self._series[column].dtype.kind

    def _is_text(self, column: str) -> bool:
        return self._kind(column) not in "iufmM"

    def _read_numbers(self, column: str, unit: str) -> NDArray[np.float64]:
        cells = self._series[column]
        if self._kind(column) == "M":
            return np.full(len(self), np.nan)
        if not self._is_text(column):
            cells = cells.dt.total_seconds() if self._kind(column) == "m" else cells
            return cells.to_numpy(np.float64, na_value=np.nan)
        text = self.text(column)
        readings = read_numbers(text.str.removesuffix(unit).str.strip() if unit else text)
        self._marks[column] = readings.mark
        return readings.with_mark(
            self._settle(column, readings) if len(readings.disputed) else None
        )

    def _settle(self, column: str, readings: Readings) -> Mark:
        """Decide a column with cells such as 1.234, which each mark reads differently."""
        row = readings.disputed[0]
        if not isinstance(self._stored[column].iloc[row], str):
            return "."
        if mark := self._mark(column):
            return mark
        has_point = "." in self.text(column).iloc[row]
        if has_point and self.separator == ",":
            return "."
        if self._only_mark:
            return self._only_mark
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
    def _only_mark(self) -> Mark | None:
        marks = {self._mark(column) for column in self.columns if self._is_text(column)}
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
