"""Mixup and CutMix: each image of a batch takes a share of the one before it, and of its label."""

from numbers import Integral

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor
from torch.nn import functional

from fitgap.augment.chance import Key, Keys
from fitgap.augment.mixup import blend
from fitgap.augment.tensors import boxes
from fitgap.errors import InputError


class _Mixer:
    classes: int
    alpha: float
    p: float
    _keys: Keys

    def __init__(self, classes: int, alpha: float = 1.0, p: float = 1.0, seed: int | None = None):
        """An image is mixed with probability `p`, by a share drawn from Beta(alpha, alpha)."""
        if not (isinstance(classes, Integral) and classes >= 2 and alpha > 0 and 0 <= p <= 1):
            raise InputError(
                f"{type(self).__name__} needs 2 or more classes, a positive alpha and a p from 0 "
                f"to 1, not {classes!r}, {alpha!r} and {p!r}."
            )
        self.classes, self.alpha, self.p, self._keys = classes, alpha, p, Keys(seed)

    def __call__(
        self, images: Tensor, labels: Tensor | ArrayLike, *, key: Key | None = None
    ) -> tuple[Tensor, Tensor]:
        """(N, C, H, W) floats and N class numbers or (N, classes) shares; the latter come back."""
        if not (isinstance(images, Tensor) and images.ndim == 4 and images.is_floating_point()):
            raise InputError("Mix a float tensor of shape (N, C, H, W), as a Pipeline returns it.")
        goals = self._goals(torch.as_tensor(labels, device=images.device), len(images))
        rng = np.random.default_rng(self._keys(len(images), key).view(np.uint32))
        shares = rng.beta(self.alpha, self.alpha, len(images)) * (rng.random(len(images)) < self.p)
        mixed, taken = self._mix(images, torch.from_numpy(shares).float(), rng)
        return mixed, blend(goals, taken.to(images.device))

    def _mix(
        self, images: Tensor, shares: Tensor, rng: np.random.Generator
    ) -> tuple[Tensor, Tensor]:
        """The images, and the share of its neighbour that each really took."""
        raise NotImplementedError

    def _goals(self, labels: Tensor, count: int) -> Tensor:
        if labels.shape == (count, self.classes):
            return labels.float()
        numbered = labels.shape == (count,) and not labels.is_floating_point()
        if not numbered or bool(((labels < 0) | (labels >= self.classes)).any()):
            raise InputError(
                f"Labels must be {count} whole numbers from 0 to {self.classes - 1}, or shares of "
                f"shape ({count}, {self.classes}); these have shape {tuple(labels.shape)}."
            )
        return functional.one_hot(labels.long(), self.classes).float()


class Mixup(_Mixer):
    """Blend whole images (Zhang et al. 2018)."""

    def _mix(
        self, images: Tensor, shares: Tensor, rng: np.random.Generator
    ) -> tuple[Tensor, Tensor]:
        return blend(images.flatten(1), shares.to(images.device)).view(images.shape), shares


class CutMix(_Mixer):
    """Paste in a box (Yun et al. 2019). Labels mix by the area that was really pasted."""

    def _mix(
        self, images: Tensor, shares: Tensor, rng: np.random.Generator
    ) -> tuple[Tensor, Tensor]:
        size = np.array(images.shape[2:])
        sides = np.round(shares.numpy()[:, None] ** 0.5 * size)
        starts = rng.integers(size, size=sides.shape) - sides // 2
        edges = torch.from_numpy(np.stack([starts, starts + sides], 2).reshape(-1, 4)).float()
        inside = boxes(edges.to(images.device), *images.shape[2:])
        return torch.where(inside, images.roll(1, 0), images), inside.float().mean((1, 2, 3))
