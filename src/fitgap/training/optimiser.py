"""AdamW for a population, with a rate and a decay per member; and Muon for convolutions."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Any

import torch
from torch import Tensor

from fitgap.remedies.modules import moved
from fitgap.remedies.weight_decay import decay_weights
from fitgap.training.jobs import Job
from fitgap.training.networks.base import Network, Pace, Weights

BETAS = (0.9, 0.95)
_MOMENTUM = 0.85


class PopulationOptimiser:
    def __init__(
        self, weights: Weights, network: Network, jobs: Sequence[Job], dtype: torch.dtype
    ) -> None:
        """`weights` are those that learn. `dtype` is the fastest for matrix products."""
        self._weights, self._dtype = weights, dtype
        like, peak = next(iter(weights.values())), jobs[0].schedule.learning_rate
        shares = [job.schedule.learning_rate / peak for job in jobs]
        decays = like.new_tensor([job.recipe.weight_decay for job in jobs]) * like.new_tensor(
            shares
        )
        self._decays = decays if decays.any() else None
        runs = [(share, len(list(alike))) for share, alike in groupby(shares)]
        self._shares, self._counts = ([*each] for each in zip(*runs, strict=True))
        self._means = {name: torch.zeros_like(weight) for name, weight in weights.items()}
        self._squares = {name: torch.zeros_like(weight) for name, weight in weights.items()}
        self._steps = torch.zeros((), dtype=torch.float32, device=decays.device)
        self._groups: dict[Pace, list[str]] = {}
        for name in weights:
            self._groups.setdefault(network.pace(name), []).append(name)
        self._borrowed = network.update(weights)

    @property
    def state(self) -> tuple[Any, ...]:
        borrowed = self._borrowed and self._borrowed.optimiser.state_dict()
        return self._steps, self._means, self._squares, borrowed

    @state.setter
    def state(self, state: tuple[Any, ...]) -> None:
        *own, borrowed = state
        self._steps, self._means, self._squares = moved(own, self._steps.device)
        if self._borrowed:
            self._borrowed.optimiser.load_state_dict(borrowed)

    @torch.no_grad()
    def step(self, loss: Tensor, rate: float) -> None:
        """`rate` is the first member's."""
        every = list(self._weights.values())
        found = torch.autograd.grad(loss, every, allow_unused=True, materialize_grads=True)
        gradients = {name: g.contiguous() for name, g in zip(self._weights, found, strict=True)}
        self._steps += 1
        for pace, names in self._groups.items():
            weights = [self._weights[name] for name in names]
            if self._decays is not None and not pace.exempt:
                # What learns slowly must also forget slowly.
                decay_weights(weights, self._decays, rate * min(1, pace.speed))
            if self._borrowed is None:
                update = self._muon if pace.orthogonal else self._adam
                update(names, weights, [gradients[name] for name in names], rate * pace.speed)
        if self._borrowed is not None:
            self._borrowed(gradients, rate)

    def _adam(
        self, names: Sequence[str], weights: list[Tensor], gradients: list[Tensor], rate: float
    ) -> None:
        kinds = (
            weights,
            gradients,
            *([state[n] for n in names] for state in (self._means, self._squares)),
        )
        by_rate: Iterable[Sequence[Sequence[Tensor]]] = [kinds]
        if self._shares[1:]:
            split = ([each.split(self._counts) for each in kind] for kind in kinds)
            by_rate = zip(*(zip(*kind, strict=True) for kind in split), strict=True)
        for share, (own, pulls, means, squares) in zip(self._shares, by_rate, strict=True):
            # The kernel behind Adam(fused=True); torch.optim itself takes seconds to load.
            torch._fused_adam_(
                list(own),
                list(pulls),
                list(means),
                list(squares),
                [],
                [self._steps] * len(names),
                lr=rate * share,
                beta1=BETAS[0],
                beta2=BETAS[1],
                weight_decay=0.0,
                eps=1e-8,
                amsgrad=False,
                maximize=False,
            )

    def _muon(
        self, names: Sequence[str], weights: list[Tensor], gradients: list[Tensor], rate: float
    ) -> None:
        """Nesterov momentum with its singular values evened out (Jordan et al. 2024)."""
        for name, weight, gradient in zip(names, weights, gradients, strict=True):
            momentum = self._means[name].mul_(_MOMENTUM).add_(gradient)
            ahead = gradient.add(momentum, alpha=_MOMENTUM)
            step = (ahead / (ahead.norm(dim=(1, 2), keepdim=True) + 1e-12)).to(self._dtype)
            for _ in range(3):  # Newton-Schulz iterations
                gram = step @ step.mT
                polynomial = torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
                step = torch.baddbmm(step, polynomial, step, beta=3.4445)
            weight.sub_(step, alpha=rate)
