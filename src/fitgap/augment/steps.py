"""What a transform boils down to: a kind, a probability and a few numbers."""

from dataclasses import dataclass, field
from enum import IntEnum
from numbers import Integral, Real
from typing import Any

import numpy as np

from fitgap.errors import InputError

Span = float | tuple[float, float]
Size = int | tuple[int, int]

STEP_WIDTH = 10  # the kind, the probability, and up to eight numbers


class Kind(IntEnum):
    """Geometry comes first; those up to RESIZE also set the size of the output."""

    CROP = 0
    RESIZED_CROP = 1
    RESIZE = 2
    MIRROR = 3
    UPEND = 4
    TURN = 5
    ZOOM = 6
    SHIFT = 7
    ROTATE = 8
    SHEAR = 9
    ELASTIC = 10
    JITTER = 11
    GREY = 12
    NOISE = 13
    CUTOUT = 14


@dataclass(frozen=True)
class Transform:
    """`p` is the probability that an image is transformed."""

    p: float = field(default=1.0, kw_only=True)

    def __post_init__(self) -> None:
        self.number("p", 0, 1)
        self.step()

    def step(self) -> tuple[float, ...]:
        """The kind, then its numbers."""
        raise NotImplementedError

    def number(self, name: str, least: float, most: float = np.inf) -> float:
        value = getattr(self, name)
        if not (isinstance(value, Real) and least <= float(value) <= min(most, 1e300)):
            raise self._error(name, f"a number from {least:g} to {most:g}")
        return float(value)

    def span(self, name: str, centre: float, least: float, most: float = np.inf) -> list[float]:
        """A number reaches that far to either side of `centre`; a pair is (low, high)."""
        value = getattr(self, name)
        if isinstance(value, Real):
            value = max(centre - float(value), least), centre + float(value)
        pair = _pair(value, Real)
        if not (pair and np.isfinite(pair).all() and least <= pair[0] <= pair[1] <= most):
            rule = f"a number, 0 or more, or a pair (low, high), within {least:g} to {most:g}"
            raise self._error(name, rule)
        return pair

    def pixels(self, name: str, least: int = 1) -> list[float]:
        value = getattr(self, name)
        pair = _pair((value, value) if isinstance(value, Integral) else value, Integral)
        if not pair or min(pair) < least:
            raise self._error(
                name, f"a whole number of pixels, {least} or more, or (height, width)"
            )
        return pair

    def _error(self, name: str, rule: str) -> InputError:
        value = getattr(self, name)
        return InputError(f"{type(self).__name__}'s {name} must be {rule}, not {value!r}.")


def _pair(value: Any, kind: type) -> list[float]:
    is_pair = isinstance(value, tuple | list) and len(value) == 2
    return list(map(float, value)) if is_pair and all(isinstance(v, kind) for v in value) else []
