"""Rows of named values, to series. Tables, JSON and console text all end here."""

import math
import re
from array import array
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np

from fitgap.curves.logs.names import SIDES, clock_of, read_name, words_of
from fitgap.curves.logs.series import LONGEST_CLOCK, Floats, Log, Series
from fitgap.errors import InputError

Record = Mapping[str, Any]

_NAMES_A_SERIES = {"tag", "key", "metric", "name"}
_NAMES_A_RUN = {"model", "run", "experiment", "fold", "seed", "trial", "model name", "run id"}
_NAMES_A_RUN |= {"arch", "architecture", "variant", "method", "name", "optimizer", "algorithm"}
_SETTINGS = {"trial", "params", "config", "dropout", "hidden", "layers", "units", "optimizer"}
_SETTINGS |= {"activation", "decay", "size", "seed", "fold", "model", "epochs", "depth"}
_WRAPPED = re.compile(r"(?:tensor|np\.float\d+)\(([^,)]{1,40}).*|\[([^,]{1,40})\]|(.{1,40})%")


def from_records(records: Iterable[Record], name: str) -> Log:
    """A missing key says nothing, while an empty cell may be a NaN that was saved as one."""
    rows: dict[str, array[float]] = defaultdict(lambda: array("d"))
    values: dict[str, array[float]] = defaultdict(lambda: array("d"))
    blanks: dict[str, int] = defaultdict(int)  # since the last value
    settings: dict[str, list[str]] = defaultdict(list)
    runs: dict[object, int] = {}
    run_of = array("q")
    for row, record in enumerate(records):
        run = []
        for key, cell in _spread(record).items():
            role = _role(key)
            if role:
                settings[key].append(str(cell))
                run += [str(cell)] * (role == "run")
            if (value := number(cell)) is not None:
                rows[key].append(row)
                values[key].append(value)
                blanks[key] = 0
            else:
                blanks[key] += 1
        run_of.append(runs.setdefault(tuple(run), len(runs)))

    columns = {key: Series(np.array(values[key]), np.array(rows[key])) for key in rows}
    _refuse_other_tables(columns, settings, len(run_of), name)
    if not columns:
        return Log()
    epoch, step = (_clock(columns, kind, len(run_of)) for kind in ("epoch", "step"))
    clock = epoch if step is None else step
    several = () not in runs and not (clock is not None and (np.diff(clock) > 0).all())
    last_run = (np.array(run_of) == run_of[-1]) | (not several)
    closing = _closing_row(columns, len(run_of))
    found = {}
    for key, column in columns.items():
        column = _settled(column, blanks[key], closing, read_name(key).side != "test")
        column = column.take(last_run[column.order.astype(np.intp)])
        if len(column) and not clock_of(key):
            axes = (_at_rows(axis, column.order) for axis in (epoch, step))
            found[key] = Series(column.values, column.order, *axes)
    return Log(found, others=(len(runs) - 1) * several)


def number(cell: Any) -> float | None:
    try:
        return float(cell)
    except (TypeError, ValueError, OverflowError, RuntimeError):
        match = _WRAPPED.fullmatch(cell.strip()) if cell and isinstance(cell, str) else None
        return number(match[match.lastindex or 0]) if match else None


def _spread(record: Record) -> Record:
    """A long table names the series, or its side, in a cell."""
    side = ""
    for key, cell in record.items():
        if isinstance(cell, str) and cell[:1].isalpha() and cell.strip().lower() in SIDES:
            side = cell.strip()
        elif isinstance(cell, str) and key.lower() in _NAMES_A_SERIES:
            value = record.get("value", record.get("Value"))
            record = (
                record
                if value is None
                else {cell if k == key else k: value if k == key else v for k, v in record.items()}
            )
    if not side:
        return record
    return {f"{side} {k}" if read_name(k).measure else k: cell for k, cell in record.items()}


@lru_cache(4096)
def _role(key: str) -> str | None:
    words = words_of(key)
    if " ".join(words) in _NAMES_A_RUN:
        return "run"
    return "setting" if _SETTINGS & {*words} and not read_name(key).measure else None


def _refuse_other_tables(
    columns: Mapping[str, Series], settings: Mapping[str, list[str]], count: int, name: str
) -> None:
    """What sets a curve apart is a clock that mostly moves forward."""
    clocks = [
        column.values
        for key, column in columns.items()
        if clock_of(key) and words_of(key) != ("epochs",)
    ]
    moves = [np.diff(values[np.isfinite(values)]) for values in clocks]
    ticks = any((each > 0).sum() > 2 * (each < 0).sum() for each in moves)
    first = next(iter(columns), "")
    if not ticks and words_of(first) in (("lr",), ("learning", "rate")) and len(columns) > 1:
        settings = {first: list(map(str, columns[first].values)), **settings}
    for key, cells in settings.items():
        counts = clock_of(key) and key in columns and (np.diff(columns[key].values) == 1).all()
        each_its_own = "trial" in words_of(key) and len(set(cells)) == count > 2
        changes = sum(a != b for a, b in pairwise(cells)) > max(1, count / 4)
        if each_its_own or (changes and not (ticks or counts)):
            raise InputError(
                f"{name} is not a training curve: {key!r} changes from row to row, as in a table "
                "of trials. Give the log of one training, with a row per epoch or step."
            )


def _clock(columns: Mapping[str, Series], kind: str, count: int) -> Floats | None:
    """Per row. A row label that a data frame saved serves as the epoch if nothing else does."""
    named = [key for key in columns if clock_of(key) == kind]
    if kind == "epoch" and not any(map(clock_of, columns)):
        named = [key for key in columns if words_of(key) in ((), ("unnamed", "0"), ("index",))]
    if not named:
        return None
    column = columns[min(named, key=lambda key: (-len(columns[key]), len(key), key))]
    clock = np.full(count, np.nan)
    clock[column.order.astype(np.intp)] = column.values
    return np.where(np.abs(clock) < LONGEST_CLOCK, clock, np.nan)


def _at_rows(clock: Floats | None, rows: Floats) -> Floats | None:
    """A row without a reading has that of the row before."""
    if clock is None:
        return None
    known = np.flatnonzero(np.isfinite(clock))
    if np.isin(rows, known).mean() < 0.5:
        return None
    return clock[known[np.maximum(np.searchsorted(known, rows, "right") - 1, 0)]]


def _closing_row(columns: Mapping[str, Series], count: int) -> float:
    """Where a final test begins: quantities appear that the training never logged."""
    firsts = (column.order[np.isfinite(column.values)][:1] for column in columns.values())
    return min(
        (row[0] for row in firsts if len(row) and row[0] >= max(3, count - 3)), default=count
    )


def _settled(column: Series, blanks: int, closing: float, trains: bool) -> Series:
    """Tell a NaN that was logged from one that only fills a sparse table."""
    missing = np.isnan(column.values)
    if missing.all():
        return column
    last = int(np.flatnonzero(~missing)[-1])
    if missing[: last + 1].mean() > 0.2:
        return column.take(~missing)
    column = column.take(~missing | (column.order < closing))
    end = column.order[-1]
    blanks = min(blanks, int(closing - end - 1))
    if trains and blanks > 1 and len(column) == end + 1 > 1:  # it had filled every row until then
        order = np.arange(end + 1 + blanks)
        return Series(np.append(column.values, [math.nan] * blanks), order)
    return column
