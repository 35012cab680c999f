"""Batches of images: plain, augmented, or in a fixed view to average predictions over."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor

from fitgap import augment
from fitgap.augment.presets import of_families
from fitgap.augment.steps import Size, Transform
from fitgap.data.images.inputs import PLAIN
from fitgap.pictures.cache import Cache
from fitgap.training.hardware import memory_of
from fitgap.training.networks.base import Draws

_NUDGE = 0.04
_SHARE_OF_A_CARD = 0.15
_ON_DEVICE: WeakKeyDictionary[Cache, Tensor] = WeakKeyDictionary()


def _nudged(zoom: float, right: float, down: float) -> list[Transform]:
    return [augment.Zoom((zoom, zoom)), augment.Shift((right, right), (down, down))]


# Any other view is a family of augmentation, drawn once for each image. "+" joins views.
_FIXED: dict[str, list[Transform]] = {
    PLAIN: [],
    "closer": _nudged(1.12, 0, 0),
    "up left": _nudged(1.04, -_NUDGE, -_NUDGE),
    "down right": _nudged(0.96, _NUDGE, _NUDGE),
}


def views_to_average(families: tuple[str, ...], most: int) -> tuple[str, ...]:
    """Only what training has shown the labels to be invariant to."""
    views = list(_FIXED) if "crop" in families else [PLAIN]
    if "mirror" in families:
        views = [f"{view}+mirror" if index % 2 else view for index, view in enumerate(views)]
        views = views if len(views) > 1 else [PLAIN, "mirror"]
    return tuple(views[:most])


@dataclass(frozen=True)
class Pixels:
    """A batch is (images, channels, size, size): all members read the same images."""

    pictures: Any
    size: Size
    device: torch.device
    view: str
    families: tuple[str, ...] = ()

    def take(self, index: Tensor) -> Tensor:
        return self._through(viewer(self.view, self.size), index[0], 0, index[0])

    def vary(self, draws: Draws, goals: Tensor) -> tuple[Tensor, Tensor]:
        if draws.chances is None:
            return self.take(draws.rows), goals
        pipeline = _augmenter(self.families, self.size, float(draws.strengths))
        keys = (draws.chances[0] * 2**24).long()
        return self._through(pipeline, draws.rows[0], draws.step, keys), goals

    def _through(
        self, pipeline: "augment.Pipeline", rows: Tensor, step: int, keys: Tensor
    ) -> Tensor:
        return pipeline(self._stored(rows).permute(0, 3, 1, 2), key=(step, keys))

    def _stored(self, rows: Tensor) -> Tensor:
        cache, places = self.pictures.cache, self.pictures.rows[rows.cpu().numpy()]
        if not _has_room(self.device, cache.bytes):
            return _moved(cache.take(places), self.device)
        if cache not in _ON_DEVICE:
            _ON_DEVICE[cache] = _moved(np.require(cache.whole(), requirements="W"), self.device)
        return _ON_DEVICE[cache][torch.from_numpy(places)]


class Planes(Pixels):
    """Of `Samples`, which may be normalised: they are augmented between black and white."""

    def take(self, index: Tensor) -> Tensor:
        return self._stored(index[0]) if self.view == PLAIN else super().take(index)

    def _through(
        self, pipeline: "augment.Pipeline", rows: Tensor, step: int, keys: Tensor
    ) -> Tensor:
        low, high = (images := self._stored(rows)).aminmax()
        span = (high - low).clamp(min=1e-12)
        return pipeline((images - low) / span, key=(step, keys)) * span + low

    def _stored(self, rows: Tensor) -> Tensor:
        return self._values[rows.to(self._values.device)].to(self.device)

    @cached_property
    def _values(self) -> Tensor:
        values = torch.from_numpy(self.pictures.values)
        return values.to(self.device) if _has_room(self.device, values.nbytes) else values


def _has_room(device: torch.device, needed: int) -> bool:
    return needed < _SHARE_OF_A_CARD * (memory_of(device) or 0)


def _moved(pixels: Any, device: torch.device) -> Tensor:
    is_deep = pixels.dtype == np.uint16 and device.type != "cpu"  # few kernels there take it
    return torch.from_numpy(pixels / np.float32(65535) if is_deep else pixels).to(device)


@lru_cache(32)
def _augmenter(families: tuple[str, ...], size: Size, strength: float) -> "augment.Pipeline":
    return _pipeline(size, of_families(families, int(np.min(size)), strength))


@lru_cache(32)
def viewer(view: str, size: Size) -> "augment.Pipeline":
    side = int(np.min(size))
    parts = (_FIXED[p] if p in _FIXED else of_families([p], side, 1) for p in view.split("+"))
    return _pipeline(size, [replace(each, p=1.0) for part in parts for each in part])


def _pipeline(size: Size, transforms: list[Transform]) -> "augment.Pipeline":
    return augment.Pipeline([augment.Resize(size), *transforms], seed=0, border="reflect")
