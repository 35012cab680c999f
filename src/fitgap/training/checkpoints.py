"""Save a population in mid-training, so that it goes on to the very same end."""

import random
import time
from contextlib import suppress
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils._pytree import tree_map_only

from fitgap.curves.history import Curves
from fitgap.curves.stopping import Standing
from fitgap.jobs.store import Store
from fitgap.training.jobs import Snapshot, Trained
from fitgap.training.monitor import Monitor
from fitgap.training.networks.base import Weights
from fitgap.training.optimiser import PopulationOptimiser

RECORDS = Trained, Snapshot, Curves, Standing
UNFINISHED = "unfinished"

_SHORTEST_WAIT = 0.5  # seconds
_SHARE_AT_RISK, _SHARE_SPENT = 0.1, 0.02  # of the time so far


class Checkpoint:
    def __init__(
        self, store: Store, weights: Weights, optimiser: PopulationOptimiser, monitor: Monitor
    ) -> None:
        self._store = store
        self._weights = weights
        self._optimiser = optimiser
        self._monitor = monitor
        self._device, self._start = next(iter(weights.values())).device, time.monotonic()
        self._due = self._start + _SHORTEST_WAIT

    def restore(self) -> int:
        """The steps that are already done."""
        if (saved := self._store.read(UNFINISHED, *RECORDS)) is None:
            return 0
        steps, tensors, self._monitor.state, (python, numpy) = saved
        weights, self._optimiser.state, generators = tree_map_only(
            np.ndarray, torch.tensor, tensors
        )
        for name, weight in self._weights.items():
            weight.detach().copy_(weights[name])
        # A user's model draws from the global generators.
        for generator, state in zip(self._generators(), generators, strict=True):
            generator.set_state(state)
        random.setstate(python)
        np.random.set_state(numpy)  # noqa: NPY002
        return int(steps)

    def save_if_due(self, steps: int) -> None:
        if not self._store.folder or (now := time.monotonic()) < self._due:
            return
        generators = [generator.get_state() for generator in self._generators()]
        others = random.getstate(), np.random.get_state()  # noqa: NPY002
        with suppress(TypeError):  # a user's optimiser may hold anything; then it starts again
            tensors = tree_map_only(
                Tensor, _array, (self._weights, self._optimiser.state, generators)
            )
            self._store.write(UNFINISHED, (steps, tensors, self._monitor.state, others))
        at_risk, spent = now - self._start, time.monotonic() - now
        self._due = now + max(_SHORTEST_WAIT, _SHARE_AT_RISK * at_risk, spent / _SHARE_SPENT)

    def _generators(self) -> list[torch.Generator]:
        on_card = self._device.type == "cuda"
        return [
            torch.default_generator,
            *([torch.cuda.default_generators[self._device.index]] if on_card else []),
        ]


def _array(tensor: Tensor) -> Any:
    return tensor.numpy(force=True)
