"""Hold some remedies at the user's strengths, and search only the rest."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from numbers import Real
from typing import Any

from fitgap.errors import InputError, check_choice
from fitgap.remedies.recipe import REMEDIES
from fitgap.study.plan import Plan
from fitgap.training.networks.base import altered

_RANGES = {
    "dropout": "the share dropped, from 0 to below 1",
    "weight_decay": "0 or more, as in AdamW",
    "early_stopping": "a patience: a whole number of checks, or 0 for off",
    "augmentation": "from 0 to 1, or to 3 for images from scratch",
}


def fixed_strengths(remedies: str | Iterable[str] | None, given: Any) -> dict[str, float]:
    """A remedy that is left out of `remedies` is fixed at zero, unless it is `given`."""
    if not isinstance(given, Mapping | None) or not isinstance(remedies, Iterable | None):
        raise InputError('Give remedies as a list, and strengths as in set={"dropout": 0.5}.')
    listed = (
        remedies.split(",")
        if isinstance(remedies, str)
        else REMEDIES
        if remedies is None
        else remedies
    )
    searched = {_remedy(name) for name in listed if name not in ("", "none")}
    fixed: dict[str, float] = {name: 0 for name in REMEDIES if name not in searched}
    for spelt, value in (given or {}).items():
        name, is_number = _remedy(spelt), isinstance(value, Real) and 0 <= float(value) < math.inf
        if (
            not is_number
            or (name == "dropout" and value >= 1)
            or (name == "early_stopping" and value % 1)
        ):
            raise _out_of_range(name, value)
        fixed[name] = int(value) if name == "early_stopping" else float(value)
    return fixed


def with_fixed(plan: Plan, fixed: Mapping[str, float]) -> Plan:
    if not fixed:
        return plan
    for name, value in fixed.items():
        if value and name not in (*plan.strengths, "early_stopping"):
            raise InputError(f"This model has no place for {name}, so it cannot be set.")
    from_scratch = plan.networks[0].families and not (plan.images and plan.images.backbone)
    if fixed.get("augmentation", 0) > (3 if from_scratch else 1):
        raise _out_of_range("augmentation", fixed["augmentation"])
    if fixed.get("weight_decay", 0) * max(plan.rates or [plan.schedule.learning_rate]) >= 1:
        raise InputError("So much weight decay would erase every weight at each step. Set less.")

    strengths = {
        n: (fixed[n],) if n in fixed else s for n, s in plan.strengths.items() if fixed.get(n, 1)
    }
    held, images = tuple(sorted(fixed.items())), plan.images
    if images and (finalist := images.finalist):
        images = replace(
            images, finalist=replace(finalist, schedule=replace(finalist.schedule, fixed=held))
        )
    networks = plan.networks
    if "augmentation" not in strengths and networks[0].families:
        networks = tuple(altered(each, families=()) for each in networks)
    schedule = replace(plan.schedule, fixed=held)
    return replace(plan, networks=networks, schedule=schedule, strengths=strengths, images=images)


def _remedy(spelt: object) -> str:
    check_choice("remedy", name := str(spelt).strip().lower().replace("-", "_"), REMEDIES)
    return name


def _out_of_range(name: str, value: object) -> InputError:
    return InputError(f"The strength of {name} is {_RANGES[name]}, not {value!r}.")
