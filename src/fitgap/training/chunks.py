"""Measure jobs, and split them into populations that fit a core's cache or a GPU's memory."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from fitgap.training.jobs import Job

Chunk = list[Job]

BYTES_PER_NUMBER = 24  # of a footprint: with gradients, the optimiser's state and temporaries

# Numbers that a step touches, per population. Below the first, Python's overhead rules;
# above the second, a population outgrows the cache.
_SMALLEST, _LARGEST = 80_000, 1_500_000
_SHARE_OF_A_CARD = 0.25
_PRODUCTS_PER_WORK = 50  # in training, so many take as long as touching one number


def plan_chunks(
    jobs: Sequence[Job], inputs: object, lanes: int, card: int | None = None
) -> list[Chunk]:
    """Even populations of like jobs, the costliest first, enough of them to keep `lanes` busy.

    `card` is a GPU's memory, in bytes.
    """
    largest = _SHARE_OF_A_CARD * card / BYTES_PER_NUMBER if card else _LARGEST
    kinds: dict[object, list[Job]] = {}
    for job in jobs:
        kinds.setdefault((job.network, replace(job.schedule, learning_rate=0)), []).append(job)
    chunks = []
    for alike in kinds.values():
        size = len(alike) * footprint(alike[0], inputs)
        share = math.ceil(lanes / len(kinds))
        count = math.ceil(size / largest / share) * share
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
