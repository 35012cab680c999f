"""Check a model, an optimiser and loaders without training."""

import copy
from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.utils.data import DataLoader

from fitgap.auditing.checks import augmentation, decay, dropout, overlap
from fitgap.auditing.checks.every import OF_DECAY, OF_DROPOUT, attempt
from fitgap.auditing.checks.roles import origins_of
from fitgap.auditing.data import fingerprints
from fitgap.auditing.data.generators import generators_of, put_back
from fitgap.auditing.records import Outcome, found, sound, unchecked
from fitgap.auditing.watching.hooks import hooked
from fitgap.auditing.watching.loaders import Loader, Reading
from fitgap.auditing.watching.places import here
from fitgap.auditing.watching.watcher import Optimiser, Watcher, rates_of
from fitgap.remedies.batches import model_arguments, plain_batches
from fitgap.remedies.evaluation import is_several
from fitgap.remedies.modules import call, main_output, unwrapped
from fitgap.remedies.replicas import replica

_MOST_BATCHES = 500


def check_setup(
    model: nn.Module,
    optimiser: torch.optim.Optimizer | None,
    train: DataLoader[Any] | None,
    val: DataLoader[Any] | None,
) -> list[Outcome]:
    where, model, outcomes = here(), unwrapped(model), []

    with put_back(generators_of(model, train, val)):
        if optimiser is not None:
            seen = Optimiser(optimiser, where, rates_of(optimiser))
            outcomes += attempt(partial(decay.check, seen, [model]), *OF_DECAY)
        if train is not None:
            outcomes += attempt(partial(_of_the_model, model, train), *OF_DROPOUT)
            loader, epochs = Loader(train, where, "train"), []
            for _ in range(2):
                epochs.append(loader.begin(train))
                torch.empty((), dtype=torch.int64).random_(
                    generator=train.generator
                )  # as an epoch does
            # Without workers, only a real loop shows whether an epoch starts from an earlier state.
            epochs = epochs if train.num_workers else epochs[:1]
            outcomes += attempt(partial(augmentation.repeats, epochs), "augmentation_repeats")
            by_batch = partial(augmentation.per_batch, epochs, [], None, {})
            outcomes += attempt(by_batch, "one_draw_per_batch")
        if val is None:
            return [*outcomes, found("no_validation", "No validation loader was given.", where)]
        held = Loader(val, where, "val").begin(val)
        outcomes += attempt(partial(augmentation.of_validation, held, None), "validation_augmented")
        if train is not None:
            outcomes += attempt(partial(_of_overlap, epochs[0], held), overlap.CODE)
    return [*outcomes, sound("no_validation", "There is a validation loader.")]


def _of_the_model(model: nn.Module, loader: DataLoader[Any]) -> Iterator[Outcome]:
    """A copy runs one batch in each mode."""
    inputs, _ = model_arguments(next(iter(replica(loader))), model)
    twin, watcher = copy.deepcopy(model), Watcher()
    with hooked(watcher), torch.enable_grad():
        outputs = call(twin.train(), inputs)
        for drop in [] if is_several(outputs) else watcher.tracer.returned(main_output(outputs)):
            drop.reaches.add("loss")
        for drop in watcher.tracer.drops:
            drop.during.learnt = True
        with torch.no_grad():
            call(twin.eval(), inputs)
    models = dict.fromkeys(watcher.models.values(), here())
    yield from dropout.in_training(models, watcher.tracer, watcher.called, {})
    yield from dropout.in_eval_mode(watcher.tracer, was_seen=True)


def _of_overlap(train: Reading, val: Reading) -> Iterator[Outcome]:
    where, trained, own = train.loader.where, origins_of(train), origins_of(val)
    if trained and own and (outcome := overlap.of_stored(trained, own, where)):
        yield outcome
        return
    loaders = replica(train.loader.example), replica(val.loader.example)
    sides = []
    for batches in plain_batches(loaders[0], "training", loaders[1]), loaders[1]:
        inputs = (fingerprints.main_input(batch) for batch in islice(batches, _MOST_BATCHES))
        prints = [
            fingerprints.row_prints(fingerprints.as_numbers(x)) for x in inputs if x is not None
        ]
        sides.append(np.concatenate(prints))
    yield overlap.of_contents(sides[0], sides[0], sides[1], where)
    if max(len(each) for each in loaders) > _MOST_BATCHES:
        yield unchecked(overlap.CODE, f"Only the first {_MOST_BATCHES} batches were compared.")
