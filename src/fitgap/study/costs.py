"""What a study will need, in the engine's measure of work and in memory."""

from typing import Any

from fitgap.data.dataset import Dataset
from fitgap.jobs.workers import usable_cores
from fitgap.study.images.planning import extra_work
from fitgap.study.plan import Plan
from fitgap.study.trials import Candidate
from fitgap.training import chunks
from fitgap.training.compute import Compute
from fitgap.training.hardware import dtype_for
from fitgap.training.loop import Setting
from fitgap.training.objective import Objective


def setting_for(data: Dataset[Any], plan: Plan, seed: int, compute: Compute) -> Setting:
    device, dtype = compute.device, dtype_for(_largest(plan).network, compute.device)
    return Setting(
        data.train, Objective(data.target), seed, device, dtype, {}, compute.store, compute.compiled
    )


def _largest(plan: Plan) -> Candidate:
    return (plan.images and plan.images.finalist) or Candidate(plan.networks[0], plan.schedule)


def _likely_jobs(data: Dataset[Any], plan: Plan) -> int:
    folds = data.folds
    recipes = len(plan.rates or plan.networks) + len(plan.sweep) + (4 if plan.images else 6)
    switched = 4 if plan.images else 8
    longer = (plan.final_steps or plan.schedule.steps) / plan.schedule.steps
    return recipes * len(folds.search) + round(
        longer * switched * len(set(folds.final) - set(folds.search))
    )


def work(data: Dataset[Any], plan: Plan) -> float:
    job = Candidate(plan.networks[0], plan.schedule).job(data.folds.final[0])
    extra = extra_work(data, plan) if plan.images else 0
    return _likely_jobs(data, plan) * chunks.work(job, data.train.inputs) + extra


def memory(data: Dataset[Any], plan: Plan) -> float:
    """Bytes: snapshots and predictions, and the largest training on every core."""
    inputs, folds = data.train.inputs, data.folds.final
    usual = Candidate(plan.networks[0], plan.schedule)
    largest = _largest(plan)
    outputs = usual.network.outputs
    kept = 2 * (4 * usual.network.size(inputs).weights + 8 * outputs * len(folds[0].val))
    scored = 5 * 8 * len(folds) * len(data.test.labels) * outputs
    at_once = (
        min(usable_cores(), len(folds))
        * chunks.BYTES_PER_NUMBER
        * chunks.footprint(largest.job(folds[0]), inputs)
    )
    finalists = 12 * len(folds) * largest.network.size(inputs).weights
    return (_likely_jobs(data, plan) + 20) * kept + scored + at_once + finalists
