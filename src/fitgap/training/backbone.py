"""A pretrained timm model, as a function from images to features."""

import difflib
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache, partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from fitgap.data.images.inputs import PLAIN, Pictures
from fitgap.errors import InputError
from fitgap.jobs.store import Store
from fitgap.training.hardware import training_dtype
from fitgap.training.networks.base import Arrays, Weights
from fitgap.training.networks.views import Pixels

PREFIX = "backbone."
RECOMMENDED = "vit_small_patch14_dinov2.lvd142m"

_PIXELS_AT_ONCE = 400_000
_BATCHES_KEPT_TOGETHER = 4


@dataclass(frozen=True)
class Architecture:
    """Enough to build the model again without a download. `products` are per image."""

    name: str
    image_size: int
    mean: tuple[float, ...]
    std: tuple[float, ...]
    features: int = 0
    weights: int = 0
    products: int = 0

    def features_of(self, images: Tensor, weights: Weights, dtype: torch.dtype) -> Tensor:
        """`weights` may hold others besides those that have the PREFIX."""
        own = {n.removeprefix(PREFIX): w for n, w in weights.items() if n.startswith(PREFIX)}
        mean, std = (images.new_tensor(each)[:, None, None] for each in (self.mean, self.std))
        standard = ((images - mean) / std).contiguous(memory_format=torch.channels_last)
        with torch.autocast(images.device.type, dtype, enabled=dtype == torch.bfloat16):
            features: Tensor = torch.func.functional_call(
                skeleton(self, images.device), own, standard
            )
        return features.float()


@dataclass(frozen=True)
class Backbone:
    architecture: Architecture
    weights: Weights

    @property
    def arrays(self) -> Arrays:
        """For tuning to start from."""
        return {name: weight.numpy() for name, weight in self.weights.items()}

    @torch.no_grad()
    def embed(
        self,
        pictures: Pictures,
        views: Sequence[str],
        device: torch.device,
        advance: Callable[[int], None] = lambda _: None,
        store: Store = Store(),  # noqa: B008  (it is frozen)
        exact: bool = False,
    ) -> None:
        """Add these views of these rows to `pictures.embeddings`. `advance` counts images."""
        design, dtype = self.architecture, torch.float32 if exact else training_dtype(device)
        weights = {name: weight.to(device) for name, weight in self.weights.items()}
        at_once = max(1, min(64, _PIXELS_AT_ONCE // design.image_size**2))
        blank = np.zeros((len(pictures.thumbnails), design.features), np.float32)

        def features(source: Pixels, block: Tensor) -> NDArray[np.float32]:
            # Batches of one size, since rounding may depend on it.
            padded = block.repeat(at_once + 1)[: -(-len(block) // at_once) * at_once].to(device)
            batches = (source.take(index[None]) for index in padded.split(at_once))
            found = torch.cat([design.features_of(batch, weights, dtype) for batch in batches])
            return found[: len(block)].cpu().numpy()

        for view in views:
            # Rows that are never seen in this view keep their plain features.
            known = pictures.embeddings.setdefault(
                view, pictures.embeddings.get(PLAIN, blank).copy()
            )
            source = Pixels(pictures, design.image_size, device, view)
            for block in torch.arange(len(pictures)).split(at_once * _BATCHES_KEPT_TOGETHER):
                rows = pictures.rows[block.numpy()]
                key = view, exact, rows, pictures.cache
                known[rows] = store.kept(key, partial(features, source, block))
                advance(len(block))


def pretrained_size(name: str) -> int:
    return int(_config(name).input_size[-1])


def download(name: str, size: int) -> Backbone:
    """From the Hugging Face hub, or its cache on this machine."""
    from torch.utils.flop_counter import FlopCounterMode

    config = _config(name)
    design = Architecture(name, size, tuple(config.mean), tuple(config.std))
    try:
        module = _create(design, pretrained=True)
    except Exception as error:  # the hub's clients raise all kinds
        raise InputError(
            f"Cannot get {name} at {size} pixels ({str(error).splitlines()[0][:200]}). Check the "
            "connection to huggingface.co, and --image-size."
        ) from error
    try:
        with FlopCounterMode(display=False) as counter:
            features = module(torch.zeros(1, 3, size, size)).shape[1]
    except (RuntimeError, AssertionError) as error:
        raise InputError(
            f"{name} cannot read images of {size} pixels. Leave out --image-size."
        ) from error
    # Whole-number buffers only count batches or index positions, and the skeleton has its own.
    weights = {PREFIX + n: w for n, w in module.state_dict().items() if w.is_floating_point()}
    count, products = sum(w.numel() for w in weights.values()), counter.get_total_flops() // 2
    return Backbone(replace(design, features=features, weights=count, products=products), weights)


@lru_cache(2)
def skeleton(design: Architecture, device: torch.device) -> nn.Module:
    _config(design.name)
    return _create(design, pretrained=False).to(device)


def _config(name: str) -> Any:
    """Only timm's own list is accepted, so that a name can never point to code or a file."""
    timm = _timm()
    known = timm.list_pretrained()
    if name not in known and name not in {each.partition(".")[0] for each in known}:
        near = difflib.get_close_matches(name, known, 1) or [RECOMMENDED]
        raise InputError(f"timm has no pretrained model {name!r}. Did you mean {near[0]!r}?")
    return timm.get_pretrained_cfg(name)


def _create(design: Architecture, pretrained: bool) -> nn.Module:
    timm = _timm()
    fixed = timm.get_pretrained_cfg(design.name).fixed_input_size
    sizing = {"img_size": design.image_size} if fixed else {}
    hub = logging.getLogger("huggingface_hub")
    level = hub.level
    hub.setLevel(logging.ERROR)
    try:
        with torch.random.fork_rng(devices=[]):  # building draws weights, which are then replaced
            module: nn.Module = timm.create_model(design.name, pretrained, num_classes=0, **sizing)
    finally:
        hub.setLevel(level)
    return module.eval()


@cache
def _timm() -> Any:
    if find_spec("timm") is None:
        raise InputError("A backbone needs timm. Install it with: pip install timm")
    try:
        return import_module("timm")
    except RuntimeError:
        # Beside a CPU-only torch, PyPI's torchvision cannot load two operators that it insists
        # on naming. timm uses neither.
        for operator in ("nms", "qnms"):
            schema = "(Tensor dets, Tensor scores, float iou_threshold) -> Tensor"
            torch.library.define(f"torchvision::{operator}", schema)
        return import_module("timm")
