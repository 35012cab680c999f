"""Find where a table ends, above its totals and notes."""

import re
from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fitgap.sheets.numbers import mostly_figures, read_numbers, starts_with_figure
from fitgap.sheets.text import TEXT

FOOTER_ROWS = 30

_MOST_NOTES = 10
_MOST_SUMMED = 20  # columns
_FEWEST_SUMMED = 5  # rows, before a sum without a label is no coincidence
_MEAN = re.compile(r"(?i)(overall )?(average|avg|mean|mittelwert|moyenne)( \(.*\))?:?")
_SUMMARY = re.compile(
    r"(?i)(grand |sub|overall )?(totals?|totale|totaal|sum|summe|somme|suma|gesamt|итого|合计|合計)"
    rf"( \(.*\))?:?|{_MEAN.pattern.removeprefix('(?i)')}"
)
_SURELY_A_NOTE = r"```|~~~|©|(sources?|notes?) ?:|\(\d+ rows?\b"
_MARKED = re.compile(rf"(?i){_SURELY_A_NOTE}|[#*†]+ ?[^\W\d].* |# ")
_PROSE = re.compile(r"\w\W? \w")

Bodies = Callable[[], Iterator[pd.DataFrame]]


def without_footer(end: pd.DataFrame, bodies: Bodies) -> pd.DataFrame:
    """`end` is the last rows of the table; `bodies` reads all of them again, to add them up."""
    rows = end[-FOOTER_ROWS:].to_numpy().tolist()
    count = _rows_above_notes(rows, end.index[-FOOTER_ROWS:].tolist())
    first = count
    while first > 2 and _has_label(rows[:first]):
        first -= 1
    is_labelled = first < count
    first = min(first, count - 1)
    last, columns = rows[first], _summary_columns(rows[: first + 1], is_labelled)
    is_only_a_label = is_labelled and sum(map(bool, last)) == 1 < len(last) - 1
    row = end.index[first - len(rows)]
    if is_only_a_label or (columns and _adds_up(bodies, row, last, columns)):
        count = first
    return end[: len(end) - len(rows) + count]


def _rows_above_notes(rows: list[list[str]], numbers: list[int]) -> int:
    """Notes are marked as such, or are lone sentences after a blank row or below figures."""
    gaps = np.diff(numbers) > 1
    for start in range(max(1, len(rows) - _MOST_NOTES), len(rows)):
        above = [row[0] for row in rows[:start]]
        if any(map(_MARKED.match, above)):
            break
        is_apart = gaps[start - 1] and gaps.sum() < len(rows) / 2 and len(rows[0]) > 2
        is_alien = len(rows[0]) > 1 and bool(rows[start][0]) and mostly_figures(above)
        may_be_prose = is_apart or is_alien or _MARKED.match(rows[start][0])
        if may_be_prose and all(_is_note(row, is_apart) for row in rows[start:]):
            return start
    return len(rows)


def _is_note(row: list[str], is_apart: bool) -> bool:
    first, *others = filter(None, row)
    if _MARKED.match(row[0]):  # its commas may have split it
        is_sure = re.match(_SURELY_A_NOTE, row[0], re.I) or not any(map(starts_with_figure, others))
        return not others or bool(is_sure and not all(row))
    return not others and bool(_PROSE.search(first)) and (is_apart or not starts_with_figure(first))


def _has_label(rows: list[list[str]]) -> bool:
    """Whether the last row has one. A word that recurs is a level, as Average is of a rating."""
    *above, last = rows
    labels = (index for index, cell in enumerate(last) if _SUMMARY.fullmatch(cell))
    return any(all(row[index] != last[index] for row in above) for index in labels)


def _summary_columns(rows: list[list[str]], is_labelled: bool) -> list[int]:
    """Those in which the last of `rows` has a figure, unless it is plainly one more row of data."""
    *above, last = rows
    columns = [index for index, cell in enumerate(last) if starts_with_figure(cell)]
    if is_labelled:
        return columns[:_MOST_SUMMED]
    if len(above) < _FEWEST_SUMMED or len(last) == 1 or len(columns) < sum(map(bool, last)):
        return []
    columns = columns[:_MOST_SUMMED]
    numbers = _numbers(pd.DataFrame([[row[index] for index in columns] for row in rows]))
    # Adding up takes a second pass over the file, so the row must first stand out.
    stands_out = np.abs(numbers[:, -1]) > 2 * np.nan_to_num(np.abs(numbers[:, :-1])).max(axis=1)
    return columns if stands_out.any(axis=0).sum() >= len(columns) / 2 else []


def _adds_up(bodies: Bodies, row: int, cells: list[str], columns: list[int]) -> bool:
    """Labelled as a mean, it takes all the means; as a total, one sum; unlabelled, all the sums."""
    sums, counts, claimed = np.zeros((3, 2, len(columns)))
    for body in bodies():
        numbers = _numbers(body.iloc[:, columns])
        above = numbers[:, body.index < row]
        sums, counts = sums + np.nansum(above, axis=1), counts + np.isfinite(above).sum(axis=1)
        claimed = claimed + np.nansum(numbers[:, body.index == row], axis=1)
    if any(map(_MEAN.fullmatch, cells)):
        decimals = [re.findall(r"[.,](\d*)\D*$|$", cells[index])[0] for index in columns]
        rounding = 0.501 * 0.1 ** np.array([*map(len, decimals)]) + 1e-9 * np.abs(claimed)
        is_mean = (counts > 0) & (np.abs(sums - claimed * counts) <= rounding * counts)
        return bool(is_mean.any(axis=0).all())
    is_sum = ((claimed != 0) & np.isclose(sums, claimed, rtol=1e-3)).any(axis=0)
    return bool(is_sum.any() if any(map(_SUMMARY.fullmatch, cells)) else is_sum.all())


def _numbers(cells: pd.DataFrame) -> NDArray[np.float64]:
    """(decimal marks, rows, columns)"""
    readings = read_numbers(pd.Series(cells.to_numpy().ravel(), dtype=TEXT))
    return np.reshape([readings.point, readings.comma], (2, *cells.shape))
