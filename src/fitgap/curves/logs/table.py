"""Logs that are tables: delimited, or lined up with spaces."""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from fitgap.curves.logs.cells import Column, Record, gathered, number
from fitgap.curves.logs.names import SIDES, clock_of, read_name
from fitgap.errors import InputError

_TOP = 300
_SEPARATORS = (",", ";", "\t", "|", "\u2502", "  ", " ")
_SPACES = ("  ", " ")
_MARKED = re.compile(r"[-+]?\d+(?:\.\d{3})*(?:[ '\u2019,]\d+)+(?:\.\d+)?(?:[eE][-+]?\d+)? ?%?")
_HOLDS_A_VALUE = re.compile(r"(?:[:=] |=| )\d*[.,]\d+$")


def table_columns(lines: Sequence[str], name: str, wanted: Sequence[str]) -> dict[str, Column]:
    """Empty unless a header near the top has rows of numbers below it, or names lead the rows."""

    def cells_found(separator: str) -> int:
        records = _records(lines[:_TOP], separator, wanted)
        return sum(_is_number(cell) for record in records for cell in record.values())

    separator = max(_SEPARATORS, key=cells_found)
    if cells_found(separator):
        return _without_marks(gathered(_records(lines, separator, wanted)), name, separator)
    for separator in _SEPARATORS[:3]:
        rows = [_cells(line, separator) for line in lines[:_TOP]]
        if 1 < len(rows) < _TOP and all(map(_is_a_series, rows)):
            turned = {row[0]: Column([*range(len(row) - 1)], row[1:]) for row in rows}
            return _without_marks(turned, name, separator)
        if rows and _is_header(rows[0], wanted, alone=False):
            _refuse_unfit(rows[0], rows[1:], name)
    return {}


def _is_a_series(row: list[str]) -> bool:
    return len(row) > 2 and not _is_number(row[0]) and all(map(_is_number, filter(None, row[1:])))


def _refuse_unfit(header: list[str], rows: list[list[str]], name: str) -> None:
    if not rows and not re.search(r"[:=]|\s\d", "".join(header)):
        raise InputError(f"{name} has a header but no rows. Give it once an epoch has ended.")
    if rows and all(len(row) > len(header) and all(map(_is_number, row)) for row in rows):
        raise InputError(
            f"{name} has {len(header)} names in its header but {len(rows[0])} cells in the next "
            "row. Name every column; with decimal commas, separate the cells by semicolons."
        )


def _records(lines: Iterable[str], separator: str, wanted: Sequence[str]) -> Iterator[Record]:
    header: list[str] = []
    above: list[str] = []
    for line in lines:
        cells = _cells(line, separator)
        if not any(map(_is_number, cells[:12])):
            if _is_header(cells, wanted, alone=separator == "," and not header):
                header = _names(cells[cells[0] == "#" and separator in _SPACES :], above)
            above = cells
        elif separator in _SPACES:  # nothing marks an empty cell, so a row must be whole
            labelled = len(cells) == len(header) + 1 and cells[0].isdigit()  # by pandas or R
            whole = len(cells) == len(header) + labelled
            if header and whole and 2 * sum(map(_is_number, cells)) > len(cells):
                yield dict(zip([""] * labelled + header, cells, strict=True))
        elif header and len(cells) >= min(2, len(header)) and not any(cells[len(header) :]):
            yield dict(zip(header, cells, strict=False))


def _cells(line: str, separator: str) -> list[str]:
    if separator == "  ":
        return re.split(r"\s{2,}", line.strip())
    if '"' not in line:
        return line.split() if separator == " " else [*map(str.strip, line.split(separator))]
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error:
        return []
    return [*map(str.strip, cells)]


def _is_number(cell: str) -> bool:
    return number(cell) is not None or bool(_MARKED.fullmatch(cell))


def _is_header(cells: list[str], wanted: Sequence[str], alone: bool) -> bool:
    """A line that holds values of its own, as in `loss: 0.3`, is none."""
    if len(cells) < 2 - alone or any(map(_HOLDS_A_VALUE.search, cells)):
        return False
    names = [cell for cell in cells if cell in wanted or read_name(cell).measure]
    names += [cell for cell in cells if cell.lower() == "value"]  # of a long table
    short = len(cells) > 1 or len(cells[0].split()) <= 2
    return short and any(not clock_of(name) and not name.endswith(":") for name in names)


def _names(header: list[str], above: list[str]) -> list[str]:
    """Measures of one name are told apart by a side in the row above, or else by their place."""

    def name(place: int, cell: str) -> str:
        if not read_name(cell).measure or header.count(cell) == 1:
            return cell
        side = next(filter(None, reversed(above[: place + 1])), "")  # it may span several
        return f"{side} {cell}" if side.lower() in SIDES else f"{cell} #{place + 1}"

    return [name(place, cell) for place, cell in enumerate(header)]


def _without_marks(columns: Mapping[str, Column], name: str, separator: str) -> dict[str, Column]:
    """Decimal commas and thousands separators are read as in any other table."""

    def is_marked(cells: list[str]) -> bool:
        text = "".join(cells)
        return any(mark in text for mark in ", '\u2019") and any(map(_MARKED.fullmatch, cells))

    if not any(is_marked(column.cells) for column in columns.values()):
        return dict(columns)
    import pandas as pd  # slow to load, and seldom needed

    from fitgap.sheets.table import Table

    texts = {key: pd.Series(each.cells, each.rows) for key, each in columns.items()}
    table = Table(name, pd.DataFrame(texts).rename(lambda row: row + 2), separator)

    def plain(key: str, column: Column) -> Column:
        if not (clock_of(key) or read_name(key).measure or is_marked(column.cells)):
            return column
        read = zip(table.numbers(key, "%")[column.rows].tolist(), column.cells, strict=True)
        return Column(column.rows, [cell if pd.isna(value) else value for value, cell in read])

    return {key: plain(key, column) for key, column in columns.items()}
