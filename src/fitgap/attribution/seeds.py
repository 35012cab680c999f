"""Gains and their intervals from trainings that are paired by seed."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from fitgap.attribution.designs import Design, Losses
from fitgap.attribution.intervals import Estimate, mean_of, student

Reading = Literal["helped", "hurt", "no detectable effect", "too few seeds to tell"]

NEGLIGIBLE = 0.01  # of the baseline's score
_POWER, _MOST_SEEDS = 0.8, 1000


@dataclass(frozen=True)
class Effect:
    """`more_seeds` is 0 once it is decided, and None if no practical number would decide it."""

    gain: Estimate
    alone: Estimate
    if_removed: Estimate
    interactions: dict[str, Estimate]
    reading: Reading
    more_seeds: int | None


def effects(factors: Sequence[str], by_seed: Mapping[int, Losses]) -> dict[str, Effect]:
    """Every seed has a loss for each combination of its design."""
    negligible = NEGLIGIBLE * abs(np.mean([losses[frozenset()] for losses in by_seed.values()]))
    designs = [(Design.of(factors, seed), losses) for seed, losses in by_seed.items()]
    size = max(abs(loss) for losses in by_seed.values() for loss in losses.values())

    def over_seeds(measure: Callable[..., float], *names: str) -> Estimate:
        values = np.array([measure(design, losses, *names) for design, losses in designs])
        return mean_of(np.where(np.abs(values) < 1e-12 * size, 0, values))  # rounding is no effect

    def effect(factor: str) -> Effect:
        gain = over_seeds(Design.gain, factor)
        reading = gain.reading(float(negligible))
        return Effect(
            gain,
            over_seeds(Design.alone, factor),
            over_seeds(Design.if_removed, factor),
            {
                each: over_seeds(Design.interaction, factor, each)
                for each in factors
                if each != factor
            },
            reading or "too few seeds to tell",
            0 if reading else _more_seeds(gain, len(designs), float(negligible)),
        )

    return {factor: effect(factor) for factor in factors}


def stands_out(estimate: Estimate, seeds: int, among: int) -> bool:
    """Whether it is clear of zero even when so many are looked at (Bonferroni)."""
    widening = student(seeds, 1 - 0.025 / among) / student(seeds)
    return abs(estimate.value) > (estimate.interval[1] - estimate.value) * widening


def _more_seeds(gain: Estimate, seeds: int, negligible: float) -> int | None:
    """For a likely decision either way, if the gain and its scatter are as they seem."""
    if seeds < 2:
        return 2  # to see any scatter
    scatter = (gain.interval[1] - gain.value) / student(seeds) * math.sqrt(seeds)
    margin = max(abs(gain.value), negligible - abs(gain.value))
    for total in range(seeds + 1, _MOST_SEEDS + 1):
        if (student(total) + student(total, _POWER)) * scatter <= margin * math.sqrt(total):
            return total - seeds
    return None
