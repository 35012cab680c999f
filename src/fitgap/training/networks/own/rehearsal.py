"""Check that a quicker way to run a user's model computes the same."""

import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from fitgap.data.dataset import Dataset
from fitgap.remedies.flow import follow
from fitgap.remedies.modules import moved, own_randomness
from fitgap.training.networks import base
from fitgap.training.networks.base import Weights
from fitgap.training.networks.own.feeding import Fed
from fitgap.training.networks.own.network import Own
from fitgap.training.objective import Objective

ROWS = 7

_MOST_ROUNDING, _OUTPUTS = 0.04, "outputs"
_CPU = torch.device("cpu")


class Rehearsal:
    """Steps of training on a few rows. Each member has rows and weights of its own."""

    def __init__(self, data: Dataset[Any], x: Tensor) -> None:
        self._train, self._objective, self._x = data.train, Objective(data.target), x

    def step(
        self,
        network: Own,
        members: Sequence[int],
        dtype: torch.dtype = torch.float32,
        device: torch.device = _CPU,
    ) -> tuple[Weights, Weights]:
        """The weights after the pass, and what it computed: gradients and then eval outputs."""
        starts = [network.initial(None, np.random.default_rng(member)) for member in members]
        weights = moved(base.stacked(starts), device)
        learning = [name for name in weights if network.pace(name).speed]
        for name in learning:
            weights[name].requires_grad_()
        labels = self._objective.labels(self._train.labels[:ROWS]).expand(len(members), -1)
        masks = [torch.ones(len(members), ROWS, w, dtype=dtype) for w in network.mask_widths]
        x, goals = self._x[list(members)], self._objective.goals(labels, torch.float32)
        x, goals, masks = moved((x, goals, masks), device)
        with own_randomness(0), torch.enable_grad():
            network.training_loss(
                weights, Fed(x, 0.0), dtype, masks, goals, self._objective
            ).backward()
            outputs = network.raw(weights, Fed(x), dtype).detach()
        gradients = {name: g for name in learning if (g := weights[name].grad) is not None}
        return weights, gradients | {_OUTPUTS: outputs}

    def stacked(self, network: Own) -> Own | None:
        """The network run together, if that gives each member what it gets alone."""
        code = replace(network.code)  # a failed attempt may leave its skeleton broken
        drops = follow(code.skeleton.model, self._x[0], training=True).drops
        if any(drop.function != "dropout" or drop.shape[:1] != (ROWS,) for drop in drops):
            return None
        widths = tuple(int(np.prod(drop.shape[1:])) for drop in drops)
        counts = network.counts._replace(products=0)
        stacked = replace(network, batched=True, mask_widths=widths, counts=counts, code=code)
        with suppress(Exception), warnings.catch_warnings(action="error"):
            together, alone = self.step(stacked, (0, 1)), self.step(network, (1,))
            pairs = [
                (both[n][1], each[0])
                for both, own in zip(together, alone, strict=True)
                for n, each in own.items()
            ]
            if all(
                torch.allclose(*pair, 1e-3, 1e-4 * max(1, float(pair[1].detach().abs().max())))
                for pair in pairs
            ):
                return stacked
        return None

    def rounds_well(self, network: Own, device: torch.device) -> bool:
        """Whether mixed precision runs, and moves outputs little beside how rows differ."""
        with suppress(Exception), warnings.catch_warnings(action="error"):
            dtypes = torch.float32, torch.bfloat16
            exact, rough = (self.step(network, (0,), each, device)[1][_OUTPUTS] for each in dtypes)
            return bool(
                (exact - rough).std() <= _MOST_ROUNDING * (exact - exact.mean(1, True)).std()
            )
        return False
