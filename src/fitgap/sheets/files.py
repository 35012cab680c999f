"""Open a CSV, TSV, Parquet or xlsx file, or take a data frame."""

import csv
import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import pyarrow
import pyarrow.parquet
from python_calamine import CalamineError

from fitgap import limits
from fitgap.errors import InputError
from fitgap.sheets.delimited import FORMATS, Delimited
from fitgap.sheets.layout import Layout
from fitgap.sheets.table import Blocks, Table
from fitgap.sheets.text import TEXT, as_text
from fitgap.sheets.workbook import read_workbook

Source = str | os.PathLike[str] | pd.DataFrame

_PARQUET, _WORKBOOKS = (".parquet", ".pq"), (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_MEMORY_PER_BYTE, _MEMORY_PER_CELL = 6, 24
_CELLS_AT_ONCE = 2_000_000


def read_table(
    source: Source, expected: Collection[str] = (), name: str = "the data frame"
) -> Table:
    """`expected` column names help to find the header; `name` stands for a frame in messages."""
    if isinstance(source, pd.DataFrame):
        return _from_frame(source, str(source.attrs.get("name", name)))
    with _reading(source) as path:
        if path.suffix.lower() in _PARQUET:
            shape = _open_parquet(path).metadata
            cells = shape.num_rows * shape.num_columns
            limits.check_memory(cells * _MEMORY_PER_CELL, f"Reading {path.name}")
            return _from_frame(pd.read_parquet(path), path.name)
        file = None if path.suffix.lower() in _WORKBOOKS else Delimited(path, expected)
        limits.check_memory(path.stat().st_size * _MEMORY_PER_BYTE, f"Reading {path.name}")
        if file is None:
            return read_workbook(path, expected)
        return Layout(file.grids, path.name, file.separator).table()


def read_blocks(source: Source, expected: Collection[str]) -> Iterator[Table]:
    """The same rows, with only a block in memory at a time. A workbook is one block."""
    if isinstance(source, pd.DataFrame) or Path(str(source)).suffix.lower() in _WORKBOOKS:
        yield read_table(source, expected)
        return
    with _reading(source) as path:
        if path.suffix.lower() in _PARQUET:
            yield from Blocks(lambda: _parquet_blocks(path))
        else:
            file = Delimited(path, expected)
            yield from Blocks(Layout(file.grids, path.name, file.separator).blocks)


@contextmanager
def _reading(source: object) -> Iterator[Path]:
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"Expected a path or a pandas data frame, not {type(source).__name__}.")
    path = Path(source).expanduser()
    if path.suffix.lower() in (".pkl", ".pickle", ".joblib", ".pt"):
        raise InputError(f"{path.name} is a pickle, which can run code when opened. {FORMATS}")
    if path.suffix.lower() in (".gz", ".zip", ".bz2", ".xz", ".zst", ".7z"):
        raise InputError(f"{path.name} is compressed. Unpack it first.")
    try:
        yield path
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}. {FORMATS}") from error
    except (pyarrow.ArrowException, CalamineError, UnicodeError, csv.Error) as error:
        raise InputError(f"{path.name} is damaged ({error}). Save it again.") from error


def _from_frame(frame: pd.DataFrame, name: str, first_row: int = 1) -> Table:
    limits.check_table(name, *frame.shape)
    if frame.empty:
        raise InputError(f"{name} has no rows or no columns.")
    named = [level for level in frame.index.names if level is not None and level not in frame]
    frame = frame.reset_index(named) if named else frame
    names = as_text(pd.Series([*map(str, frame.columns.tolist())], dtype=TEXT)).tolist()
    return Table(
        name, frame.set_axis(names, axis=1).set_axis(range(first_row, first_row + len(frame)))
    )


def _open_parquet(path: Path) -> pyarrow.parquet.ParquetFile:
    file = pyarrow.parquet.ParquetFile(path, buffer_size=2**20, pre_buffer=False)
    limits.check_table(path.name, file.metadata.num_rows, file.metadata.num_columns)
    return file


def _parquet_blocks(path: Path) -> Iterator[Table]:
    with _open_parquet(path) as file:
        row, rows = 1, _CELLS_AT_ONCE // max(1, file.metadata.num_columns)
        for batch in file.iter_batches(rows) if file.metadata.num_rows else [file.read()]:
            yield _from_frame(batch.to_pandas(), path.name, row)
            row += len(batch)
