"""Read a CSV or TSV file as grids of text, a block of rows at a time."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow.compute as pc
import pyarrow.csv

from fitgap import limits
from fitgap.errors import InputError
from fitgap.sheets.decoding import encoding_of
from fitgap.sheets.header import TOP_ROWS, count_named, header_position
from fitgap.sheets.text import TEXT, as_text

FORMATS = "Give a CSV, TSV, Parquet or xlsx file."

# How far each is trusted: commas are also decimal marks, and bars also join lists within a cell.
_SEPARATORS = {"\t": 1.0, ";": 1.0, ",": 0.97, "|": 0.9}
_STATED = re.compile(r'(?i)"?sep=([^\w"\n])"?[,;\t]*\n')  # Excel's first line
_GUARDED = r'^="(.*)"$'  # how exports keep a spreadsheet from dropping the zeros of 007
_BLOCK = 2**23  # characters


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
        separators = _SEPARATORS
        if stated := _STATED.fullmatch(start[0]):
            start[0], separators = "\n", {stated[1]: 1.0}
        splits = {
            s: list(csv.reader(start, delimiter=s, skipinitialspace=True)) for s in separators
        }
        self.separator = max(
            splits,
            key=lambda s: (count_named(splits[s], expected), separators[s] * _regular(splits[s])),
        )
        top = splits[self.separator]
        limits.check_table(path.name, 0, max(map(len, top)))
        if not any(cell.strip() for row in top for cell in row):
            raise InputError(f"{path.name} starts with no named column. Export the table again.")
        self._header = header_position(top, expected)
        self._width = len(top[self._header])

    def grids(self) -> Iterator[pd.DataFrame]:
        """From the header on, and as wide as it. The index is each row's number in the file."""
        line = row = 1
        with self._path.open(encoding=self._encoding) as file:
            while text := (file.read(_BLOCK) + file.readline()).replace("\0", ""):
                text += "\n" * (not text.endswith("\n"))
                if (grid := self._if_regular(text)) is None:
                    grid, text = self._as_typed(text, file, line)
                grid.index += row
                line, row = line + text.count("\n"), row + len(grid)
                self._refuse_long_rows(grid[grid.index > self._header + 1])
                grid = grid[grid.index > self._header].reindex(columns=range(self._width))
                grid = grid.astype(TEXT)
                yield grid.replace(_GUARDED, r"\1", regex=True) if '="' in text else grid

    def _if_regular(self, text: str) -> pd.DataFrame | None:
        """Arrow is quick, but needs rows of one width and quotes only around whole cells."""
        end = f"\\x{ord(self.separator):02x}\\n"
        regular = f'^(?:(?:"(?:[^"]|"")*"|[^"{end}]*)[{end}])*$'
        content, names = text.encode(), [str(each) for each in range(self._width)]
        if '"' in text and not pc.match_substring_regex(pyarrow.scalar(content), regular).as_py():
            return None
        with suppress(pyarrow.ArrowInvalid):
            table = pyarrow.csv.read_csv(
                pyarrow.py_buffer(content),
                pyarrow.csv.ReadOptions(
                    use_threads=False, block_size=len(content), column_names=names
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=self.separator, newlines_in_values=True, ignore_empty_lines=False
                ),
                pyarrow.csv.ConvertOptions(
                    column_types=dict.fromkeys(names, pyarrow.large_string())
                ),
            )
            return pd.DataFrame(dict(enumerate(pd.array(each, TEXT) for each in table.columns)))
        return None

    def _as_typed(
        self, text: str, rest: Iterable[str], first_line: int
    ) -> tuple[pd.DataFrame, str]:
        """With all the text that was read: the last cell may run on into the `rest`."""
        lines, rows = io.StringIO(text).readlines(), []

        def running_on() -> Iterator[str]:
            for each in rest:
                lines.append(each)
                yield each

        reader, count = self._rows(chain(list(lines), running_on())), len(lines)
        try:
            while reader.line_num < count:
                rows.append(next(reader))
        finally:
            if len(rows) < len(lines) or any("\n" in cell for cell in rows[-1]):
                self._refuse_stray_quotes(lines, first_line)
        columns = dict(enumerate(zip_longest(*rows, fillvalue="")))
        return pd.DataFrame(columns, range(len(rows)), dtype=TEXT), "".join(lines)

    def _rows(self, lines: Iterable[str], strict: bool = False) -> Any:
        return csv.reader(lines, delimiter=self.separator, skipinitialspace=True, strict=strict)

    def _refuse_stray_quotes(self, lines: list[str], first_line: int) -> None:
        """A quote that opens a cell by accident swallows every row up to the next quote."""
        reader, start = self._rows(lines, strict=True), 0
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
