"""The one training loop. It runs over a leading member axis."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import torch

from fitgap.data.dataset import Examples
from fitgap.jobs.sharing import Advance
from fitgap.jobs.store import Store
from fitgap.scores.metrics import Metric
from fitgap.seeding import stream
from fitgap.training.checkpoints import Checkpoint
from fitgap.training.draws import draw_steps
from fitgap.training.jobs import Job, Trained
from fitgap.training.monitor import Monitor
from fitgap.training.networks.base import Arrays, Weights, stacked, take_rows
from fitgap.training.objective import Objective
from fitgap.training.optimiser import PopulationOptimiser


@dataclass(frozen=True)
class Setting:
    """What all jobs share. `dtype` is that of the layers; weights are kept in float32 or better."""

    examples: Examples[Any]
    objective: Objective
    seed: int
    device: torch.device
    dtype: torch.dtype
    start: Arrays = field(default_factory=dict)  # pretrained weights
    store: Store = field(default_factory=Store)
    compiled: bool = False
    watched: Metric | None = None  # by the stopping rule, in place of the loss

    @property
    def weight_dtype(self) -> torch.dtype:
        return torch.promote_types(self.dtype, torch.float32)


def train_population(setting: Setting, jobs: Sequence[Job], advance: Advance) -> list[Trained]:
    """Train together `jobs` that share a network and, but for its rate, a schedule."""
    network, schedule = jobs[0].network, jobs[0].schedule
    objective, device, dtype = setting.objective, setting.device, setting.dtype
    rows = network.read(setting.examples.inputs, device)
    labels = objective.labels(setting.examples.labels).to(device)
    weights = initial_weights(setting, jobs)
    learning = {name: w.requires_grad_() for name, w in weights.items() if network.pace(name).speed}
    optimiser = PopulationOptimiser(learning, network, jobs, dtype)
    monitor = Monitor(
        jobs,
        objective,
        rows,
        setting.examples.labels,
        setting.seed,
        network.size(setting.examples.inputs),
        device,
        setting.watched,
    )
    checks = schedule.check_steps
    checkpoint = Checkpoint(setting.store, weights, optimiser, monitor)
    if not (done := checkpoint.restore()):
        monitor.check(weights, 0, dtype)
    advance(done / schedule.steps)
    loss_of = network.training_loss
    if setting.compiled and network.compiles:  # on a GPU, this mode replays CUDA graphs
        loss_of = torch.compile(loss_of, mode="reduce-overhead")

    for draws in islice(draw_steps(jobs, setting.seed, dtype, device), done, checks[-1]):
        goals = objective.goals(take_rows(labels, draws.rows), setting.weight_dtype)
        batch, goals = rows.vary(draws, goals)
        loss = loss_of(weights, batch, dtype, draws.masks, goals, objective)
        optimiser.step(loss, schedule.rate(draws.step))
        if (done := draws.step + 1) in checks:
            monitor.check(weights, done, dtype)
        if done < checks[-1]:
            checkpoint.save_if_due(done)
        advance(1 / schedule.steps)
    return monitor.results()


def initial_weights(setting: Setting, jobs: Sequence[Job]) -> Weights:
    network, inputs = jobs[0].network, setting.examples.inputs
    by_fold = {
        fold: network.initial(inputs, stream(setting.seed, "weights", fold.number)) | setting.start
        for fold in dict.fromkeys(job.fold for job in jobs)
    }
    return {
        name: each.to(setting.device, setting.weight_dtype if each.is_floating_point() else None)
        for name, each in stacked([by_fold[job.fold] for job in jobs]).items()
    }
