"""Which combinations of factors to train under one seed, and what their losses say."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from fitgap.attribution.shapley import Combination, on_off_combinations, shapley_gain
from fitgap.seeding import stream

MOST_EXACT = 6
_PAIRS_OF_ORDERS = 2

Losses = Mapping[Combination, float]


@dataclass(frozen=True)
class Design:
    """Every combination; or, past MOST_EXACT factors, those along a few `orders` of switching on.

    Each seed has its own orders, so the luck of sampling shows in the scatter between seeds.
    """

    factors: tuple[str, ...]
    orders: tuple[tuple[str, ...], ...] = ()

    @staticmethod
    def of(factors: Sequence[str], seed: int) -> "Design":
        if len(factors) <= MOST_EXACT:
            return Design(tuple(factors))
        rng = stream(seed, "orders")
        drawn = [tuple(rng.permutation(sorted(factors)).tolist()) for _ in range(_PAIRS_OF_ORDERS)]
        # An order and its reverse share each pairwise interaction exactly.
        return Design(tuple(factors), (*drawn, *(order[::-1] for order in drawn)))

    @property
    def combinations(self) -> list[Combination]:
        if not self.orders:
            return list(on_off_combinations(self.factors))
        every = frozenset(self.factors)
        few = [frozenset(on) for size in range(3) for on in combinations(self.factors, size)]
        along = [frozenset(order[:size]) for order in self.orders for size in range(len(order))]
        return list(dict.fromkeys([*few, *along, *(every - {f} for f in self.factors), every]))

    def gain(self, losses: Losses, factor: str) -> float:
        if not self.orders:
            return float(shapley_gain(losses, factor))
        befores = [frozenset(order[: order.index(factor)]) for order in self.orders]
        return float(np.mean([losses[before] - losses[before | {factor}] for before in befores]))

    def alone(self, losses: Losses, factor: str) -> float:
        return losses[frozenset()] - losses[frozenset([factor])]

    def if_removed(self, losses: Losses, factor: str) -> float:
        return losses[frozenset(self.factors) - {factor}] - losses[frozenset(self.factors)]

    def interaction(self, losses: Losses, factor: str, other: str) -> float:
        """How much more `factor` gains with `other` on than off; if sampled, with the rest off."""
        rest = [factor] if self.orders else [each for each in self.factors if each != other]
        change = {on: losses[on | {other}] - losses[on] for on in on_off_combinations(rest)}
        return float(shapley_gain(change, factor))
