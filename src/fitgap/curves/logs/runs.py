"""Which points belong to a log's last training, by what its clocks do."""

from itertools import pairwise

import numpy as np

from fitgap.curves.logs.series import Series
from fitgap.curves.noise import Floats

_MOST_REPEATS = 0.4  # the share of readings that a clock may repeat and still be one


def last_run(checks: Series, train: Series | None) -> tuple[Series, int]:
    """Its checks, and the number of runs before it."""
    *earlier, checks = runs_of(_until_training_ended(checks, train))
    clock = _finest_clock(checks)
    if clock is not None and len(clock) > 2 and rises(clock):  # false starts repeat one reading
        checks = checks.take(slice(int(np.argmax(np.diff(clock) != 0)), None))
    return checks, len(earlier)


def runs_of(series: Series) -> list[Series]:
    """A clock that goes back to its start begins a run. One that goes less far resumes it."""
    if (clock := _clock(series)) is None:
        return [series]
    edges = [0, *(np.flatnonzero(np.diff(clock) < 0) + 1).tolist(), len(clock)]
    runs: list[np.ndarray] = []
    first = 0 if (clock % 1).any() else 1  # whole epochs count from 0 or from 1
    for start, end in pairwise(edges):
        rows = np.arange(start, end)
        if runs and clock[start] > max(first, clock[runs[-1][0]]):
            rows = np.append((before := runs.pop())[clock[before] < clock[start]], rows)
        runs.append(rows)
    return [series.take(rows) for rows in runs]


def rises(axis: Floats | None) -> bool:
    """A resumed run may repeat a reading now and then."""
    moves = np.diff(axis if axis is not None else [1, 0])
    return bool((moves >= 0).all() and (moves == 0).sum() <= _MOST_REPEATS * len(moves))


def _clock(series: Series) -> Floats | None:
    if series.epoch is not None and (series.step is None or np.ptp(series.epoch)):
        return series.epoch
    return series.step


def _finest_clock(series: Series) -> Floats | None:
    """Steps, unless they stand still or count afresh in each epoch."""
    epoch, step = series.epoch, series.step
    if epoch is None or step is None:
        return _clock(series)
    afresh = ((np.diff(step) < 0) & (np.diff(epoch) >= 0)).any()
    return step if np.ptp(step) and not afresh else epoch


def _until_training_ended(checks: Series, train: Series | None) -> Series:
    """Without the closing checks that no training led up to, such as of the best checkpoint."""
    if (clock := _finest_clock(checks)) is None or len(checks) < 3:
        return checks
    moves = np.diff(clock)
    slack = clock is checks.step and np.median(moves) > 2  # a logger may count the check as a step
    # Where there are several checks an epoch, a clock that stands still says nothing.
    idle = (moves >= 0) & (moves <= slack) & (np.mean(moves == 0) <= _MOST_REPEATS)
    if train and len(checks) > 3:
        idle[-1] |= _is_off_the_clock(checks, train)
    return checks.take(slice(1 + len(np.trim_zeros(~idle, "b"))))


def _is_off_the_clock(checks: Series, train: Series) -> bool:
    """Whether the last check is numbered otherwise than the training before it."""
    own, theirs = _clock(checks), _clock(train)
    if own is None or theirs is None:
        return False
    restarted = (np.diff(theirs) < 0)[train.order[1:] > checks.order[-2]].any()
    goes_back = own[-1] < own[-2] and not (restarted and own[-1] <= own.min())
    counted_on = (  # Lightning numbers it as one more epoch
        checks.step is not None
        and checks.epoch is not None
        and len(train) >= len(checks) - 1
        and not (theirs % 1).any()
        and theirs[-1] == own[-2] < own[-1]
    )
    return bool(goes_back or counted_on)
