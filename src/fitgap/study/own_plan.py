"""The schedule and the strengths to try on a user's model, which is never altered."""

import math
from dataclasses import dataclass, replace
from typing import Any

from fitgap.augment.presets import FAMILIES, PRESETS
from fitgap.data.dataset import Dataset
from fitgap.data.images.inputs import Pictures
from fitgap.data.samples import Samples
from fitgap.study import table_plan
from fitgap.study.images import planning
from fitgap.study.plan import LENGTH, Effort, ImagePlan, Plan, with_decay
from fitgap.training.jobs import Schedule
from fitgap.training.networks.base import Network
from fitgap.training.networks.head import Head
from fitgap.training.networks.own.network import Own

_CHEAP_PRODUCTS = 500_000  # a row
_LARGE_WEIGHTS = 2_000_000  # such a model may well be pretrained, so a gentle rate is tried


@dataclass(frozen=True)
class Pacing:
    """What the user fixed of the schedule."""

    epochs: float | None = None
    batch_size: int | None = None
    learning_rate: float | None = None


def plan_for_own(
    data: Dataset[Any], network: Own, effort: Effort, preset: str | None, pacing: Pacing
) -> Plan:
    inputs, rates = data.train.inputs, _rates(network, effort, pacing)
    schedule = _schedule(len(data.folds.final[0].train), network, effort, pacing, rates[0])
    strengths = dict(table_plan.STRENGTHS[effort])
    if isinstance(inputs, Pictures) or (isinstance(inputs, Samples) and inputs.are_images):
        network = replace(network, families=PRESETS[preset] if preset else FAMILIES)
        strengths = dict(planning.FROM_SCRATCH[effort])
    if network.whole_numbers:
        del strengths["augmentation"]
    if own := network.own_dropout:  # its author's choice is tried too
        strengths["dropout"] = tuple(dict.fromkeys([round(own, 4), *strengths["dropout"]]))
    elif own is None and not network.added_dropout:
        del strengths["dropout"]
    images = (
        ImagePlan(preset, schedule.halved, 2, None, 2) if isinstance(inputs, Pictures) else None
    )
    return Plan(
        (network,), schedule, with_decay(strengths, schedule), _linear(data), images, rates=rates
    )


def _rates(network: Own, effort: Effort, pacing: Pacing) -> tuple[float, ...]:
    if pacing.learning_rate:
        return (pacing.learning_rate,)
    if network.counts.weights > _LARGE_WEIGHTS:
        return (5e-4, 5e-5, 3e-3)[: 2 if effort == "quick" else 3]
    return (3e-3, 1.5e-2, 6e-4)[: 2 if effort == "quick" else 3]


def _schedule(rows: int, network: Own, effort: Effort, pacing: Pacing, rate: float) -> Schedule:
    batch_size = pacing.batch_size or (128 if network.batched else 64 if rows >= 500 else 32)
    if pacing.epochs:
        steps = pacing.epochs * rows / batch_size
    elif network.counts.products <= _CHEAP_PRODUCTS:
        steps = max(150, table_plan.usual_steps(rows, effort))
    else:
        usual = min(max(rows, 500), 2000)
        steps = max(30, 20 * usual * (rows / usual) ** 0.4 * LENGTH[effort] / batch_size)
    steps = math.ceil(steps)
    return Schedule(steps, batch_size, rate, min(steps, 24 if network.batched else 12), warmup=0.1)


def _linear(data: Dataset[Any]) -> Network:
    inputs = data.train.inputs
    if isinstance(inputs, Samples):
        return Head("values", inputs.values[0].size, len(data.target.classes) or 1)
    return planning.linear(data) if isinstance(inputs, Pictures) else table_plan.linear(data)
