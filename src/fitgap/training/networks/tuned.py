"""A pretrained backbone that trains along with its head."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from fitgap.data.images.inputs import PLAIN, Pictures
from fitgap.training.backbone import PREFIX, Architecture, skeleton
from fitgap.training.networks import base
from fitgap.training.networks.base import Arrays, Masks, Pace, Size, Weights
from fitgap.training.networks.views import Pixels


@dataclass(frozen=True)
class Tuned(base.Network):
    """The backbone's weights come from `Setting.start`. Its batch norms keep their statistics."""

    backbone: Architecture
    outputs: int
    families: tuple[str, ...] = ()
    views: tuple[str, ...] = (PLAIN,)

    batched = False

    @property
    def dropped(self) -> tuple[int, ...]:
        return (self.backbone.features,)

    def size(self, inputs: Pictures) -> Size:
        backbone = self.backbone
        return Size(backbone.weights, backbone.products // 200, backbone.products)

    def read(self, inputs: Pictures, device: torch.device, view: str = PLAIN) -> Pixels:
        return Pixels(inputs, self.backbone.image_size, device, view, self.families)

    def initial(self, inputs: Pictures, rng: np.random.Generator) -> Arrays:
        shape = self.backbone.features, self.outputs
        return {"weight": np.zeros(shape), "bias": np.zeros(self.outputs)}

    def __call__(
        self, weights: Weights, batch: Tensor, dtype: torch.dtype, masks: Masks = None
    ) -> Tensor:
        features = [self.backbone.features_of(batch, own, dtype) for own in base.members(weights)]
        return base.read_out(torch.stack(features), weights, masks)

    def pace(self, weight: str) -> Pace:
        if not weight.startswith(PREFIX):
            return Pace()
        module = skeleton(self.backbone, torch.device("cpu"))
        if weight.removeprefix(PREFIX) in dict(module.named_buffers()):
            return Pace(0)
        # Transformers, which have no batch norm, forget at rates that convolutions need.
        convolutional = any(isinstance(each, torch.nn.BatchNorm2d) for each in module.modules())
        return Pace(0.06 if convolutional else 0.004)
