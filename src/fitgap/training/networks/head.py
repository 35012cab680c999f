"""A linear layer on fixed features: a frozen backbone's, a thumbnail's pixels or an array's."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import torch
from torch import Tensor

from fitgap.data.images.inputs import PLAIN, Floats, Pictures
from fitgap.data.samples import Samples
from fitgap.training.networks import base
from fitgap.training.networks.base import Arrays, Draws, Masks, Pace, Size, Weights


class Features(NamedTuple):
    """`stacked` is (views, rows, features); all views but the first are augmented."""

    stacked: Tensor

    def take(self, index: Tensor) -> Tensor:
        return base.take_rows(self.stacked[0], index)

    def vary(self, draws: Draws, goals: Tensor) -> tuple[Tensor, Tensor]:
        """The strength is the chance that a row is seen in one of its augmented views."""
        if draws.chances is None:
            return self.take(draws.rows), goals
        views, rows, _ = self.stacked.shape
        view = 1 + (draws.chances * 2**24).long() % max(1, views - 1)
        view *= (draws.chances < draws.strengths) & (views > 1)
        return base.take_rows(self.stacked.flatten(0, 1), view * rows + draws.rows), goals


@dataclass(frozen=True)
class Head(base.Network):
    reads: Literal["backbone", "thumbnails", "values"]
    features: int
    outputs: int
    families: tuple[str, ...] = ()
    views: tuple[str, ...] = (PLAIN,)

    @property
    def dropped(self) -> tuple[int, ...]:
        return (self.features,)

    def size(self, inputs: Pictures) -> Size:
        return Size(self.features * self.outputs, self.features + self.outputs)

    def read(self, inputs: Pictures, device: torch.device, view: str = PLAIN) -> Features:
        views = [view, *(each for each in self.families if each in inputs.embeddings)]
        return Features(torch.from_numpy(np.stack([self._of(inputs, v) for v in views])).to(device))

    def initial(self, inputs: Pictures | Samples, rng: np.random.Generator) -> Arrays:
        features = self._of(inputs, PLAIN)
        spread = features.std(axis=0)
        # Partly by their common spread, so that a feature that is hardly ever on stays quiet.
        # The columns of an array, though, may each have their own unit.
        are_columns = isinstance(inputs, Samples) and inputs.values.ndim == 2
        common = np.where(spread > 0, spread, 1) if are_columns else spread.mean()
        scale = 2 / (spread + common + 1e-6) / self.features**0.5
        start = {"weight": np.zeros((self.features, self.outputs)), "bias": np.zeros(self.outputs)}
        return start | {"centre": features.mean(axis=0), "scale": scale}

    def __call__(
        self, weights: Weights, batch: Tensor, dtype: torch.dtype, masks: Masks = None
    ) -> Tensor:
        standard = (batch - weights["centre"][:, None]) * weights["scale"][:, None]
        return base.read_out(standard, weights, masks)

    def pace(self, weight: str) -> Pace:
        return Pace({"weight": 1.0, "bias": 0.1}.get(weight, 0.0))

    def _of(self, inputs: Pictures | Samples, view: str) -> Floats:
        if isinstance(inputs, Samples):
            return inputs.values.reshape(len(inputs), -1).astype(np.float32, copy=False)
        every = inputs.embeddings[view] if self.reads == "backbone" else inputs.thumbnails
        return every[inputs.rows].reshape(len(inputs), -1)
