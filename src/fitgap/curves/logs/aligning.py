"""From picked series to one run's curves, with an entry per validation check."""

from dataclasses import dataclass, replace

import numpy as np

from fitgap.curves.history import Curves
from fitgap.curves.logs.names import LOSSES, SCORES, read_name, words_of
from fitgap.curves.logs.picking import Names, Picked
from fitgap.curves.logs.runs import last_run, rises, runs_of
from fitgap.curves.logs.series import Log, Series
from fitgap.curves.noise import Floats
from fitgap.curves.scores import Score

_MOST_WITHOUT_VALIDATION = 1000


@dataclass(frozen=True)
class Aligned:
    """`steps` go with the checks, if the log has them. `runs` is how many the log holds."""

    curves: Curves
    unit: str
    score: Score | None
    steps: tuple[float, ...] | None
    runs: int


def align(log: Log, picked: Picked) -> Aligned:
    train, val = _as_loss(log, picked.train), _as_loss(log, picked.val)
    if val and read_name(picked.val[0]).measure == "loss":
        val = val.take(slice(int(np.argmax(val.values != 0)), None))  # Ultralytics: 0 if skipped
    leading = val or train
    assert leading
    checks, earlier = last_run(leading, train if val else None)
    if not val:
        checks = checks.take(slice(None, None, 1 + len(checks) // _MOST_WITHOUT_VALIDATION))
    nothing = np.full(len(checks), np.nan)
    if train and len(train) == 1 and len(checks) > 2:  # a closing average, not a curve
        train = None
    at, unit = _axis(checks)
    if train and checks.epoch is checks.step is None and len(train) > len(checks) + 1:
        unit = "check"  # training was logged each batch, or validation skipped epochs
    if any("epoch" in words_of(key) for key in picked.val) and (np.diff(at) == 1).all():
        unit = "epoch"  # TensorBoard calls every clock a step
    trained = _at_checks(_without_empty_epochs(train), checks, mean=True) if train else nothing
    series = at, trained, checks.values if val else nothing
    score = None
    if picked.metric:
        values = _at_checks(log.series[picked.metric], checks, mean=False)
        score = Score(
            picked.metric, tuple(values.tolist()), read_name(picked.metric).measure not in LOSSES
        )
    steps = None if checks.step is None else tuple(checks.step.tolist())
    curves = Curves(*(tuple(each.tolist()) for each in series))
    return Aligned(curves, unit, score, steps, earlier + 1 + log.others)


def _as_loss(log: Log, names: Names) -> Series | None:
    """The sum of the parts. A score becomes its distance from a perfect one."""
    if not names:
        return None
    parts = [log.series[key] for key in names]
    shortest = min(parts, key=len)
    values = np.sum(
        [
            _at_checks(part, shortest, False) if len(part) > len(shortest) else part.values
            for part in parts
        ],
        axis=0,
    )
    if (measure := read_name(names[0]).measure) in SCORES:
        highest = np.nanmax(values, initial=0)
        unbounded = measure == "psnr" or highest > 100
        values = -values if unbounded else (100 if highest > 1 else 1) - values
    return replace(shortest, values=values)


def _axis(checks: Series) -> tuple[Floats, str]:
    epoch, step = (axis if rises(axis) else None for axis in (checks.epoch, checks.step))
    if epoch is not None and (step is None or not (epoch % 1).any()):
        return epoch, "epoch"
    if step is not None:
        return step, "step"
    return np.arange(1.0, len(checks) + 1), "epoch" if checks.epoch is None else "check"


def _without_empty_epochs(train: Series) -> Series:
    """Keras logs a loss of 0 for an epoch in which the data ran out."""
    zero = train.values == 0
    return train.take(~zero) if (zero[:-1] & (train.values[1:] > 0)).any() else train


def _at_checks(series: Series, checks: Series, mean: bool) -> Floats:
    """What was logged with each check; or else the `mean`, or the last, since the check before."""
    runs = runs_of(series)
    series = next((run for run in runs[::-1] if run.order[0] <= checks.order[-1]), runs[0])
    places = np.searchsorted(series.order, checks.order).clip(max=len(series) - 1)
    if (series.order[places] == checks.order).all() and rises(checks.order):
        return series.take(places).values
    own, theirs = _shared_axis(series, checks)
    bins = np.searchsorted(theirs, own)
    values = np.full(len(theirs) + 1, np.nan)
    counts = np.bincount(bins, minlength=len(values))
    if mean:
        values = np.bincount(bins, series.values, len(values)) / np.maximum(counts, 1)
    else:
        values[bins] = series.values
    return np.where(counts[:-1] > 0, values[:-1], np.interp(theirs, own, series.values))


def _shared_axis(series: Series, checks: Series) -> tuple[Floats, Floats]:
    for own, theirs in ((series.step, checks.step), (series.epoch, checks.epoch)):
        if own is not None and theirs is not None and rises(theirs) and (np.diff(own) >= 0).all():
            if own[-1] > 3 * theirs[-1] + 3 and len(theirs) > 1:  # batches beside epochs
                break
            return own, theirs
    return np.maximum.accumulate(series.order), np.maximum.accumulate(checks.order)
