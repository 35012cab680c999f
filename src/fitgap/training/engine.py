"""Split jobs into populations that fit the cores and their caches, and train them."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise

import torch

from fitgap.jobs.sharing import Advance, share_out
from fitgap.jobs.workers import start_workers, usable_cores
from fitgap.remedies.modules import own_randomness
from fitgap.seeding import stream
from fitgap.training.jobs import Job, Trained
from fitgap.training.loop import Setting, train_population

# Numbers that a step touches, per population. Below the first, Python's overhead rules;
# above the second, a population outgrows the cache.
_SMALLEST, _LARGEST = 80_000, 1_500_000
_PRODUCTS_PER_WORK = 50  # in training, so many take as long as touching one number


def train(setting: Setting, jobs: Sequence[Job], advance: Advance) -> list[Trained]:
    """A result per job, in order. `advance` hears of each amount of `work` as it is done."""
    inputs, threads = setting.examples.inputs, torch.get_num_threads()
    cores = min(threads, usable_cores()) if setting.device.type == "cpu" else 1
    chunks = plan_chunks(jobs, inputs, cores)
    costs = {chunk[0]: len(chunk) * work(chunk[0], inputs) for chunk in chunks}
    networks = {job.network for job in jobs}
    ready = start_workers(__name__, networks)[: cores - 1] if cores > 1 else []
    try:
        outcomes = share_out(
            partial(_train_on_one_core, setting),
            chunks,
            ready,
            lambda chunk, share: advance(share * costs[chunk[0]]),
        )
    finally:
        torch.set_num_threads(threads)
    trained = {
        job: result
        for chunk, results in zip(chunks, outcomes, strict=True)
        for job, result in zip(chunk, results, strict=True)
    }
    return [trained[job] for job in jobs]


def _train_on_one_core(setting: Setting, chunk: list[Job], advance: Advance) -> list[Trained]:
    """Populations scale across cores better than their small operations do."""
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)  # for this thread only; tiny gradients are slow otherwise
    # A user's model draws from the global generators.
    with own_randomness(int(stream(setting.seed, "model", chunk[0].fold.number).integers(2**31))):
        return train_population(setting, chunk, advance)


def plan_chunks(jobs: Sequence[Job], inputs: object, cores: int) -> list[list[Job]]:
    """Even populations of like jobs, the costliest first, enough of them to keep `cores` busy."""
    kinds: dict[object, list[Job]] = {}
    for job in jobs:
        kinds.setdefault((job.network, replace(job.schedule, learning_rate=0)), []).append(job)
    chunks = []
    for alike in kinds.values():
        size = len(alike) * footprint(alike[0], inputs)
        share = math.ceil(cores / len(kinds))
        count = math.ceil(size / _LARGEST / share) * share
        count = max(1, min(count, size // _SMALLEST, len(alike)))
        count = count if alike[0].network.batched else len(alike)
        bounds = [len(alike) * part // count for part in range(count + 1)]
        chunks += [alike[start:end] for start, end in pairwise(bounds)]
    return sorted(chunks, key=lambda chunk: -len(chunk) * work(chunk[0], inputs))


def footprint(job: Job, inputs: object) -> int:
    """The weights and activations of one member: a measure of its memory."""
    size = job.network.size(inputs)
    return size.weights + job.schedule.batch_size * size.activations


def work(job: Job, inputs: object) -> int:
    """A measure of a job's time."""
    products = job.schedule.batch_size * job.network.size(inputs).products
    return job.schedule.steps * (footprint(job, inputs) + products // _PRODUCTS_PER_WORK)


def forward_work(products: int) -> float:
    """Of predicting one row, in the same measure."""
    return products / _PRODUCTS_PER_WORK / 3
