"""A check per task. Each tries the answer on cases of its own, and raises a `Hint` if it fails."""

from collections.abc import Callable

from fitgap.course.notebooks.checks import judging, remedies
from fitgap.course.notebooks.checks.hints import Hint

__all__ = ["CHECKS", "Hint"]

CHECKS: dict[int, Callable[..., None]] = {
    1: judging.gap,
    2: judging.curves,
    3: remedies.dropout,
    4: remedies.decay,
    5: remedies.stopping,
    6: remedies.augmentation,
    7: judging.attribution,
}
