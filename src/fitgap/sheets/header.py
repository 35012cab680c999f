"""Find a table's header among the first rows of a grid, and the row of units below it."""

import re
from collections.abc import Collection, Iterable, Sequence

import numpy as np
import pandas as pd

from fitgap.sheets.numbers import mostly_figures, read_numbers, starts_with_figure
from fitgap.sheets.text import MISSING, name_key

TOP_ROWS = 200

_RULE = re.compile(r"[-=:+\u2013\u2014]*")
_BRACKETED = re.compile(r"[(\[].*[)\]]")
_UNIT = re.compile(r"[(\[]?(?:1/|[^\d<>(\[-])(?:\D|(?<=[a-zA-Z^-])\d){0,24}")


def header_position(rows: Sequence[Sequence[str]], expected: Collection[str]) -> int:
    """The first row that names the most of `expected`, or else the first that is full."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    usual = int(np.median([count for count in filled if count]))

    def is_full(index: int) -> bool:
        if filled[index] != usual - 1 or not filled[index]:
            return filled[index] >= usual
        # A header may have no cell, or an empty one, above the row labels.
        row, below = rows[index], rows[index + 1 : index + 2]
        is_over_figures = _has_figures(*below) and not _has_figures(row)
        return is_over_figures or (usual > 2 and not row[0])

    full = list(filter(is_full, range(len(rows))))
    # Lines that start with # are comments, unless only they could name the columns.
    plain = [index for index in full if not rows[index][0].startswith("#")]
    if plain and not _has_figures(rows[plain[0]]) and _has_figures(*rows[plain[0] + 1 :][:1]):
        full = plain
    others = (index for index, count in enumerate(filled) if count and index < full[0])
    return max([*full, *others], key=lambda index: count_named([rows[index]], expected))


def count_named(rows: Iterable[Iterable[str]], expected: Collection[str]) -> int:
    """How many of `expected` stand in `rows`. Numbers do not count: data is full of them."""
    keys = {name_key(name) for name in expected if not re.fullmatch(r"[\d.]*", name)}
    return len(keys & {name_key(cell) for row in rows for cell in row}) if keys else 0


def holds_data(row: pd.Series) -> bool:
    """Mostly numbers, and not in the order of wavelengths, years or positions."""
    numbers = read_numbers(row[row != ""]).point
    found = numbers[~np.isnan(numbers)]
    steps = np.diff(found)
    return len(found) > len(numbers) / 2 and bool((steps <= 0).any() and (steps >= 0).any())


def starts_with_units(body: pd.DataFrame) -> bool:
    """Whether the first row holds nothing but units and dashes, unlike the rows below it."""

    def is_no_value(cell: str, below: list[str]) -> bool:
        if _RULE.fullmatch(cell):
            return True
        if cell in below or cell.lower() in MISSING or not _UNIT.fullmatch(cell):
            return False
        return mostly_figures(below) or bool(
            _BRACKETED.fullmatch(cell) and not any(map(_BRACKETED.fullmatch, below))
        )

    columns = [cells.tolist() for _, cells in body.items()]
    words = [cell for cell, *_ in columns if not _RULE.fullmatch(cell)]
    if len(words) == 1 and not _BRACKETED.fullmatch(words[0]):  # as likely a value among gaps
        return False
    return min(body.shape) > 1 and all(is_no_value(cell, below) for cell, *below in columns)


def _has_figures(*rows: Sequence[str]) -> bool:
    return any(starts_with_figure(cell) for row in rows for cell in row)
