"""Logs that are tables: delimited, or lined up with spaces."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from fitgap.curves.logs.names import clock_of, read_name
from fitgap.curves.logs.records import Record, number

_TOP = 300
_SEPARATORS = (",", ";", "\t", "|", "\u2502", "  ", " ")


def table_records(lines: Sequence[str], wanted: Sequence[str]) -> Iterator[Record] | None:
    """None unless a header near the top has rows of numbers below it."""

    def cells_found(separator: str) -> int:
        records = _records(islice(lines, _TOP), separator, wanted)
        return sum(number(cell) is not None for record in records for cell in record.values())

    separator = max(_SEPARATORS, key=cells_found)
    return _records(lines, separator, wanted) if cells_found(separator) else None


def _records(lines: Iterable[str], separator: str, wanted: Sequence[str]) -> Iterator[Record]:
    header: list[str] = []
    for line in lines:
        cells = _cells(line, separator)
        numbers = sum(number(cell) is not None for cell in cells[:12])
        if not numbers and _is_header(cells, wanted, alone=separator == "," and not header):
            header = cells
        elif numbers and header and _fits(cells, header, separator):
            yield dict(zip(header, cells, strict=False))


def _cells(line: str, separator: str) -> list[str]:
    if separator.isspace() and separator != "\t":
        return re.split(rf"\s{{{len(separator)},}}", line.strip())
    try:
        quoted = '"' in line
        split = csv.reader([line], delimiter=separator, skipinitialspace=True)
        cells = next(split) if quoted else line.split(separator)
    except csv.Error:
        return []
    if "," in line and (quoted or separator != ","):  # then a comma may be a decimal mark
        cells = [re.sub(r"^(\s*[-+]?\d+),(?=\d+(?:[eE][-+]?\d+)?%?\s*$)", r"\1.", c) for c in cells]
    return [cell.strip() for cell in cells]


def _is_header(cells: list[str], wanted: Sequence[str], alone: bool) -> bool:
    """A line that holds values of its own, as in `loss: 0.3`, is none."""
    if len(cells) < 2 - alone or any(re.search(r"(?:[:=] |=| )\d*\.\d+$", cell) for cell in cells):
        return False
    names = [cell for cell in cells if cell in wanted or clock_of(cell) or read_name(cell).measure]
    names += [cell for cell in cells if cell.lower() == "value"]  # of a long table
    short = len(cells) > 1 or len(cells[0].split()) <= 2
    return short and any(not clock_of(name) and not name.endswith(":") for name in names)


def _fits(cells: list[str], header: list[str], separator: str) -> bool:
    """Nothing marks an empty cell among spaces, so there a row must be whole."""
    if separator.isspace() and separator != "\t":
        return len(cells) == len(header) and 2 * sum(number(c) is None for c in cells) < len(cells)
    return len(cells) >= min(2, len(header)) and not any(cells[len(header) :])
