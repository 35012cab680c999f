"""A curve's trend, and its scatter about it."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

Floats = NDArray[np.float64]


def noise_of(values: Floats) -> float:
    """Second differences cancel the trend, and have 6x the variance. Spikes count only in part."""
    bends = np.abs(np.diff(values[len(values) // 4 :], 2))
    if not len(bends):
        return 0.0
    return float(np.minimum(bends, 4 * np.median(bends) + 1e-300).mean() * np.sqrt(np.pi / 2 / 6))


def levels(values: Floats, window: int) -> Floats:
    """Of each full window: the mean of its middle half, which a spike cannot move."""
    stride = 1 + max(window // 50, window // 5 - 200)  # wide windows that overlap say the same
    windows = np.sort(sliding_window_view(values, window)[::-1][::stride][::-1], axis=1)
    cut = (window + 1) // 4
    middles = windows[:, cut : window - cut].mean(axis=1)
    return np.repeat(middles, stride)[-(len(values) - window + 1) :]
