"""Find the table in a grid of cells: its header, its rows and its columns."""

import re
from collections.abc import Collection, Iterable, Sequence

import numpy as np
import pandas as pd

from fitgap.errors import InputError
from fitgap.sheets.numbers import read_numbers
from fitgap.sheets.table import Table
from fitgap.sheets.text import as_text, name_key

TOP_ROWS = 200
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


def table_in(
    grid: pd.DataFrame, name: str, expected: Collection[str], separator: str | None = None
) -> Table:
    """`grid` holds text, and its index is the row numbers of the file."""
    grid = pd.DataFrame({column: as_text(grid[column]) for column in grid})
    filled = (grid != "").sum(axis=1)
    grid = grid[filled > 0]
    if grid.empty:
        raise InputError(f"{name} is empty. Export the table again.")
    position = header_position(grid[:TOP_ROWS].to_numpy().tolist(), expected)
    header, body = grid.iloc[position], grid.iloc[position + 1 :]
    if _holds_data(header):
        raise InputError(
            f"{name} has no header: row {header.name} starts with {header.iloc[0]!r}. "
            "Add a first row that names the columns."
        )
    body = _without_footer(body[(body != header).any(axis=1)])
    if body.empty:
        raise InputError(f"{name} has a header but no rows. Export the table again.")
    used = (header != "") | (body != "").any()
    names = [cell or f"column {index}" for index, cell in enumerate(header[used], 1)]
    return Table(name, body.loc[:, used].set_axis(names, axis=1), separator)


def _holds_data(row: pd.Series) -> bool:
    """Mostly numbers, and not in the rising order of wavelengths, years or positions."""
    numbers = read_numbers(as_text(row[row != ""])).point
    found = numbers[~np.isnan(numbers)]
    return (
        len(found) > len(numbers) / 2
        and bool((np.diff(found) <= 0).any())
        and (bool((np.diff(found) >= 0).any()))
    )


def _without_footer(body: pd.DataFrame) -> pd.DataFrame:
    """Drop notes that stand apart below the table, then a row of totals."""
    gaps = np.flatnonzero(np.diff(body.index) > 1) + 1
    if body.shape[1] > 2 and len(gaps) < len(body) / 2:
        for start in gaps[gaps >= len(body) - 10]:
            below = body.iloc[start:]
            cells = [cell for row in below.to_numpy() for cell in row if cell]
            if len(cells) == len(below) and all(re.search(r"\w\W? \w", cell) for cell in cells):
                body = body.iloc[:start]
                break
    if len(body) > 2 and any(map(_TOTAL.fullmatch, body.iloc[-1])) and _sums_last(body):
        return body.iloc[:-1]
    return body


def _sums_last(body: pd.DataFrame) -> bool:
    readings = (read_numbers(body[column]) for column in body)
    return any(
        values[-1] != 0 and np.isclose(np.nansum(values[:-1]), values[-1], rtol=1e-3)
        for reading in readings
        for values in (reading.point, reading.comma)
    )
