"""Rows of named values, to series. Tables, JSON and console text all end here."""

import math
import re
from bisect import bisect
from collections.abc import Iterable, Mapping
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from fitgap.curves.logs.cells import Column, Record, gathered, number, widened
from fitgap.curves.logs.names import LOSSES, clock_of, read_name, words_of
from fitgap.curves.logs.series import LONGEST_CLOCK, Log, Series
from fitgap.curves.noise import Floats
from fitgap.errors import InputError

_NAMES_A_RUN = {"model", "run", "experiment", "fold", "seed", "trial", "model name", "run id"}
_NAMES_A_RUN |= {"arch", "architecture", "variant", "method", "name", "optimizer", "algorithm"}
_SETTINGS = {"trial", "params", "config", "dropout", "hidden", "layers", "units", "optimizer"}
_SETTINGS |= {"activation", "decay", "size", "seed", "fold", "model", "epochs", "depth"}


def from_records(records: Iterable[Record], name: str) -> Log:
    return from_columns(gathered(records), name)


def from_columns(cells: Mapping[str, Column], name: str) -> Log:
    """A missing key says nothing, while an empty cell may be a NaN that was saved as one."""
    cells = widened(cells)
    count = max((column.rows[-1] + 1 for column in cells.values()), default=0)
    columns = {key: read for key, column in cells.items() if (read := column.numbers())}
    settings = {key: [*map(str, each.cells)] for key, each in cells.items() if _is_setting(key)}
    _refuse_other_tables(columns, settings, count, name)
    if not columns:
        return Log()
    epoch, step = (_clock(columns, kind, count) for kind in ("epoch", "step"))
    last_run, others = _last_run(cells, epoch if step is None else step, count)
    test_begins = _where_a_test_begins(columns, count)
    found = {}
    for key, column in columns.items():
        if clock_of(key):
            continue
        blanks = len(cells[key].rows) - bisect(cells[key].rows, column.order[-1])
        column = _settled(column, blanks, test_begins, read_name(key).side != "test")
        if column := column.take(last_run[column.order.astype(np.intp)]):
            axes = (_at_rows(axis, column.order) for axis in (epoch, step))
            found[key] = Series(column.values, column.order, *axes)
    return Log(found, others=others, unread=_unread(cells, columns))


def _names_a_run(key: str) -> bool:
    return " ".join(words_of(key)) in _NAMES_A_RUN


def _is_setting(key: str) -> bool:
    return _names_a_run(key) or bool(_SETTINGS & {*words_of(key)} and not read_name(key).measure)


def _last_run(
    cells: Mapping[str, Column], clock: Floats | None, count: int
) -> tuple[NDArray[np.bool_], int]:
    """Its rows, and how many other runs a column such as `model` or `fold` names."""
    naming = [column for key, column in cells.items() if _names_a_run(key)]
    labels = [dict(zip(each.rows, map(str, each.cells), strict=True)) for each in naming]
    if len(set().union(*labels)) < count or (clock is not None and (np.diff(clock) > 0).all()):
        return np.ones(count, bool), 0
    runs = [tuple(label.get(row) for label in labels) for row in range(count)]
    return np.array([run == runs[-1] for run in runs]), len(set(runs)) - 1


def _unread(cells: Mapping[str, Column], columns: Mapping[str, Series]) -> tuple[str, ...]:
    """Losses that have digits and yet are no number. Other text stands for a missing one."""
    return tuple(
        cell
        for key, column in cells.items()
        if read_name(key).measure in LOSSES and len(columns.get(key, ())) < len(column.cells)
        for cell in column.cells
        if isinstance(cell, str) and number(cell) is None and re.search(r"(?<![/\w])\d", cell)
    )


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
    # Weights & Biases' own _step counts calls, while a global step counts updates.
    column = columns[min(named, key=lambda k: ("global" not in k, -len(columns[k]), len(k), k))]
    clock = np.full(count, np.nan)
    clock[column.order.astype(np.intp)] = column.values
    return np.where(np.abs(clock) < LONGEST_CLOCK, clock, np.nan)


def _at_rows(clock: Floats | None, rows: Floats) -> Floats | None:
    """A row without a reading has that of the row before."""
    if clock is None:
        return None
    known = np.flatnonzero(np.isfinite(clock))
    if np.isfinite(clock[rows.astype(np.intp)]).mean() < 0.5:
        return None
    return clock[known[np.maximum(np.searchsorted(known, rows, "right") - 1, 0)]]


def _where_a_test_begins(columns: Mapping[str, Series], count: int) -> float:
    """The closing row in which quantities appear that the training never logged."""
    firsts = (column.order[np.isfinite(column.values)][:1] for column in columns.values())
    return min(
        (row[0] for row in firsts if len(row) and row[0] >= max(3, count - 3)), default=count
    )


def _settled(column: Series, blanks: int, test_begins: float, trains: bool) -> Series:
    """Tell a NaN that was logged from one that only fills a sparse table."""
    missing = np.isnan(column.values)
    if missing.all():
        return column
    last = int(np.flatnonzero(~missing)[-1])
    if missing[: last + 1].mean() > 0.2:
        return column.take(~missing)
    column = column.take(~missing | (column.order < test_begins))
    end = column.order[-1]
    blanks = min(blanks, int(test_begins - end - 1))
    if trains and blanks > 1 and len(column) == end + 1 > 1:  # it had filled every row until then
        order = np.arange(end + 1 + blanks)
        return Series(np.append(column.values, [math.nan] * blanks), order)
    return column
