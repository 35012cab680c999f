"""A network, as the engine knows it: a function of stacked weights.

Every weight has a leading member axis.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from fitgap.data.images.inputs import PLAIN
from fitgap.training.objective import Objective

Weights = dict[str, Tensor]
Arrays = dict[str, NDArray[Any]]
Masks = Sequence[Tensor] | None


@dataclass(frozen=True)
class Draws:
    """One step's draws. Masks and chances are left out if no member uses them."""

    step: int
    rows: Tensor  # (members, batch)
    masks: list[Tensor]  # (members, batch, width) for each layer that dropout follows
    chances: Tensor | None  # (members, batch), uniform: decides how each row is augmented
    strengths: Tensor  # (members, 1), of augmentation
    rates: tuple[float, ...]  # of dropout, for a network that draws its own masks


class Source(Protocol):
    """The rows that a network reads. An index is (members, rows)."""

    def take(self, index: Tensor) -> Any:
        """A batch, as it is."""

    def vary(self, draws: Draws, goals: Tensor) -> tuple[Any, Tensor]:
        """An augmented batch, and the goals that go with it."""


class Update(Protocol):
    optimiser: "torch.optim.Optimizer"

    def __call__(self, gradients: Weights, rate: float) -> None: ...


class Size(NamedTuple):
    """Of one member. The last two are per row."""

    weights: int
    activations: int
    products: int = 0  # those of convolutions and attention, which reuse weights


class Pace(NamedTuple):
    """How a weight learns: at a multiple of the rate, by Adam or by orthogonalised momentum."""

    speed: float = 1.0
    orthogonal: bool = False
    exempt: bool = False  # from decay, as vectors always are


class Network(ABC):
    """Subclasses are frozen dataclasses, so that a network can be compared and saved."""

    outputs: int
    families: tuple[str, ...] = ()  # of image augmentation
    views: tuple[str, ...] = (PLAIN,)  # a prediction is the mean over these
    batched: bool = True  # else it trains as a population of one
    rounds: bool = True  # whether its layers may run in bfloat16
    compiles: bool = False  # whether its steps are small enough to gain from torch.compile

    @property
    @abstractmethod
    def dropped(self) -> tuple[int, ...]:
        """The width of each layer that dropout follows."""

    @abstractmethod
    def size(self, inputs: Any) -> Size: ...

    @abstractmethod
    def read(self, inputs: Any, device: torch.device, view: str = PLAIN) -> Source: ...

    @abstractmethod
    def initial(self, inputs: Any, rng: np.random.Generator) -> Arrays:
        """One member's starting weights."""

    @abstractmethod
    def __call__(
        self, weights: Weights, batch: Any, dtype: torch.dtype, masks: Masks = None
    ) -> Tensor:
        """(members, rows, outputs). Only training passes `masks`, though there may be none."""

    def training_loss(
        self,
        weights: Weights,
        batch: Any,
        dtype: torch.dtype,
        masks: Sequence[Tensor],
        goals: Tensor,
        objective: Objective,
    ) -> Tensor:
        """Members share no weights, so the gradient of the sum is each member's own."""
        return objective.mean_loss(self(weights, batch, dtype, masks), goals).sum()

    def update(self, weights: Weights) -> Update | None:
        """An optimiser to use instead of the engine's."""
        return None

    def described(self) -> "Network":
        """With only what can be saved."""
        return self

    def pace(self, weight: str) -> Pace:
        return Pace()

    def resized(self) -> dict[tuple[str, int], "Network"]:
        """Itself and others, by ("width" or "depth", its value), in order. Empty if it is fixed."""
        return {}

    def with_gates(self) -> "Network":
        """What to try against the best of a plan's networks."""
        return self

    def wider(self) -> "Network | None":
        """What to try if this network underfits."""
        return None


def altered(network: Network, **changes: Any) -> Network:
    return replace(network, **changes)  # type: ignore[type-var]


def take_rows(source: Tensor, index: Tensor) -> Tensor:
    return source.index_select(0, index.flatten()).view(*index.shape, *source.shape[1:])


def read_out(features: Tensor, weights: Weights, masks: Masks) -> Tensor:
    """Dropout and a linear layer on (members, rows, features), in the weights' own precision."""
    features = features.to(weights["weight"].dtype)
    features = features * masks[0] if masks else features
    return output_layer(features, weights["weight"], weights["bias"])


def output_layer(units: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """With few outputs the transposed product is far faster, but its gradient is laid out badly."""
    matrix, bias = weight.to(units.dtype), bias[:, None].to(units.dtype)
    if torch.is_grad_enabled():
        return torch.baddbmm(bias, units, matrix).to(weight.dtype)
    return torch.baddbmm(bias.mT, matrix.mT, units.mT).to(weight.dtype).mT


def stacked(each: Sequence[Arrays]) -> Weights:
    """Contiguous, since the fused optimiser pairs a weight with its gradient by address."""
    return {
        name: torch.from_numpy(np.stack([own[name] for own in each])).contiguous()
        for name in each[0]
    }


def members(weights: Weights) -> list[Weights]:
    return [dict(zip(weights, own, strict=True)) for own in zip(*weights.values(), strict=True)]
