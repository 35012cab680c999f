"""What a pair of curves does, in measures that have no unit."""

from dataclasses import dataclass

import numpy as np

from fitgap.curves.noise import Floats, levels, noise_of

_RISE_WORTH_NOTING, _FALL_WORTH_NOTING, _STALLED = 0.045, 0.03, 0.007
_OTHER_SCALE = 2.5


@dataclass(frozen=True)
class Shape:
    """`rise` and `fall` are in margins: from 1 on, they are beyond noise and worth noting."""

    rise: float  # of validation loss, from its lowest level to its last
    fall: float  # of validation loss, to new lows in the last quarter
    noise: float  # as a share of validation loss
    fitted_more: bool  # training loss went on falling after validation loss was lowest


def shape_of(train: Floats, val: Floats) -> Shape:
    """Of finite validation losses. `train` may be all NaN."""
    relative, count = _relative(val), len(val)
    window = max(3, min(count // 6, 10), count // 10) if count >= 8 else 1
    level, fitted = levels(relative, window), levels(train, window)
    lowest, noise = int(level.argmin()), noise_of(relative)
    # Wide, since the lowest of many levels is lucky; wider, if few points tell the noise.
    doubt = noise * np.sqrt(2 / window) * (3.3 + 16 / count)
    quarter, tenth = (level[: max(1, len(level) - max(1, count // n))] for n in (4, 10))
    fall = (quarter.min() - level[-1]) / max(doubt / 3, _FALL_WORTH_NOTING)
    lately = (tenth[-1] - level[-1] + doubt / 3) / _STALLED  # a decaying rate ends on a flat
    return Shape(
        rise=float((level[-1] - level[lowest]) / max(doubt, _RISE_WORTH_NOTING)),
        fall=float(min(fall, lately)) if val.argmin() >= count / 2 else 0,
        noise=noise,
        fitted_more=not fitted[-1] > fitted[lowest] + 0.02 * abs(fitted[lowest]),
    )


def scale_between(train: Floats, val: Floats) -> float | None:
    """Validation over training loss, if they are too far apart from the start to be one measure."""
    if not ((train > 0).all() and (val > 0).all() and len(val) > 2):
        return None
    ratios = val / train
    apart = ratios.min() > _OTHER_SCALE or np.quantile(ratios, 0.8) < 1 / _OTHER_SCALE**1.5
    return float(np.median(ratios[:3])) if apart else None


def gap_opens(train: Floats, val: Floats) -> int | None:
    """The check from which validation loss stays a tenth above training loss."""
    window = 3 if len(val) >= 8 else 1
    closed = np.flatnonzero(~(levels(val - train - 0.1 * np.abs(val), window) > 0))
    first = int(closed[-1]) + 1 if len(closed) else 0
    return first + window // 2 * bool(first) if first <= len(val) - window else None


def _relative(values: Floats) -> Floats:
    """So that a difference is a share of the loss."""
    if values.min() > 0:
        return np.log(values)
    return values / (float(np.abs(values[len(values) // 2 :]).mean()) or 1)
