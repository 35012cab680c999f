"""When rows are plentiful, choose the strengths on a sample of them."""

from dataclasses import replace
from typing import Any

from fitgap.data.dataset import Dataset
from fitgap.data.splits import Fold
from fitgap.seeding import stream
from fitgap.study.plan import Plan

_PLENTY, _SMALLEST_SHARE, _FOLDS = 50_000, 0.2, 2


def searching_on_a_sample(data: Dataset[Any], plan: Plan, seed: int) -> tuple[Dataset[Any], Plan]:
    """For as many epochs as on every row, so that the network overfits about as much."""
    share = max(_SMALLEST_SHARE, _PLENTY / len(data.folds.final[0].train))
    if share > 0.5 or plan.images:  # a search on images sees each at most a few times already
        return data, plan
    folds = tuple(
        Fold(
            fold.number,
            stream(seed, "sample", fold.number).permutation(fold.train)[
                : int(share * len(fold.train))
            ],
            fold.val,
        )
        for fold in data.folds.search[:_FOLDS]
    )
    short = replace(
        plan.schedule, steps=max(plan.schedule.checks, round(share * plan.schedule.steps))
    )
    sampled = replace(plan.on(short), final_steps=plan.schedule.steps)
    return replace(data, folds=replace(data.folds, search=folds)), sampled
