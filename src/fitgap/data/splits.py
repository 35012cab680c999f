"""Divide rows into test rows and validation folds without dividing any unit."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fitgap.data.columns import Rows
from fitgap.errors import InputError

TEST_SHARE = 0.25
FOLDS = 5
_FEWEST_FOLDS = 3
_MOST_VAL_ROWS, _ENOUGH_TEST_ROWS, _ENOUGH_UNITS = 20_000, 100_000, 1000
_TIME_WINDOWS = 3
_WINDOW_SHARE = 0.15


@dataclass(frozen=True, eq=False)
class Fold:
    """Positions among the training rows. `number` seeds every draw of a training on this fold."""

    number: int
    train: Rows
    val: Rows
    leaks: bool = False  # its validation rows train too, so trust no validation score


@dataclass(frozen=True)
class Folds:
    """Strengths are chosen on `search`; gains and the final model come from `final`."""

    units: Rows  # a label per training row, shared by those that belong together
    search: tuple[Fold, ...]
    final: tuple[Fold, ...]

    @property
    def whole(self) -> tuple[Fold, ...]:
        """As `final`, under new seeds, but validation rows train too."""
        return tuple(
            Fold(100 + f.number, np.arange(len(self.units)), f.val, leaks=True) for f in self.final
        )


def deal(units: Rows, strata: Rows, parts: int, rng: np.random.Generator) -> Rows:
    """A part for each row, dealing units in turn by stratum and size.

    -1 marks a unit that always trains: it holds a whole stratum, or most of the rows.
    """
    unit = pd.factorize(units)[0]
    sizes = np.bincount(unit)
    # A mixed unit goes by its rarest stratum, which most needs spreading.
    by_rarity = np.argsort(np.argsort(np.bincount(strata), kind="stable"))[strata]
    pairs = pd.DataFrame({"unit": unit, "stratum": by_rarity}).drop_duplicates()
    stratum = pairs.groupby("unit")["stratum"].min().to_numpy()
    order = np.lexsort((rng.random(len(sizes)), sizes, stratum))
    alone = pairs.drop_duplicates("stratum", keep=False)["unit"].to_numpy()
    order = order[~np.isin(order, alone) & (sizes[order] <= len(unit) / 2)]
    part = np.full(len(sizes), -1)
    part[order] = (np.arange(len(order)) + rng.integers(parts)) % parts
    return part[unit]


def random_test_rows(
    units: Rows, strata: Rows, rng: np.random.Generator, enough: int = _ENOUGH_TEST_ROWS
) -> NDArray[np.bool_]:
    """A quarter, or a smaller share that is still `enough` rows, from enough separate units."""
    parts = max(
        round(1 / TEST_SHARE), min(len(units) // enough, len(np.unique(units)) // _ENOUGH_UNITS)
    )
    held: NDArray[np.bool_] = deal(units, strata, parts, rng) == 0
    if not held.any():
        raise _too_few_units()
    return held


def random_folds(units: Rows, strata: Rows, rng: np.random.Generator) -> Folds:
    part = deal(units, strata, FOLDS, rng)
    folds = tuple(
        Fold(number, np.flatnonzero(part != number), _val_rows(part == number))
        for number in range(FOLDS)
        if number in part
    )
    if len(folds) < _FEWEST_FOLDS:
        raise _too_few_units()
    return Folds(units, folds, folds)


def latest_test_rows(units: Rows, times: NDArray[np.float64]) -> NDArray[np.bool_]:
    return times >= _cut_times(units, times, [1 - TEST_SHARE])[0]


def time_folds(units: Rows, times: NDArray[np.float64]) -> Folds:
    """Expanding windows for the search; the latest window, under several seeds, for the rest."""
    starts = _cut_times(units, times, [1 - _WINDOW_SHARE * (1 + k) for k in range(_TIME_WINDOWS)])
    starts = sorted(set(starts), reverse=True)
    windows = [
        (np.flatnonzero(times < start), _val_rows((times >= start) & (times < end)))
        for start, end in zip(starts, [np.inf, *starts], strict=False)
    ]
    final = tuple(Fold(number, *windows[0]) for number in range(FOLDS))
    earlier = (Fold(FOLDS + index, *window) for index, window in enumerate(windows[1:]))
    return Folds(units, (final[0], *earlier), final)


def _val_rows(held: NDArray[np.bool_]) -> Rows:
    """Evenly thinned: past a point, more validation rows only cost time."""
    rows = np.flatnonzero(held)
    spread = np.linspace(0, len(rows) - 1, min(len(rows), _MOST_VAL_ROWS))
    return np.take(rows, spread.round().astype(np.intp))


def _cut_times(units: Rows, times: NDArray[np.float64], shares: list[float]) -> list[float]:
    """For each share of the rows, the nearest time that no unit straddles."""
    order = np.argsort(times, kind="stable")
    ordered = times[order]
    last_of_unit = pd.Series(ordered).groupby(units[order]).transform("max").to_numpy()
    cuts = np.flatnonzero(np.maximum.accumulate(last_of_unit)[:-1] < ordered[1:]) + 1
    cuts = cuts[(cuts >= 0.3 * len(times)) & (cuts <= 0.95 * len(times))]
    if len(cuts):
        return [ordered[cuts[np.abs(cuts - share * len(times)).argmin()]] for share in shares]
    if len(np.unique(units)) < len(units) and _has_cut_without_groups(ordered):
        raise InputError(
            "--time and the groups cannot both hold: at every useful point in time, some group has "
            "rows both before and after. To forecast for groups already seen, add --group none; "
            "to test on new groups, leave out --time."
        )
    raise InputError(
        "The --time column has too few different times to put training before validation before "
        "test. Use a finer time, or leave out --time."
    )


def _too_few_units() -> InputError:
    return InputError(
        "Too few separate groups or rows can be held out: test and validation need at least 4, "
        "besides any that alone holds a class. Add data, or choose a finer --group "
        "(or --group none)."
    )


def time_blocks(units: Rows, times: NDArray[np.float64]) -> Rows:
    """Runs of neighbouring times, of whole units: errors close in time are not independent."""
    start = pd.Series(times).groupby(units).transform("min").to_numpy()
    place = np.argsort(np.lexsort((units, start)))
    place = pd.Series(place).groupby(units).transform("min").to_numpy()
    blocks: Rows = place * int(np.sqrt(len(times))) // len(times)
    return blocks


def _has_cut_without_groups(ordered: NDArray[np.float64]) -> bool:
    return bool(ordered[int(0.3 * len(ordered))] < ordered[int(0.95 * len(ordered))])
