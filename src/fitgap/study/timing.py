"""Foresee how long a study will take, from a moment's training on this machine."""

import time
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from fitgap.data.dataset import Dataset
from fitgap.data.images.inputs import PLAIN
from fitgap.jobs.store import Store
from fitgap.study import costs
from fitgap.study.plan import Plan
from fitgap.study.sampling import searching_on_a_sample
from fitgap.study.trials import Candidate
from fitgap.training import chunks, engine
from fitgap.training.compute import Compute

_STEPS, _SECONDS, _IMAGES = 200, 0.4, 16
_BESIDES = 1.4  # checks, scoring, and cores that wait for the slowest
_FIXED_SECONDS = 2.0  # the report, and workers that are still starting


class _Enough(Exception):
    pass


def work_per_second(data: Dataset[Any], plan: Plan, compute: Compute) -> float:
    """Of one lane, in the engine's measure."""
    if plan.images and (backbone := plan.images.backbone):
        some = replace(data.train.inputs.take(slice(_IMAGES)), embeddings={})
        backbone.embed(some.take(slice(1)), [PLAIN], compute.device)
        start = time.perf_counter()
        backbone.embed(some, [PLAIN], compute.device)
        work = len(some) * chunks.forward_work(backbone.architecture.products)
        return work / (time.perf_counter() - start) / compute.spread.lanes

    candidate = Candidate(
        plan.networks[0], replace(plan.schedule, steps=_STEPS, checks=1), plan.starter
    )
    jobs = [candidate.job(fold) for fold in data.folds.final] * 4
    chunk, times = chunks.plan_chunks(jobs, data.train.inputs, compute.spread.lanes)[0], []

    def tick(_: float) -> None:
        times.append(time.perf_counter())
        if len(times) > 8 and times[-1] - times[3] > _SECONDS:
            raise _Enough

    setting = replace(costs.setting_for(data, plan, 0, compute), store=Store(), compiled=False)
    with suppress(_Enough):
        engine.train_here(setting, chunk, tick)
    return (
        len(chunk)
        * chunks.work(chunk[0], data.train.inputs)
        / _STEPS
        / float(np.median(np.diff(times)))
    )


def seconds_for(data: Dataset[Any], plan: Plan, rate: float, lanes: int) -> float:
    return (
        _FIXED_SECONDS + _BESIDES * costs.work(*searching_on_a_sample(data, plan, 0)) / rate / lanes
    )
