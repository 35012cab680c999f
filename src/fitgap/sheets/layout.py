"""Find the table in a grid of cells: its header, its rows and its columns."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, repeat

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fitgap.errors import InputError
from fitgap.sheets.numbers import read_numbers
from fitgap.sheets.table import Table
from fitgap.sheets.text import as_text, name_key

TOP_ROWS = 200
_FOOTER_ROWS = 30
_TOTAL = re.compile(r"(?i)(grand |sub)?(totals?|totale|totaal|sum|summe|somme|suma|gesamt):?")


def header_position(rows: Sequence[Sequence[str]], expected: Collection[str]) -> int:
    """The first row that names the most of `expected`, or else the first that is full."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    # A header may leave one cell empty, above the row labels.
    usual = int(np.median([count for count in filled if count]))
    full = [
        i for i, n in enumerate(filled) if n >= usual or (n == usual - 1 > 1 and not rows[i][0])
    ]
    return max(full, key=lambda index: count_named([rows[index]], expected))


def count_named(rows: Iterable[Iterable[object]], expected: Collection[str]) -> int:
    """How many of `expected` stand in `rows`. Numbers do not count: data is full of them."""
    keys = {name_key(name) for name in expected if not re.fullmatch(r"[\d.]*", name)}
    return len(keys & {name_key(cell) for row in rows for cell in row}) if keys else 0


@dataclass(frozen=True)
class Layout:
    """`grids` gives blocks of text, from the header on. Their index is the file's row numbers."""

    grids: Callable[[], Iterator[pd.DataFrame]]
    name: str
    separator: str | None = None

    def table(self) -> Table:
        header, *bodies = self._parts()
        return self._named(header, pd.concat(bodies), _used(header, *bodies))

    def blocks(self) -> Iterator[Table]:
        """The first block decides which unnamed columns count."""
        parts = self._parts()
        header, used = next(parts), None
        for body in parts:
            used = used or _used(header, body)
            yield self._named(header, body, used)

    def _named(self, header: pd.DataFrame, body: pd.DataFrame, used: list[int]) -> Table:
        names = [cell or f"column {index}" for index, cell in enumerate(header.iloc[0][used], 1)]
        cells = body[used].set_axis(names, axis=1)
        return Table(self.name, cells, self.separator, is_text=True)

    def _parts(self) -> Iterator[pd.DataFrame]:
        """The header, then each block of the body. The end is held back, as it may be a footer."""
        parts = self._cleaned()
        yield next(parts)
        if (last := next(parts, None)) is None:
            raise InputError(f"{self.name} has a header but no rows. Export the table again.")
        for body in parts:
            if len(last) > _FOOTER_ROWS:
                yield last[:-_FOOTER_ROWS]
            last = pd.concat([last[-_FOOTER_ROWS:], body])
        last = _without_notes(last)
        yield last[:-1] if self._is_total(last) else last

    def _cleaned(self) -> Iterator[pd.DataFrame]:
        """Without blank rows, or repeats of the header."""
        header = None
        for raw in self.grids():
            grid = _rows_unlike(
                pd.DataFrame({column: as_text(raw[column]) for column in raw}), repeat("")
            )
            if header is None and len(grid):
                if _holds_data(header := grid.iloc[0]):
                    raise InputError(
                        f"{self.name} has no header: row {header.name} starts with "
                        f"{header.iloc[0]!r}. Add a first row that names the columns."
                    )
                yield grid[:1]
            if header is not None and len(body := _rows_unlike(grid, header)):
                yield body
        if header is None:
            raise InputError(f"{self.name} is empty. Export the table again.")

    def _is_total(self, end: pd.DataFrame) -> bool:
        """Whether the last row says that it is, and some column adds up to it."""
        if len(end) < 3 or not any(map(_TOTAL.fullmatch, end.iloc[-1])):
            return False
        above = (body[body.index < end.index[-1]] for body in islice(self._cleaned(), 1, None))
        total = _sums(end[-1:])
        return bool(((total != 0) & np.isclose(sum(map(_sums, above)), total, rtol=1e-3)).any())


def _used(header: pd.DataFrame, *bodies: pd.DataFrame) -> list[int]:
    return [
        c
        for c in range(header.shape[1])
        if any((part[c] != "").any() for part in (header, *bodies))
    ]


def _rows_unlike(grid: pd.DataFrame, cells: Iterable[str]) -> pd.DataFrame:
    alike = np.ones(len(grid), bool)
    for column, cell in zip(grid, cells, strict=False):
        alike &= (grid[column] == cell).to_numpy(bool)
        if not alike.any():
            return grid
    return grid[~alike]


def _sums(body: pd.DataFrame) -> NDArray[np.float64]:
    """Of each column, read with each decimal mark."""
    readings = (read_numbers(body[column]) for column in body)
    return np.array([np.nansum([each.point, each.comma], axis=1) for each in readings])


def _holds_data(row: pd.Series) -> bool:
    """Mostly numbers, and not in the rising order of wavelengths, years or positions."""
    numbers = read_numbers(as_text(row[row != ""])).point
    found = numbers[~np.isnan(numbers)]
    return (
        len(found) > len(numbers) / 2
        and bool((np.diff(found) <= 0).any())
        and (bool((np.diff(found) >= 0).any()))
    )


def _without_notes(body: pd.DataFrame) -> pd.DataFrame:
    """Notes stand apart below the table."""
    gaps = np.flatnonzero(np.diff(body.index) > 1) + 1
    if body.shape[1] > 2 and len(gaps) < len(body) / 2:
        for start in gaps[gaps >= len(body) - 10]:
            below = body.iloc[start:]
            cells = [cell for row in below.to_numpy() for cell in row if cell]
            if len(cells) == len(below) and all(re.search(r"\w\W? \w", cell) for cell in cells):
                return body.iloc[:start]
    return body
