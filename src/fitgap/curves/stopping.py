"""The early-stopping rule, as a function of the validation history."""

import math
from collections.abc import Sequence


def best_check(losses: Sequence[float], patience: int) -> int | None:
    """The check, from 0, that is restored by stopping after `patience` checks without a new low.

    None if no loss until then is finite.
    """
    best, lowest, waited = None, math.inf, 0
    for check, loss in enumerate(losses):
        if math.isfinite(loss) and loss < lowest:
            best, lowest, waited = check, loss, 0
        elif (waited := waited + 1) >= patience:
            break
    return best
