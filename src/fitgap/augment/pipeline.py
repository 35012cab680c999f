"""Transforms, fused into one pass over each image."""

import copy
import math
import os
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from numbers import Integral, Real
from typing import Any, Literal, overload

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from fitgap import limits
from fitgap.augment import tensors
from fitgap.augment.batches import Batch, Images, as_batch, as_masks
from fitgap.augment.chance import Key, Keys
from fitgap.augment.cpu.paint import paint
from fitgap.augment.draws import MOST_HOLES, Draws, draw
from fitgap.augment.filters import NO_FIELDS, Floats, displacements
from fitgap.augment.steps import STEP_WIDTH, Kind, Transform
from fitgap.augment.transforms import Normalize
from fitgap.errors import InputError

Many = Images | Sequence[Images]
Drawn = tuple[Draws, Floats]  # with the elastic fields

_WORTH_A_THREAD = 50_000  # output values
_FIELD_PIXELS = 131_072


class Pipeline:
    """Whatever their order, geometry applies first, then colour, noise, cutout and `Normalize`.

    Args:
        transforms: Geometry composes in the order given.
        seed: By default, drawn from torch's global generator, as a layer's weights are.
        threads: How many may share a batch on the CPU. The result does not depend on it.
        border: What shows beyond the image: the `fill`, or its own reflection.
        fill: The grey of borders and cutouts, from 0 for black to 1 for white.
        mask_fill: The label of a mask's borders.
    """

    def __init__(
        self,
        transforms: Iterable[Transform | Normalize],
        seed: int | None = None,
        threads: int = 1,
        *,
        border: Literal["fill", "reflect"] = "fill",
        fill: float = 0.0,
        mask_fill: int = 0,
    ) -> None:
        self.transforms = tuple(transforms) if isinstance(transforms, Iterable) else (transforms,)
        numbers = isinstance(fill, Real) and isinstance(threads, Integral)
        if not (border in ("fill", "reflect") and numbers and 0 <= fill <= 1 <= threads):
            raise InputError(
                "A pipeline needs a border of 'fill' or 'reflect', a fill from 0 to 1 and at "
                f"least 1 thread, not {border!r}, {fill!r} and {threads!r}."
            )
        self._keys, self._threads = Keys(seed), int(threads)
        self._steps, levels, self._channels = _compile(self.transforms)
        self._style, self._mask_fill = (border == "reflect", float(fill), levels), mask_fill
        self._elastic = Kind.ELASTIC in self._steps[:, 0].tolist()
        sizes = [(int(s[2]), int(s[3])) for s in self._steps if s[0] <= Kind.RESIZE]
        self._size = sizes[-1] if sizes else None
        if self._size:
            limits.check_count("pixels", self._size[0] * self._size[1], "The output", "Shrink it.")

    @property
    def seed(self) -> int:
        return self._keys.seed

    def eval(self) -> "Pipeline":
        """A new pipeline for validation, with only the sizing and `Normalize`. This one stays."""
        still = copy.deepcopy(self)
        still._steps[:, 1] = 0
        return still

    @overload
    def __call__(self, images: Many, *, key: Key | None = None) -> Tensor: ...
    @overload
    def __call__(
        self, images: Many, masks: Many, *, key: Key | None = None
    ) -> tuple[Tensor, Tensor]: ...
    def __call__(self, images: Many, masks: Any = None, *, key: Key | None = None) -> Any:
        """Float32 and channels-first; with `masks`, a pair. `key` is (epoch, index or indices)."""
        if isinstance(images, list | tuple):
            return self._each(images, masks, self._keys(len(images), key))
        batch, alone = as_batch(images)  # type: ignore[arg-type]
        out, followed = self._apply(batch, masks, self._keys(len(batch), key), self._channels)
        if alone:
            out, followed = out[0], None if followed is None else followed[0]
        out = torch.from_numpy(out) if isinstance(out, np.ndarray) else out
        return out if masks is None else (out, followed)

    def _each(self, images: Sequence[Images], masks: Any, keys: NDArray[np.int64]) -> Any:
        batches, alone = zip(*map(as_batch, images), strict=True) if images else ((), ())
        if not (batches and all(alone)) or (masks is not None and len(masks) != len(images)):
            raise InputError("A list must hold single images, at least one, and a mask for each.")
        channels = max(self._channels, *(batch.shape[1] for batch in batches))

        def one(index: int) -> tuple[Batch, Tensor | None]:
            mask = None if masks is None else masks[index]
            return self._apply(batches[index], mask, keys[index : index + 1], channels)

        spread = _pool(self._threads, os.getpid()).map if self._threads > 1 else map
        outs, followed = zip(*spread(one, range(len(batches))), strict=True)
        return _gathered(outs) if masks is None else (_gathered(outs), _gathered(followed))

    def _apply(
        self, batch: Batch, masks: Any, keys: NDArray[np.int64], channels: int
    ) -> tuple[Batch, Tensor | None]:
        count, given, height, width = batch.shape
        limits.check_count("pixels", height * width, "An image", "Shrink it first.")
        labels = None if masks is None else as_masks(masks, batch)
        high, wide = self._size or (height, width)
        shape, style = (count, max(channels, given), high, wide), self._style
        out: Batch
        if isinstance(batch, Tensor):
            draws, fields = self._draw(keys, height, width)
            out = tensors.paint(batch, draws, fields, *style, shape)
        elif count == 1:
            draws, fields = self._draw(keys, height, width)
            paint(batch, draws, fields, *style, out := np.empty(shape, np.float32))
        elif labels is None:  # no field is needed again, so each piece draws its own
            out = self._share(batch, lambda rows: self._draw(keys[rows], height, width), shape)
        else:
            draws, fields = self._draw(keys, height, width)
            out = self._share(batch, lambda rows: (draws[rows], fields[rows]), shape)
        if labels is None:
            return out, None
        return out, tensors.follow(labels, draws, fields, style[0], self._mask_fill, high, wide)

    def _draw(self, keys: NDArray[np.int64], height: int, width: int) -> Drawn:
        draws = draw(self._steps, keys, height, width)
        if not self._elastic:
            return draws, NO_FIELDS
        return draws, displacements(draws, *self._size or (height, width))

    def _share(
        self, batch: NDArray[Any], drawn: Callable[[slice], Drawn], shape: tuple[int, ...]
    ) -> Floats:
        """A piece per thread, or smaller ones if elastic fields must stay in cache."""
        out = np.empty(shape, np.float32)
        threads = max(1, min(self._threads, out.size // _WORTH_A_THREAD))
        most = _FIELD_PIXELS // math.prod(out.shape[2:]) if self._elastic else len(out)
        step = max(1, min(most, math.ceil(len(out) / threads)))
        pieces = iter([slice(start, start + step) for start in range(0, len(out), step)])

        def work(_: int) -> None:
            for rows in pieces:
                draws, fields = drawn(rows)
                paint(batch[rows], draws, fields, *self._style, out[rows])

        others = _pool(self._threads, os.getpid()).map(work, range(1, threads))
        work(0)
        list(others)
        return out

    def __repr__(self) -> str:
        return f"Pipeline({list(self.transforms)}, seed={self.seed})"


def _compile(transforms: Sequence[object]) -> tuple[NDArray[np.float64], NDArray[np.float32], int]:
    """A row per step, Normalize's gains and offsets, and the channels that it asks for."""
    rows, levels, channels = [], np.array([[1.0] * 3, [0.0] * 3]), 1
    for each in transforms:
        if isinstance(each, Normalize):
            mean, std = (np.asarray(values, float).ravel() for values in (each.mean, each.std))
            levels = np.array([levels[0] / std, (levels[1] - mean) / std])
            channels = max(channels, len(mean), len(std))
        elif isinstance(each, Transform):
            kind, *numbers = each.step()
            rows.append([kind, each.p, *numbers, *[0] * (STEP_WIDTH - 2 - len(numbers))])
        else:
            raise InputError(f"A pipeline takes the transforms of fitgap.augment, not {each!r}.")
    kinds = [row[0] for row in rows]
    if kinds.count(Kind.ELASTIC) > 1 or kinds.count(Kind.CUTOUT) > MOST_HOLES:
        raise InputError(f"A pipeline takes at most one Elastic and {MOST_HOLES} Cutouts.")
    return np.array(rows, float).reshape(-1, STEP_WIDTH), levels.astype(np.float32), channels


def _gathered(outs: Sequence[Any]) -> Tensor | list[Tensor]:
    """One batch, unless the sizes differ."""
    if len({out.shape for out in outs}) > 1:
        return [torch.as_tensor(out[0]) for out in outs]
    return (
        torch.as_tensor(np.concatenate(outs))
        if isinstance(outs[0], np.ndarray)
        else torch.cat([*outs])
    )


@cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    """One per process, since threads do not survive a fork."""
    return ThreadPoolExecutor(threads)
