"""The loss that training lowers, and the temperature that calibrates a classifier."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor
from torch.nn import functional

from fitgap.data.target import Target

_COLDEST, _HOTTEST = 0.25, 100.0


@dataclass(frozen=True)
class Objective:
    """Outputs and goals are (members, rows, outputs); results are (members,)."""

    target: Target

    def labels(self, values: NDArray[np.float64]) -> Tensor:
        if self.target.classes:
            return torch.from_numpy(values.astype(np.int64))
        return torch.from_numpy(self.target.scaled(values))

    def goals(self, labels: Tensor, dtype: torch.dtype) -> Tensor:
        """Labels in a form that can be blended: one-hot rows, or standardised numbers."""
        if self.target.classes:
            return functional.one_hot(labels, len(self.target.classes)).to(dtype)
        return labels[..., None].to(dtype)

    def mean_loss(self, outputs: Tensor, goals: Tensor) -> Tensor:
        if self.target.classes:
            # With few classes, softmax is far faster across a middle axis than across the last.
            return -(outputs.mT.log_softmax(1) * goals.mT).sum(1).mean(1)
        return (outputs - goals).square().mean((1, 2))

    def costs(self, outputs: Tensor, goals: Tensor) -> Tensor:
        """A loss per row, with any leading axes: log loss, or standardised squared error."""
        if self.target.classes:
            return -(outputs.log_softmax(-1) * goals).sum(-1)
        return (outputs - goals).square().sum(-1)

    def reported_loss(self, outputs: Tensor, goals: Tensor) -> Tensor:
        """Log loss, or RMSE in the target's units."""
        if self.target.offset is not None:
            return self.mean_loss(*map(self.numbers, (outputs.cpu(), goals.cpu()))).sqrt()
        loss = self.mean_loss(outputs, goals)
        return loss if self.target.classes else loss.sqrt().double() * self.target.spread

    def temperatures(self, outputs: Tensor, goals: Tensor) -> Tensor:
        """What to divide each member's logits by for the lowest log loss; 1 for regression."""
        if not self.target.classes:
            return outputs.new_ones(len(outputs))
        # As in Platt scaling, n rows cannot justify more certainty than about 1 in n.
        rows, logits = outputs.shape[1], outputs.mT.contiguous()
        doubt = 1 / (rows + 2)
        wanted = (((1 - doubt) * goals + doubt / goals.shape[2]) * outputs).sum((1, 2))
        reach = math.log(_HOTTEST / _COLDEST) / 2
        log_heat = outputs.new_full((len(outputs),), math.log(_COLDEST) + reach)
        for _ in range(10):  # bisect: the loss is convex in 1 / temperature
            reach /= 2
            expected = ((logits / log_heat.exp()[:, None, None]).softmax(1) * logits).sum((1, 2))
            log_heat += reach * (expected - wanted).sign()
        return log_heat.exp()

    def predictions(self, outputs: Tensor, temperatures: Tensor) -> NDArray[np.float64]:
        """Class probabilities, or numbers in the target's units."""
        return self.calibrated(outputs.cpu(), temperatures.cpu()).numpy()

    def calibrated(self, outputs: Tensor, temperatures: Tensor) -> Tensor:
        scaled = (outputs / temperatures[:, None, None]).double()
        return scaled.mT.softmax(1).mT if self.target.classes else self.numbers(scaled)

    def numbers(self, outputs: Tensor) -> Tensor:
        """In the target's units."""
        target = self.target
        values = outputs.double() * exactly(target.spread) + exactly(target.centre)
        values = values if target.offset is None else values.exp() - exactly(target.offset)
        return values.clamp(*map(exactly, target.bounds)) if target.bounds else values


def exactly(values: ArrayLike) -> Tensor:
    """The exporter to ONNX would round a plain number to float32."""
    return torch.from_numpy(np.array(values, np.float64))
