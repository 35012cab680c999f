"""Read a CSV or TSV file as grids of text, a block of rows at a time."""

import csv
import io
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc
import pyarrow.csv

from fitgap import limits
from fitgap.errors import InputError
from fitgap.sheets.decoding import encoding_of
from fitgap.sheets.layout import TOP_ROWS, count_named, header_position
from fitgap.sheets.text import TEXT, as_text

FORMATS = "Give a CSV, TSV, Parquet or xlsx file."

# How far each is trusted: commas are also decimal marks, and bars also join lists within a cell.
_SEPARATORS = {"\t": 1.0, ";": 1.0, ",": 0.97, "|": 0.9}
_BLOCK = 2**24  # characters
_MOST_LINES_IN_A_CELL = 1000


class Delimited:
    def __init__(self, path: Path, expected: Collection[str]) -> None:
        self._path, (lines, sample) = path, _survey(path)
        limits.check_table(path.name, lines - 1, 0)
        if (encoding := encoding_of(sample)) is None:
            raise InputError(f"{path.name} is not a text file. {FORMATS}")
        self._encoding, text = encoding, sample.decode(encoding, "replace").replace("\0", "")
        if not text.strip():
            raise InputError(f"{path.name} is empty. Export the table again.")

        start = list(islice(io.StringIO(text[: 2**22], newline=None), TOP_ROWS))
        splits = {
            s: list(csv.reader(start, delimiter=s, skipinitialspace=True)) for s in _SEPARATORS
        }
        self.separator = max(
            splits,
            key=lambda s: (count_named(splits[s], expected), _SEPARATORS[s] * _regular(splits[s])),
        )
        top = splits[self.separator]
        limits.check_table(path.name, 0, max(map(len, top)))
        if not any(cell.strip() for row in top for cell in row):
            raise InputError(f"{path.name} starts with no named column. Export the table again.")
        self._header = header_position(top, expected)
        self._width = len(top[self._header])
        self._usual_width = Counter(map(len, filter(None, top))).most_common(1)[0][0]

    def grids(self) -> Iterator[pd.DataFrame]:
        """From the header on, and as wide as it. The index is each row's number in the file."""
        line = row = 1
        with self._path.open(encoding=self._encoding) as file:
            while text := file.read(_BLOCK) + file.readline():
                quotes = text.count('"')
                for more in islice(file, _MOST_LINES_IN_A_CELL * (quotes % 2)):
                    text += more
                    if not (quotes := quotes + more.count('"')) % 2:
                        break
                grid, lines = self._parse(text.replace("\0", ""), row), text.count("\n")
                if quotes % 2 or len(grid) < lines + (text[-1] != "\n"):  # some cells span lines
                    self._refuse_stray_quotes(text, line)
                line, row = line + lines, row + len(grid)
                yield grid[grid.index > self._header]

    def _parse(self, text: str, first_row: int) -> pd.DataFrame:
        """Arrow takes the rows of the usual width, and hands back the others."""
        names, odd = [str(each) for each in range(self._usual_width)], {}

        def set_aside(row: pyarrow.csv.InvalidRow) -> str:
            odd[first_row + row.number - 1] = next(self._rows(row.text))
            return "skip"

        content = text.encode() + b"\n" * (not text.endswith("\n"))
        table = pyarrow.csv.read_csv(
            pyarrow.py_buffer(content),
            pyarrow.csv.ReadOptions(use_threads=False, block_size=len(content), column_names=names),
            pyarrow.csv.ParseOptions(
                delimiter=self.separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pyarrow.large_string())),
        )
        numbers = np.arange(first_row, first_row + len(table) + len(odd))
        columns = map(_unquoted, table.columns) if f"{self.separator} " in text else table.columns
        grid = pd.DataFrame(dict(enumerate(pd.array(each, TEXT) for each in columns)))
        grid.index = pd.Index(np.setdiff1d(numbers, list(odd), assume_unique=True))
        if odd:
            columns = zip_longest(*odd.values(), fillvalue="")
            grid = pd.concat(
                [grid, pd.DataFrame(dict(enumerate(columns)), [*odd], dtype=TEXT)]
            ).sort_index()
        self._refuse_long_rows(grid[grid.index > self._header + 1])
        return grid.reindex(columns=range(self._width)).astype(TEXT)

    def _rows(self, text: str, strict: bool = False) -> Any:
        lines = io.StringIO(text)
        return csv.reader(lines, delimiter=self.separator, skipinitialspace=True, strict=strict)

    def _refuse_stray_quotes(self, text: str, first_line: int) -> None:
        """A quote that opens a cell by accident swallows every row up to the next quote."""
        reader, start = self._rows(text, strict=True), 0
        try:
            for _ in reader:
                start = reader.line_num
        except csv.Error:
            raise InputError(
                f"{self._path.name}, line {first_line + start}: a quote opens a cell that never "
                "closes properly. Remove it, or double it and put quotes around the whole cell."
            ) from None

    def _refuse_long_rows(self, body: pd.DataFrame) -> None:
        """A stray separator shifts every cell after it into the wrong column."""
        beyond = body.iloc[:, self._width :].apply(as_text) != ""
        if beyond.to_numpy().any():
            raise InputError(
                f"{self._path.name}, row {beyond.any(axis=1).idxmax()} has more cells than the "
                f"header's {self._width}. Put quotes around cells that contain the separator, and "
                "name every column."
            )


def _survey(path: Path) -> tuple[int, bytes]:
    """The number of lines; and the start, with later parts that could tell encodings apart."""
    feeds, returns, sample = 0, 0, b""
    with path.open("rb") as file:
        while block := file.read(2**22) + file.readline(2**22):
            feeds, returns = feeds + block.count(b"\n"), returns + block.count(b"\r")
            if not sample or (len(sample) < _BLOCK and not block.isascii()):
                sample += block
    return max(feeds, returns), sample


def _regular(rows: list[list[str]]) -> int:
    """How many rows split into the same number of cells."""
    return max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0)


def _unquoted(cells: pyarrow.ChunkedArray) -> pyarrow.ChunkedArray:
    """Arrow takes a quote for plain text if a space comes before it."""
    if not pc.any(quoted := pc.match_substring_regex(cells, '^ +".*" *$')).as_py():
        return cells
    inner = pc.replace_substring_regex(cells, '^ +"(.*)" *$', r"\1")
    return pc.if_else(quoted, pc.replace_substring(inner, '""', '"'), cells)
