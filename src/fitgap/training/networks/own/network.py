"""A user's model as a function of stacked weights."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from fitgap.augment.mixup import blend
from fitgap.data.images.inputs import PLAIN
from fitgap.remedies.evaluation import Loss, as_logits
from fitgap.training.networks import base
from fitgap.training.networks.base import Arrays, Masks, Pace, Size, Weights
from fitgap.training.networks.own.code import Borrowed, Code, tensors_of
from fitgap.training.networks.own.feeding import Fed, Images, Values, feed
from fitgap.training.objective import Objective


@dataclass(frozen=True)
class Own(base.Network):
    """All but `code` can be saved. If `batched`, members run together."""

    factory: str
    shape: tuple[int, ...]  # of one input
    whole_numbers: bool  # inputs are, as tokens
    outputs: int  # 1 for regression
    last: str  # the function that makes the model's output
    counts: Size
    added_dropout: tuple[str, ...]  # the layers that it comes before
    own_dropout: float | None  # the highest rate that the factory gave, if it gave any
    mask_widths: tuple[int, ...] = ()
    batched: bool = False
    rounds: bool = False
    units: tuple[float, float] = (0.0, 1.0)  # of a regression's output: centre and spread
    families: tuple[str, ...] = ()
    views: tuple[str, ...] = (PLAIN,)
    code: Any = field(default=None, compare=False, repr=False)

    @property
    def dropped(self) -> tuple[int, ...]:
        return self.mask_widths

    @property
    def _code(self) -> Code:
        assert isinstance(self.code, Code)
        return self.code

    def size(self, inputs: Any) -> Size:
        return self.counts

    def read(self, inputs: Any, device: torch.device, view: str = PLAIN) -> Values | Images:
        return feed(inputs, self.shape, device, view, self.families, bool(self._code.loss))

    def initial(self, inputs: Any, rng: np.random.Generator) -> Arrays:
        tensors = tensors_of(self._code.build(int(rng.integers(2**31))))
        return {
            name: (each.float() if each.is_floating_point() else each).numpy(force=True)
            for name, each in tensors.items()
        }

    def pace(self, weight: str) -> Pace:
        return self._code.skeleton.paces.get(weight, Pace(0))

    def update(self, weights: Weights) -> Borrowed | None:
        return Borrowed(make, weights) if (make := self._code.optimiser) else None

    def described(self) -> "Own":
        return replace(self, code=None)

    def __call__(
        self, weights: Weights, batch: Fed, dtype: torch.dtype, masks: Masks = None
    ) -> Tensor:
        raw = self.raw(weights, batch, dtype, masks or ())
        return self.as_outputs(raw.reshape(*batch.x.shape[:2], -1))

    def as_outputs(self, raw: Tensor) -> Tensor:
        if self.outputs > 1:
            return as_logits(raw, self.last)
        return (raw - self.units[0]) / self.units[1]

    def training_loss(
        self,
        weights: Weights,
        batch: Fed,
        dtype: torch.dtype,
        masks: Sequence[Tensor],
        goals: Tensor,
        objective: Objective,
    ) -> Tensor:
        if (loss := self._code.loss) is None:
            goals = goals if batch.shares is None else blend(goals, batch.shares)
            return super().training_loss(weights, batch, dtype, masks, goals, objective)
        raw, loss = self.raw(weights, batch, dtype, masks), _moved_loss(loss, goals.device)
        if self.outputs == 1:
            centre, spread = objective.target.centre, objective.target.spread
            raw = (raw - self.units[0]) / self.units[1] * spread + centre
            targets = (goals * spread + centre).view_as(raw)
        else:
            targets = goals.argmax(2)
            targets = (
                targets.to(raw.dtype).view_as(raw) if raw.numel() == targets.numel() else targets
            )

        def losses(wanted: Tensor) -> Tensor:
            return (
                torch.stack([loss(*own).mean() for own in zip(raw, wanted, strict=True)])
                / self._code.loss_unit
            )

        if batch.shares is None:
            return losses(targets).sum()
        # Not every loss takes blended targets, so the two losses are blended instead.
        return torch.lerp(losses(targets), losses(targets.roll(1, 1)), batch.shares[:, 0]).sum()

    def raw(
        self, weights: Weights, batch: Fed, dtype: torch.dtype, masks: Sequence[Tensor] = ()
    ) -> Tensor:
        """(members, rows, ...), as the model gives them."""
        rounds = dtype == torch.bfloat16
        with torch.autocast(batch.x.device.type, torch.bfloat16, rounds, cache_enabled=False):
            return self._forward(weights, batch, masks).float()

    def _forward(self, weights: Weights, batch: Fed, masks: Sequence[Tensor]) -> Tensor:
        skeleton = self._code.skeleton
        if self.batched:
            return skeleton.together(weights, batch.x, None if batch.rate is None else masks)
        if len(batch.x) == 1:  # a view whose gradient needs no copy
            own = {name: weight.squeeze(0) for name, weight in weights.items()}
            return skeleton.alone(own, batch.x[0], batch.rate)[None]
        each = zip(base.members(weights), batch.x, strict=True)
        return torch.stack([skeleton.alone(own, x, batch.rate) for own, x in each])


def _moved_loss(loss: Loss, device: torch.device) -> Loss:
    """A loss may hold a weight for each class. The user's own stays where it is."""
    if isinstance(loss, nn.Module) and any(each.device != device for each in loss.buffers()):
        return copy.deepcopy(loss).to(device)
    return loss
