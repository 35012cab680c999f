"""The built-in network for tables. One batched matrix product serves a whole population."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from fitgap.augment.mixup import blend
from fitgap.data.encoding import Inputs
from fitgap.data.images.inputs import PLAIN
from fitgap.training.networks.base import (
    Arrays,
    Draws,
    Masks,
    Network,
    Pace,
    Size,
    Weights,
    output_layer,
    take_rows,
)

EMBEDDING_WIDTH = 8
# These few shape the inputs and have far to travel, so they learn faster than the rest.
FAST_WEIGHTS, FAST_RATE = ("input_scale", "frequency", "phase"), 3.0


class Rows(NamedTuple):
    """Each is (rows, columns), or (members, rows, columns) once taken."""

    numbers: Tensor
    flags: Tensor
    codes: Tensor
    shares: Tensor | None = None  # how much of its neighbour is blended into a row

    def take(self, index: Tensor) -> "Rows":
        return Rows(*(take_rows(part, index) for part in (self.numbers, self.flags, self.codes)))

    def vary(self, draws: Draws, goals: Tensor) -> tuple["Rows", Tensor]:
        """Mixup. The network blends the rows, since codes must first become vectors."""
        shares = None if draws.chances is None else draws.chances * draws.strengths
        batch = self.take(draws.rows)._replace(shares=shares)
        return batch, batch.mixed(goals)

    def mixed(self, values: Tensor) -> Tensor:
        return values if self.shares is None else blend(values, self.shares)


@dataclass(frozen=True)
class Perceptron(Network):
    """A multilayer perceptron with SiLU activations; with no `hidden` layer, a linear model.

    Each number also enters as `waves` cosines, whose frequencies start near `frequency` and are
    learned. With no waves the network reads amounts, not ranks. `value_flags` adds those flags.
    If `gated`, the first layer's units are multiplied by a second linear reading of the inputs.
    """

    hidden: tuple[int, ...]
    outputs: int
    vocabulary: int = 0
    waves: int = 0
    frequency: float = 1.0
    value_flags: bool = False
    gated: bool = False
    compiles = True

    @property
    def dropped(self) -> tuple[int, ...]:
        return self.hidden

    def size(self, inputs: Inputs) -> Size:
        widths = self.widths(inputs)
        gates = self.gated * widths[1]
        weights = sum(before * after for before, after in pairwise(widths)) + widths[0] * gates
        return Size(weights + self.vocabulary * EMBEDDING_WIDTH, sum(widths) + gates)

    def pace(self, weight: str) -> Pace:
        return Pace(FAST_RATE if weight in FAST_WEIGHTS else 1.0)

    def with_gates(self) -> "Perceptron":
        """They take the place of a layer, so the cost is about the same."""
        return replace(self, hidden=self.hidden[:-1], gated=True)

    def wider(self) -> "Perceptron":
        return replace(self, hidden=tuple(2 * width for width in self.hidden))

    def resized(self) -> dict[tuple[str, int], Network]:
        width, depth = self.hidden[0], len(self.hidden)
        widths = {("width", w): (w,) * depth for w in (width // 32, width // 8, width, 2 * width)}
        depths = {("depth", d): (width,) * d for d in (1, depth, 2 * depth)}
        return {key: replace(self, hidden=hidden) for key, hidden in (widths | depths).items()}

    def read(self, inputs: Inputs, device: torch.device, view: str = PLAIN) -> Rows:
        numbers = inputs.ranks if self.waves else inputs.amounts
        flags = np.hstack([inputs.flags, inputs.value_flags]) if self.value_flags else inputs.flags
        return Rows(*(torch.from_numpy(each).to(device) for each in (numbers, flags, inputs.codes)))

    def widths(self, inputs: Inputs) -> tuple[int, ...]:
        """Of every layer, from the input to the output."""
        first = inputs.amounts.shape[1] * (1 + self.waves) + inputs.flags.shape[1]
        first += inputs.value_flags.shape[1] * self.value_flags
        return (first + inputs.codes.shape[1] * EMBEDDING_WIDTH, *self.hidden, self.outputs)

    def initial(self, inputs: Inputs, rng: np.random.Generator) -> Arrays:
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
        if self.gated:
            weights["weight_gate"] = rng.normal(0, 0.5 / np.sqrt(widths[0]), widths[:2])
            weights["bias_gate"] = np.ones(widths[1])
        if not self.hidden:  # a free scale would undo the decay that makes this a ridge model
            del weights["input_scale"]
        return weights

    def __call__(
        self, weights: Weights, batch: Rows, dtype: torch.dtype, masks: Masks = None
    ) -> Tensor:
        values, last = self._embed(weights, batch, dtype), len(self.hidden)
        for layer in range(last):
            units = functional.silu(_linear(values, weights, str(layer)))
            if self.gated and layer == 0:
                units = units * _linear(values, weights, "_gate")
            values = units * masks[layer] if masks else units
        return output_layer(values, weights[f"weight{last}"], weights[f"bias{last}"])

    def _embed(self, weights: Weights, rows: Rows, dtype: torch.dtype) -> Tensor:
        numbers = rows.mixed(rows.numbers.to(weights["weight0"].dtype))
        parts = [numbers, rows.mixed(rows.flags.to(dtype))]
        if "frequency" in weights:
            repeated = torch.cat([numbers] * self.waves, dim=2)
            angles = torch.addcmul(
                weights["phase"][:, None], repeated, weights["frequency"][:, None]
            )
            parts.insert(0, angles.cos())
        if self.vocabulary:
            table = weights["embedding"]
            starts = (
                torch.arange(table.shape[0], device=table.device)[:, None, None] * self.vocabulary
            )
            vectors = functional.embedding(rows.codes + starts, table.flatten(0, 1))
            parts.append(rows.mixed(vectors.flatten(2)))
        return torch.cat([part.to(dtype) for part in parts], dim=2)


def _linear(values: Tensor, weights: Weights, layer: str) -> Tensor:
    weight, bias = weights[f"weight{layer}"], weights[f"bias{layer}"]
    if layer in ("0", "_gate"):
        weight = weight * weights["input_scale"][:, :, None]
    return torch.baddbmm(bias[:, None].to(values.dtype), values, weight.to(values.dtype))
