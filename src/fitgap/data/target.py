"""What is predicted: the task, and its classes or its scale."""

import re
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from fitgap import limits
from fitgap.data.columns import Rows, describe_column
from fitgap.data.levels import count_levels, level_codes, level_key
from fitgap.errors import InputError
from fitgap.sheets.table import Table
from fitgap.sheets.text import means_missing

Task = Literal["classification", "regression"]
Label = bool | int | float | str

_SKEWED = 0.75
_REACH, _LOG_REACH = 0.5, 0.1  # past the values seen: a share of their range, and a logarithm
_TWO_WAY = ({"yes", "no"}, {"y", "n"}, {"true", "false"})
_CLASS_NAME = re.compile(r"(?i)(.*[\W_])?(class|label|category|species|type|digit)(_?id)?")


@dataclass(frozen=True)
class Target:
    """Networks see a regression target as (value - centre) / spread. With an `offset`, the value
    is first replaced by log(value + offset). Predictions stay within the `bounds`."""

    name: str
    reason: str
    classes: tuple[Label, ...] = ()
    centre: float = 0.0
    spread: float = 1.0
    offset: float | None = None
    bounds: tuple[float, float] | None = None

    @property
    def task(self) -> Task:
        return "classification" if self.classes else "regression"

    def scaled(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        if self.offset is not None:  # a test row may lie below every training row
            values = np.log(
                np.maximum(values + self.offset, (self.bounds or (0,))[0] + self.offset)
            )
        return (values - self.centre) / self.spread

    def logged(self, values: NDArray[np.float64], offset: float | None = None) -> "Target | None":
        """None unless these values have a long upper tail, and none below zero."""
        if self.classes or values.min() < 0 or np.mean(self.scaled(values) ** 3) < _SKEWED:
            return None
        if offset is None:
            offset = 0.0 if values.min() > 0 else float(np.quantile(values[values > 0], 0.1))
        logs = np.log(values + offset)
        low, high = np.exp([logs.min() - _LOG_REACH, logs.max() + _LOG_REACH]) - offset
        spread, bounds = float(logs.std()), (max(0.0, float(low)), float(high))
        return replace(self, centre=float(logs.mean()), spread=spread, offset=offset, bounds=bounds)

    def values(self, table: Table) -> NDArray[np.float64]:
        """Numbers, or positions in `classes`. NaN is missing, or a class that is not listed."""
        name = table.find(self.name)
        if not self.classes:
            return _finite_numbers(table, name)
        if type(self.classes[0]) in (int, float):
            numbers, known = table.numbers(name), np.array(self.classes, float)
            codes = np.where(np.isin(numbers, known), np.searchsorted(known, numbers), -1)
        else:
            codes = level_codes(table.text(name), [str(label) for label in self.classes])
        return np.where(codes < 0, np.nan, codes)

    def labelled_rows(self, table: Table) -> Rows:
        """The rows of another table that have a target, of a known class or not."""
        missing = means_missing(table.text(table.find(self.name))).to_numpy(bool)
        return np.flatnonzero(~missing | ~np.isnan(self.values(table)))


def labelled_rows(table: Table, name: str) -> Rows:
    """The rows that have a target. NA and the like are classes, except beside numbers or yes/no."""
    text = table.text(name)
    missing = means_missing(text).to_numpy(bool)
    two_way = set(text[~missing].str.lower().unique()) in _TWO_WAY
    if two_way or describe_column(table, name, np.arange(len(table))).kind == "number":
        return np.flatnonzero(~missing)
    return np.flatnonzero(text != "")


def describe_target(table: Table, name: str, rows: Rows, task: Task | None) -> Target:
    reason = "as stated"
    if task == "regression" or _holds_numbers(table, name, rows, task):
        numbers = _finite_numbers(table, name)[rows]
        values, counts = np.unique(numbers, return_counts=True)
        if task is None:
            task, reason = _infer_task(name, values, counts)
        if task == "regression" and len(values) > 1:
            return Target(
                name, reason, (), float(numbers.mean()), float(numbers.std()), None, _bounds(values)
            )
        whole = bool((values == values.round()).all())
        classes: list[Label] = [int(value) if whole else value for value in values.tolist()]
    else:
        classes = _text_classes(table, name, rows, task)
        reason = reason if task else "the target is text"
    if len(classes) < 2:
        raise InputError(
            f"The target {name!r} is {classes[0]!r} in every training row, so there is nothing to "
            "learn. Choose another --target, or add rows with other values."
        )
    limits.check_count(
        "classes", len(classes), f"The target {name!r}", "Check --target and --task."
    )
    return Target(name, reason, tuple(classes))


def _bounds(ordered: NDArray[np.float64]) -> tuple[float, float]:
    """What was never negative stays so."""
    low, high = (
        float(each) for each in ordered[[0, -1]] + _REACH * np.ptp(ordered) * np.array([-1, 1])
    )
    return max(low, 0.0) if ordered[0] >= 0 else low, high


def _holds_numbers(table: Table, name: str, rows: Rows, task: Task | None) -> bool:
    """Codes such as 007, or 1.1 beside 1.10, are text: predictions must keep their spelling."""
    if describe_column(table, name, rows).kind != "number":
        return False
    text = table.text(name).iloc[rows]
    if task and len(count_levels(text)) > len(np.unique(table.numbers(name)[rows])):
        return False
    return not text.str.fullmatch(r"0\d+").any()


def _finite_numbers(table: Table, name: str) -> NDArray[np.float64]:
    numbers = table.numbers(name)
    bad = np.flatnonzero(table.unread(name, numbers) | (np.abs(numbers) > 1e100))
    if len(bad):
        raise table.bad_cell(
            name,
            bad[0],
            "is not a number below 1e100. Correct or empty the cell, or check --target.",
        )
    return numbers


def _infer_task(name: str, values: NDArray[np.float64], counts: Rows) -> tuple[Task, str]:
    distinct = len(values)
    if distinct <= 2:
        return "classification", "the target has two values"
    if (values != values.round()).any():
        return "regression", "the target has fractions"
    consecutive = values[-1] - values[0] == distinct - 1
    numbered = consecutive and values[0] in (-1, 0, 1)
    balanced = counts.min() >= max(5, counts.mean() / 4)
    named = bool(_CLASS_NAME.fullmatch(name)) and np.median(counts) >= 3
    few = distinct <= 4 or (distinct <= 10 and not _has_one_peak(counts))
    if named or (numbered and (few or (balanced and distinct <= 50))):
        return "classification", f"the target's {distinct} whole numbers look like class labels"
    if not consecutive and distinct <= 5:
        return "classification", f"the target has only {distinct} values"
    return "regression", f"the target's {distinct:,} whole numbers look like amounts"


def _has_one_peak(counts: Rows) -> bool:
    """Counts and ratings thin out on either side of their commonest value; class numbers do not."""
    peak, heights = counts.argmax(), np.sqrt(counts)  # a count's root has a noise of about 0.5
    return bool((np.diff(heights[peak:]) < 1).all() and (np.diff(heights[: peak + 1]) > -1).all())


def _text_classes(table: Table, name: str, rows: Rows, task: Task | None) -> list[Label]:
    levels = sorted(count_levels(table.text(name).iloc[rows]), key=level_key)
    if task is None and len(levels) > len(rows) / 2:
        raise InputError(
            f"The target {name!r} is text with {len(levels):,} different values in {len(rows):,} "
            "rows, too many for classes. Check --target, or insist with --task classification."
        )
    if [level_key(level) for level in levels] == ["false", "true"]:
        return [False, True]
    return list(levels)
