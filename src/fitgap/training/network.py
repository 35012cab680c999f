"""The built-in network for tables, as a function of stacked weights.

Every tensor has a leading member axis, so one batched matrix product serves a whole population.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from fitgap.data.encoding import Inputs

Weights = dict[str, Tensor]
Augment = Callable[[Tensor], Tensor]

EMBEDDING_WIDTH = 8
# These few shape the inputs and have far to travel, so they learn faster than the rest.
FAST_WEIGHTS = ("input_scale", "frequency", "phase")


class Rows(NamedTuple):
    """What a network reads. Each is (rows, columns), or (members, rows, columns) once taken."""

    numbers: Tensor
    flags: Tensor
    codes: Tensor

    def take(self, index: Tensor) -> "Rows":
        return Rows(*(take_rows(part, index) for part in self))


def unchanged(batch: Tensor) -> Tensor:
    return batch


def take_rows(source: Tensor, index: Tensor) -> Tensor:
    return source.index_select(0, index.flatten()).view(*index.shape, *source.shape[1:])


@dataclass(frozen=True)
class Network:
    """A multilayer perceptron with SiLU activations; with no `hidden` layer, a linear model.

    Each number also enters as `waves` cosines, whose frequencies start near `frequency` and are
    learned. With no waves the network reads amounts, not ranks. `value_flags` adds those flags.
    """

    hidden: tuple[int, ...]
    outputs: int
    vocabulary: int = 0
    waves: int = 0
    frequency: float = 1.0
    value_flags: bool = False

    def read(self, inputs: Inputs, device: torch.device) -> Rows:
        numbers = inputs.ranks if self.waves else inputs.amounts
        flags = np.hstack([inputs.flags, inputs.value_flags]) if self.value_flags else inputs.flags
        return Rows(*(torch.from_numpy(each).to(device) for each in (numbers, flags, inputs.codes)))

    def widths(self, inputs: Inputs) -> tuple[int, ...]:
        """Of every layer, from the input to the output."""
        first = inputs.amounts.shape[1] * (1 + self.waves) + inputs.flags.shape[1]
        first += inputs.value_flags.shape[1] * self.value_flags
        return (first + inputs.codes.shape[1] * EMBEDDING_WIDTH, *self.hidden, self.outputs)

    def initial(self, inputs: Inputs, rng: np.random.Generator) -> dict[str, NDArray[np.float64]]:
        """One member's starting weights."""
        widths, waves = self.widths(inputs), self.waves * inputs.amounts.shape[1]
        weights = {"input_scale": np.ones(widths[0])}
        weights["input_scale"][:waves] = 0.5 / max(1, self.frequency) ** 0.5
        if waves:
            weights["frequency"] = rng.normal(0, self.frequency, waves)
            weights["phase"] = rng.uniform(-np.pi, np.pi, waves)
        if self.vocabulary:
            weights["embedding"] = np.zeros((self.vocabulary, EMBEDDING_WIDTH))
        for layer, (before, after) in enumerate(pairwise(widths)):
            gain = 1.0 if layer < len(self.hidden) else 0.3
            weights[f"weight{layer}"] = rng.normal(0, gain / np.sqrt(before), (before, after))
            weights[f"bias{layer}"] = np.zeros(after)
        if not self.hidden:  # a free scale would undo the decay that makes this a ridge model
            del weights["input_scale"]
        return weights

    def __call__(
        self,
        weights: Weights,
        rows: Rows,
        dtype: torch.dtype,
        masks: Sequence[Tensor] = (),
        augment: Augment = unchanged,
    ) -> Tensor:
        """(members, rows, outputs). Only training passes `augment` or `masks`, one per layer."""
        values = self._embed(weights, rows, dtype, augment)
        for layer in range(len(self.hidden) + 1):
            weight, bias = weights[f"weight{layer}"], weights[f"bias{layer}"]
            if layer == 0 and self.hidden:
                weight = weight * weights["input_scale"][:, :, None]
            values = torch.baddbmm(bias[:, None].to(dtype), values, weight.to(dtype))
            if layer < len(self.hidden):
                values = functional.silu(values)
                values = values * masks[layer] if masks else values
        return values.to(weight.dtype)

    def _embed(self, weights: Weights, rows: Rows, dtype: torch.dtype, augment: Augment) -> Tensor:
        numbers = augment(rows.numbers.to(weights["weight0"].dtype))
        parts = [numbers, augment(rows.flags.to(dtype))]
        if "frequency" in weights:
            repeated = torch.cat([numbers] * self.waves, dim=2)
            angles = torch.addcmul(
                weights["phase"][:, None], repeated, weights["frequency"][:, None]
            )
            parts.insert(0, angles.cos())
        if self.vocabulary:
            table = weights["embedding"]
            starts = torch.arange(len(table), device=table.device)[:, None, None] * self.vocabulary
            vectors = functional.embedding(rows.codes + starts, table.flatten(0, 1))
            parts.append(augment(vectors.flatten(2)))
        return torch.cat([part.to(dtype) for part in parts], dim=2)
