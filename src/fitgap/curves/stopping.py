"""The early-stopping rule, as a function of the validation history."""

import math
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Stop:
    """Checks count from 0. `best` is None if no loss was finite, and `at` if it never stops."""

    best: int | None
    at: int | None


def apply_stopping_rule(losses: Sequence[float], patience: int, min_delta: float = 0.0) -> Stop:
    """Stop after `patience` checks in a row that fail to beat the best by more than `min_delta`."""
    best, lowest, waited = None, math.inf, 0
    for check, loss in enumerate(losses):
        if math.isfinite(loss) and loss < lowest - min_delta:
            best, lowest, waited = check, loss, 0
        elif (waited := waited + 1) >= patience:
            return Stop(best, check)
    return Stop(best, None)
