"""What a user's model is fed: one tensor, whether from a table, arrays or images."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from fitgap.augment.mixup import blend
from fitgap.data.encoding import Inputs
from fitgap.data.images.inputs import Pictures
from fitgap.data.samples import Samples
from fitgap.training.networks.base import Draws, take_rows
from fitgap.training.networks.views import Pixels, Planes


class Fed(NamedTuple):
    """`x` is (members, rows, ...). The others are given only in training."""

    x: Tensor
    rate: float | None = None  # of dropout, in a population of one
    shares: Tensor | None = None  # of mixup, which the loss has yet to apply to the goals


@dataclass(frozen=True)
class Values:
    """`codes` become flags after the values, `width` in all. Mixup may draw `by_batch`."""

    values: Tensor
    by_batch: bool
    codes: Tensor | None = None
    width: int = 0

    def take(self, index: Tensor) -> Fed:
        x = take_rows(self.values, index)
        if self.codes is None:
            return Fed(x)
        flags = x.new_zeros(*index.shape, self.width - x.shape[2])
        return Fed(torch.cat([x, flags.scatter_(2, take_rows(self.codes, index), 1)], dim=2))

    def vary(self, draws: Draws, goals: Tensor) -> tuple[Fed, Tensor]:
        x, chances = self.take(draws.rows).x, draws.chances
        if chances is None:
            return Fed(x, draws.rates[0]), goals
        shares = (chances[:, :1].expand_as(chances) if self.by_batch else chances) * draws.strengths
        return Fed(
            blend(x.reshape(*x.shape[:2], -1), shares).view_as(x), draws.rates[0], shares
        ), goals


@dataclass(frozen=True)
class Images:
    pixels: Pixels

    def take(self, index: Tensor) -> Fed:
        return Fed(self.pixels.take(index).expand(len(index), -1, -1, -1, -1))

    def vary(self, draws: Draws, goals: Tensor) -> tuple[Fed, Tensor]:
        return Fed(self.pixels.vary(draws, goals)[0][None], draws.rates[0]), goals


def feed(
    inputs: Inputs | Samples | Pictures,
    shape: tuple[int, ...],
    device: torch.device,
    view: str,
    families: tuple[str, ...],
    by_batch: bool,
) -> Values | Images:
    if isinstance(inputs, Pictures):
        return Images(Pixels(inputs, shape[1], device, view, families))
    if isinstance(inputs, Samples):
        if inputs.are_images:
            return Images(Planes(inputs, (shape[1], shape[2]), device, view, families))
        return Values(torch.from_numpy(inputs.values).to(device), by_batch)
    values = torch.from_numpy(np.hstack([inputs.amounts, inputs.flags])).to(device)
    codes = torch.from_numpy(inputs.codes).long().to(device) if inputs.codes.shape[1] else None
    return Values(values, by_batch, codes, shape[0])
