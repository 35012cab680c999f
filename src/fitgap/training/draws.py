"""Every random draw of training. A member's draws depend on its fold, never on its slot."""

from collections.abc import Iterator, Sequence
from itertools import count

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from fitgap.data.splits import Fold
from fitgap.remedies.masks import MaskPool
from fitgap.seeding import stream
from fitgap.training.jobs import Job
from fitgap.training.networks.base import Draws

_BLOCK = 128  # steps drawn at once


def draw_steps(
    jobs: Sequence[Job], seed: int, dtype: torch.dtype, device: torch.device
) -> Iterator[Draws]:
    batch, widths = jobs[0].schedule.batch_size, jobs[0].network.dropped
    folds = list(dict.fromkeys(job.fold for job in jobs))
    fold_of_member = torch.tensor([folds.index(job.fold) for job in jobs], device=device)
    dropouts = tuple(job.recipe.dropout for job in jobs)
    rates = torch.tensor(dropouts, dtype=torch.float64, device=device)
    strengths = torch.tensor([[job.recipe.augmentation] for job in jobs], device=device)
    orders = [_epochs(fold, seed, _BLOCK * batch) for fold in folds]
    window = batch * max(widths, default=0)

    def per_member(per_fold: Sequence[NDArray[np.generic]]) -> Tensor:
        return torch.from_numpy(np.stack(per_fold)).to(device)[fold_of_member]

    def uniform(purpose: str, block: int, *shape: int) -> Tensor:
        streams = (stream(seed, purpose, fold.number, block) for fold in folds)
        return per_member([rng.random(shape, np.float32) for rng in streams])

    for block in count():
        rows = per_member([next(order).reshape(_BLOCK, batch) for order in orders])
        pool = chances = None
        if widths and rates.any():
            pool = MaskPool(uniform("dropout", block, 2 * window), rates, dtype)
        if strengths.any():
            chances = uniform("augmentation", block, _BLOCK, batch)
        offsets = stream(seed, "windows", block).integers(window + 1, size=(_BLOCK, len(widths)))
        for step, starts in enumerate(offsets.tolist()):
            layers = zip(starts, widths, strict=True)
            yield Draws(
                block * _BLOCK + step,
                rows[:, step],
                [pool.window(start, batch, width) for start, width in layers] if pool else [],
                None if chances is None else chances[:, step],
                strengths,
                dropouts,
            )


def _epochs(fold: Fold, seed: int, size: int) -> Iterator[NDArray[np.intp]]:
    """The fold's training rows, reshuffled each epoch, `size` at a time."""
    rng, waiting = stream(seed, "batches", fold.number), fold.train[:0]
    while True:
        while len(waiting) < size:
            waiting = np.concatenate([waiting, rng.permutation(fold.train)])
        yield waiting[:size]
        waiting = waiting[size:]
