"""The early-stopping rule. It sees only numbers, so every loop and framework can share it."""

import math
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Literal, NamedTuple, get_args

from fitgap.errors import InputError, check_choice

Mode = Literal["min", "max"]


class Standing(NamedTuple):
    """Where a training stands after some `checks`. `best` counts from 0; None if none was finite.

    `lowest` and `bar` are losses, so a score is negated. Progress is measured against `bar`.
    """

    checks: int = 0
    best: int | None = None
    lowest: float = math.inf
    bar: float = math.inf
    waited: int = 0
    stopped: bool = False


@dataclass(frozen=True)
class Rule:
    """Stop after `patience` checks in a row without progress of more than `min_delta`.

    The first `warmup` checks use up no patience. The best check is the very best, however
    slightly so: `min_delta` decides when to stop, never what to keep.
    """

    patience: int
    min_delta: float = 0.0
    mode: Mode = "min"
    warmup: int = 0

    def __post_init__(self) -> None:
        check_choice("mode", self.mode, get_args(Mode))
        for name, least in (("patience", 1), ("warmup", 0)):
            if not (isinstance(count := getattr(self, name), Integral) and int(count) >= least):
                raise InputError(f"The {name} counts checks, {least} or more, not {count!r}.")
        delta: object = self.min_delta
        if not (isinstance(delta, Real) and 0 <= float(delta) < math.inf):
            raise InputError(f"min_delta must be 0 or more, in either mode, not {delta!r}.")

    def after(self, before: Standing, value: float) -> Standing:
        checks, best, lowest, bar, waited, _ = before
        loss = (value if self.mode == "min" else -value) if math.isfinite(value) else math.inf
        if loss < lowest:
            best, lowest = checks, loss
        if loss < bar - self.min_delta:
            bar, waited = loss, 0
        elif checks >= self.warmup:
            waited += 1
        return Standing(checks + 1, best, lowest, bar, waited, waited >= self.patience)
