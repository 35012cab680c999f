"""AdamW for a population, with a decay strength per member."""

from collections.abc import Sequence

import torch
from torch import Tensor

from fitgap.remedies.weight_decay import decay_weights
from fitgap.training.network import FAST_WEIGHTS, Weights

BETAS = (0.9, 0.95)
FAST_RATE = 3.0


class PopulationAdamW:
    def __init__(self, weights: Weights, decays: Tensor) -> None:
        self._weights = weights
        self._decays = decays if decays.any() else None
        self._means = {name: torch.zeros_like(weight) for name, weight in weights.items()}
        self._squares = {name: torch.zeros_like(weight) for name, weight in weights.items()}
        self._steps = torch.zeros((), dtype=torch.float32, device=decays.device)
        self._groups = {
            1.0: [name for name in weights if name not in FAST_WEIGHTS],
            FAST_RATE: [name for name in weights if name in FAST_WEIGHTS],
        }

    @torch.no_grad()
    def step(self, gradients: Sequence[Tensor], rate: float) -> None:
        """`gradients` are in the order of the weights."""
        by_name = {name: g.contiguous() for name, g in zip(self._weights, gradients, strict=True)}
        self._steps += 1
        if self._decays is not None:
            decay_weights(self._weights.values(), self._decays, rate)
        for speed, names in self._groups.items():
            if names:
                # The kernel behind Adam(fused=True); torch.optim itself takes seconds to load.
                torch._fused_adam_(
                    [self._weights[name] for name in names],
                    [by_name[name] for name in names],
                    [self._means[name] for name in names],
                    [self._squares[name] for name in names],
                    [],
                    [self._steps] * len(names),
                    lr=rate * speed,
                    beta1=BETAS[0],
                    beta2=BETAS[1],
                    weight_decay=0.0,
                    eps=1e-8,
                    amsgrad=False,
                    maximize=False,
                )
