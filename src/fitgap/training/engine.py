"""Split jobs into populations that fit the cores and their caches, and train them."""

import math
from collections.abc import Sequence
from itertools import pairwise

import torch

from fitgap.data.encoding import Inputs
from fitgap.jobs.threads import Advance, run_on_threads
from fitgap.training.jobs import Job, Trained
from fitgap.training.loop import Setting, train_population
from fitgap.training.network import EMBEDDING_WIDTH

# Numbers that a step touches, per population. Below the first, Python's overhead rules and more
# threads only queue for its lock; above the second, a population outgrows the cache.
_SMALLEST, _LARGEST = 150_000, 1_500_000


def train(setting: Setting, jobs: Sequence[Job], advance: Advance) -> list[Trained]:
    """A result per job, in order. `advance` is told the footprint of every member-step taken."""
    threads = torch.get_num_threads()
    chunks = plan_chunks(
        jobs, setting.examples.inputs, threads if setting.device.type == "cpu" else 1
    )

    def train_chunk(chunk: list[Job], advance: Advance) -> list[Trained]:
        # Populations scale across cores better than their small operations do.
        torch.set_num_threads(1)
        torch.set_flush_denormal(True)  # for this thread only; tiny gradients are slow otherwise
        cost = footprint(chunk[0], setting.examples.inputs)
        return train_population(setting, chunk, lambda members: advance(members * cost))

    try:
        outcomes = run_on_threads(train_chunk, chunks, threads, advance)
    finally:
        torch.set_num_threads(threads)
    trained = {
        job: result
        for chunk, results in zip(chunks, outcomes, strict=True)
        for job, result in zip(chunk, results, strict=True)
    }
    return [trained[job] for job in jobs]


def plan_chunks(jobs: Sequence[Job], inputs: Inputs, threads: int) -> list[list[Job]]:
    """Even populations of like jobs, the costliest first, enough of them to keep `threads` busy."""
    kinds: dict[object, list[Job]] = {}
    for job in jobs:
        kinds.setdefault((job.network, job.schedule), []).append(job)
    chunks = []
    for alike in kinds.values():
        size = len(alike) * footprint(alike[0], inputs)
        share = math.ceil(threads / len(kinds))
        count = math.ceil(size / _LARGEST / share) * share
        count = max(1, min(count, size // _SMALLEST, len(alike)))
        bounds = [len(alike) * part // count for part in range(count + 1)]
        chunks += [alike[start:end] for start, end in pairwise(bounds)]
    return sorted(chunks, key=lambda chunk: -len(chunk) * work(chunk[0], inputs))


def footprint(job: Job, inputs: Inputs) -> int:
    """The weights and activations of one member: a measure of its memory and its time per step."""
    widths = job.network.widths(inputs)
    weights = sum(before * after for before, after in pairwise(widths))
    return (
        weights + job.network.vocabulary * EMBEDDING_WIDTH + job.schedule.batch_size * sum(widths)
    )


def work(job: Job, inputs: Inputs) -> int:
    return job.schedule.steps * footprint(job, inputs)
