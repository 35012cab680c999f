"""Open a CSV, TSV, Parquet or xlsx file, or take a data frame."""

import csv
import io
import itertools
import os
import re
from collections import Counter
from collections.abc import Collection
from pathlib import Path

import pandas as pd
import pyarrow
import pyarrow.parquet
from python_calamine import CalamineError

from fitgap import limits
from fitgap.errors import InputError
from fitgap.sheets.decoding import encoding_of
from fitgap.sheets.layout import TOP_ROWS, count_named, header_position, table_in
from fitgap.sheets.table import Table
from fitgap.sheets.text import TEXT, as_text

Source = str | os.PathLike[str] | pd.DataFrame

_FORMATS = "Give a CSV, TSV, Parquet or xlsx file."
# How far each is trusted: commas are also decimal marks, and bars also join lists within a cell.
_SEPARATORS = {"\t": 1.0, ";": 1.0, ",": 0.97, "|": 0.9}
_MEMORY_PER_BYTE = 8


def read_table(
    source: Source, expected: Collection[str] = (), name: str = "the data frame"
) -> Table:
    """`expected` column names help to find the header; `name` stands for a frame in messages."""
    if isinstance(source, pd.DataFrame):
        return _from_frame(source, str(source.attrs.get("name", name)))
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"Expected a path or a pandas data frame, not {type(source).__name__}.")
    path = Path(source).expanduser()
    suffix = path.suffix.lower()
    if suffix in (".pkl", ".pickle", ".joblib", ".pt"):
        raise InputError(f"{path.name} is a pickle, which can run code when opened. {_FORMATS}")
    try:
        limits.check_memory(path.stat().st_size * _MEMORY_PER_BYTE, f"Reading {path.name}")
        if suffix in (".parquet", ".pq"):
            return _read_parquet(path)
        if suffix in (".xlsx", ".xlsm", ".xls", ".ods"):
            return _read_workbook(path, expected)
        return _read_delimited(path, expected)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}. {_FORMATS}") from error
    except (pyarrow.ArrowException, CalamineError, UnicodeError, csv.Error) as error:
        raise InputError(f"{path.name} is damaged ({error}). Save it again.") from error


def _check_shape(name: str, rows: int, columns: int) -> None:
    limits.check_count("rows", rows, name, "Take a sample.")
    limits.check_count("columns", columns, name, "Remove some.")


def _from_frame(frame: pd.DataFrame, name: str) -> Table:
    _check_shape(name, *frame.shape)
    if frame.empty:
        raise InputError(f"{name} has no rows or no columns.")
    named = [level for level in frame.index.names if level not in (None, *frame.columns)]
    frame = frame.reset_index(named) if named else frame
    names = as_text(pd.Series([str(column) for column in frame.columns])).tolist()
    return Table(name, frame.set_axis(names, axis=1).set_axis(range(1, len(frame) + 1)))


def _read_parquet(path: Path) -> Table:
    shape = pyarrow.parquet.read_metadata(path)
    _check_shape(path.name, shape.num_rows, shape.num_columns)
    limits.check_memory(shape.num_rows * shape.num_columns * 24, f"Reading {path.name}")
    return _from_frame(pd.read_parquet(path), path.name)


def _read_workbook(path: Path, expected: Collection[str]) -> Table:
    """The table is the largest sheet with the expected names; the others are taken for notes."""
    sheets = pd.read_excel(
        path, None, header=None, dtype=object, na_filter=False, engine="calamine"
    )
    tops = {name: sheet[:TOP_ROWS].to_numpy() for name, sheet in sheets.items()}
    largest, *others = sorted(
        sheets, key=lambda s: (-count_named(tops[s], expected), -sheets[s].size)
    )
    grid = sheets[largest].astype(TEXT)
    _check_shape(path.name, *grid.shape)
    table = table_in(grid.set_axis(grid.index + 1), path.name, expected)
    for other in others:
        if any(set(table.columns) <= set(row) for row in tops[other]):
            raise InputError(
                f"{path.name} holds the same columns on sheets {largest!r} and {other!r}. "
                "Save the sheet that you mean as a file of its own."
            )
    return table


def _read_delimited(path: Path, expected: Collection[str]) -> Table:
    raw = path.read_bytes()
    encoding = encoding_of(raw)
    if encoding is None:
        raise InputError(f"{path.name} is not a text file. {_FORMATS}")
    text = raw.decode(encoding).replace("\0", "")
    if not text.strip():
        raise InputError(f"{path.name} is empty. Export the table again.")
    lines = list(itertools.islice(io.StringIO(text[: 2**22], newline=None), TOP_ROWS))
    splits = {
        separator: list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
        for separator in _SEPARATORS
    }
    separator = max(
        splits,
        key=lambda s: (count_named(splits[s], expected), _SEPARATORS[s] * _regular(splits[s])),
    )
    top = splits[separator]
    width = max(map(len, top))
    line_ends = max(text.count("\n"), text.count("\r"))
    _check_shape(path.name, line_ends - 1, width)
    try:
        chunks = pd.read_csv(
            io.BytesIO(text.encode()),
            sep=separator,
            names=range(width + 1),  # the spare column catches a row with a cell too many
            dtype=TEXT,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            chunksize=max(1000, 2_000_000 // width),
        )
        grid = pd.concat(chunks, ignore_index=True)
    except pd.errors.ParserError as error:
        cause = re.sub(r".*error: ", "", str(error)).strip()
        raise InputError(
            f"{path.name} is not a regular table ({cause}). Check its quotes."
        ) from None
    grid.index += 1
    if len(grid) < line_ends + (text[-1] not in "\r\n"):  # some cells span lines
        _refuse_stray_quotes(text, separator, path.name)
    if any(cell.strip() for row in top for cell in row):
        _refuse_long_rows(grid, header_position(top, expected), top, path.name)
    return table_in(grid, path.name, expected, separator)


def _regular(rows: list[list[str]]) -> int:
    """How many rows split into the same number of cells."""
    return max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0)


def _refuse_stray_quotes(text: str, separator: str, name: str) -> None:
    """A quote that opens a cell by accident swallows every row up to the next quote."""
    lines = io.StringIO(text, newline=None)
    reader, start = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True), 1
    try:
        for _ in reader:
            start = reader.line_num + 1
    except csv.Error:
        raise InputError(
            f"{name}, line {start}: a quote opens a cell that never closes properly. "
            "Remove it, or double it and put quotes around the whole cell."
        ) from None


def _refuse_long_rows(grid: pd.DataFrame, header: int, top: list[list[str]], name: str) -> None:
    """A stray separator shifts every cell after it into the wrong column."""
    width = len(top[header])
    beyond = grid.iloc[header + 1 :, width:].apply(as_text) != ""
    if beyond.to_numpy().any():
        raise InputError(
            f"{name}, row {beyond.any(axis=1).idxmax()} has more cells than the header's {width}. "
            "Put quotes around cells that contain the separator, and name every column."
        )
