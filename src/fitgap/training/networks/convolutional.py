"""The built-in network for images. Its whitening first layer follows airbench (Jordan 2024)."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from fitgap.data.images.inputs import PLAIN, Pictures
from fitgap.training.networks import base
from fitgap.training.networks.base import Arrays, Masks, Pace, Size, Weights
from fitgap.training.networks.views import Pixels

_PATTERNS = 8  # of a 3 by 3 patch, each read with both signs
_DAMPING = 0.1  # keeps whitening from magnifying noise
_LOGIT_SCALE = 0.25
_PACES = {"kernel": Pace(33, orthogonal=True), "shift": Pace(5), "bias": Pace(5), "weight": Pace()}


@dataclass(frozen=True)
class ConvNet(base.Network):
    """A fixed whitening layer, then a stage per width that halves the image.

    Each stage but the first ends in a residual layer. The last is max-pooled into a linear layer.
    """

    widths: tuple[int, ...]
    outputs: int
    image_size: int
    families: tuple[str, ...] = ()
    views: tuple[str, ...] = (PLAIN,)

    batched = False

    @property
    def dropped(self) -> tuple[int, ...]:
        return self.widths[-1:]

    def size(self, inputs: Pictures) -> Size:
        side, before = self.image_size, 2 * _PATTERNS
        weights, activations, products = 0, side**2 * before, 0
        for after, pools, _ in self._layers():
            weights, activations = weights + 9 * before * after, activations + side**2 * after
            products += 9 * before * after * side**2
            side, before = (side + 1) // 2 if pools else side, after
        return Size(weights + before * self.outputs, activations, products)

    def read(self, inputs: Pictures, device: torch.device, view: str = PLAIN) -> Pixels:
        return Pixels(inputs, self.image_size, device, view, self.families)

    def initial(self, inputs: Pictures, rng: np.random.Generator) -> Arrays:
        sample = rng.permutation(len(inputs))[: max(16, 2**18 // self.image_size**2)]
        images = self.read(inputs, torch.device("cpu")).take(torch.from_numpy(sample)[None])
        weights = _whitening(images)
        before = len(weights["stem_offset"])
        for layer, (after, _, _) in enumerate(self._layers()):
            weights[f"kernel{layer}"] = rng.normal(0, (27 * before) ** -0.5, (after, 9 * before))
            weights[f"shift{layer}"], weights[f"mean{layer}"] = np.zeros((2, after))
            weights[f"variance{layer}"], before = np.ones(after), after
        weights["weight"] = rng.normal(0, (3 * before) ** -0.5, (before, self.outputs))
        return weights | {"bias": np.zeros(self.outputs)}

    def __call__(
        self, weights: Weights, batch: Tensor, dtype: torch.dtype, masks: Masks = None
    ) -> Tensor:
        images = batch.to(memory_format=torch.channels_last)
        pooled = [
            self._features(own, images, dtype, masks is not None) for own in base.members(weights)
        ]
        return base.read_out(torch.stack(pooled), weights, masks) * _LOGIT_SCALE

    def pace(self, weight: str) -> Pace:
        return _PACES.get(weight.rstrip("0123456789"), Pace(0))

    def wider(self) -> "ConvNet":
        return replace(self, widths=tuple(2 * width for width in self.widths))

    def resized(self) -> dict[tuple[str, int], base.Network]:
        wide = [tuple(round(share * w) for w in self.widths) for share in (0.125, 0.5, 1, 1.5)]
        deep = [self.widths[:stages] for stages in range(1, len(self.widths) + 1)]
        sizes = {("width", w[0]): w for w in wide} | {("depth", len(w)): w for w in deep}
        return {key: replace(self, widths=widths) for key, widths in sizes.items()}

    def _layers(self) -> Iterator[tuple[int, bool, bool]]:
        """The width of each, whether it pools, and whether it adds to its input."""
        for stage, width in enumerate(self.widths):
            yield width, True, False
            if stage:
                yield width, False, True

    def _features(self, own: Weights, images: Tensor, dtype: torch.dtype, training: bool) -> Tensor:
        # Centred before any rounding, so that faint detail on a bright ground survives.
        values = (images - own["stem_centre"][:, None, None]).to(dtype)
        values = _convolve(values, own["stem_kernel"], own["stem_offset"].to(dtype)).relu_()
        for layer, (_, pools, adds) in enumerate(self._layers()):
            new = _convolve(values, own[f"kernel{layer}"])
            new = functional.max_pool2d(new, 2, ceil_mode=True) if pools else new
            mean, variance, shift = (
                own[f"{name}{layer}"] for name in ("mean", "variance", "shift")
            )
            unit = torch.ones_like(shift)
            new = functional.batch_norm(new, mean, variance, unit, shift, training, 0.3).relu_()
            values = values + new if adds else new
        return functional.max_pool2d(values, values.shape[2:]).flatten(1)


def _convolve(values: Tensor, matrix: Tensor, bias: Tensor | None = None) -> Tensor:
    """Kernels are kept as (out, 3 * 3 * in), which the optimiser wants and is channels-last too."""
    kernel = matrix.to(values.dtype).view(len(matrix), 3, 3, -1).permute(0, 3, 1, 2)
    return functional.conv2d(values, kernel, bias, padding=1)


def _whitening(images: Tensor) -> Arrays:
    """The principal components of the images' patches, scaled to about equal variance."""
    channels, centre = images.shape[1], images.mean((0, 2, 3))
    windows = (images - centre[:, None, None]).unfold(2, 3, 2).unfold(3, 3, 2)
    patches = windows.permute(0, 2, 3, 4, 5, 1).reshape(-1, 9 * channels).double()
    variances, patterns = torch.linalg.eigh(patches.T.cov())
    scaled = patterns / (variances + _DAMPING * variances.mean() + 1e-12).sqrt()
    kernel = scaled.T[-_PATTERNS:]
    kernel = torch.cat([kernel, -kernel])
    stem = {"kernel": kernel, "offset": -kernel @ patches.mean(0), "centre": centre}
    return {f"stem_{name}": values.numpy() for name, values in stem.items()}
