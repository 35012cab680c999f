"""`--time-limit`: the greatest effort that is foreseen to fit."""

import math
import re
import time
from collections.abc import Callable
from numbers import Real
from typing import Any, get_args

from fitgap.data.dataset import Dataset
from fitgap.errors import InputError
from fitgap.findings import Finding
from fitgap.study import timing
from fitgap.study.plan import Effort, Plan
from fitgap.training.compute import Compute

_UNITS = {"": 1, "s": 1, "m": 60, "h": 3600}
_MARGIN = 0.8  # of the time left, since a forecast is rough


def seconds_in(limit: object) -> float:
    """Of a number of seconds, or text such as 90s, 10m or 1.5h."""
    spelt = re.fullmatch(r"(\d+\.?\d*|\.\d+) ?(|s|m|h)(?:ec|in|ours?)?", str(limit).strip().lower())
    seconds = (
        float(limit) if isinstance(limit, Real) else spelt and float(spelt[1]) * _UNITS[spelt[2]]
    )
    if not (seconds and 0 < seconds < math.inf):
        raise InputError(f"Give the time limit in seconds, or as 90s, 10m or 2h, not {limit!r}.")
    return seconds


def effort_within(
    limit: float,
    start: float,
    data: Dataset[Any],
    plan_at: Callable[[Effort], Plan],
    compute: Compute,
    extra: float,
) -> tuple[Effort, float]:
    """With the seconds foreseen since `start`. `extra` is further work, as a share of the fit's."""

    def choose() -> tuple[Effort, float]:
        rate = timing.work_per_second(data, plan_at("quick"), compute)
        spent, lanes = time.monotonic() - start, compute.spread.lanes
        needs = {
            e: (1 + extra) * timing.seconds_for(data, plan_at(e), rate, lanes)
            for e in get_args(Effort)
        }
        *_, effort = "quick", *(e for e in needs if needs[e] <= _MARGIN * (limit - spent))
        return effort, round(spent + needs[effort], 1)

    # A resumed run keeps its effort, however fast the machine now seems.
    return compute.store.within(data.train, plan_at("quick")).kept(("effort", limit), choose)


def over_the_limit(foreseen: float, limit: float) -> Finding:
    return Finding(
        "over_time_limit",
        "advice",
        f"Even the least effort is foreseen to take {foreseen:,.0f} s, not {limit:,g}.",
        "Use fewer rows or --remedies, or stop it and go on later with the same command.",
    )
