"""Images and masks as users hold them, turned into batches."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor

from fitgap.errors import InputError
from fitgap.pictures.pixels import bytes_or_floats, check_range, pixels_of

Images = NDArray[Any] | Tensor | Image.Image
Batch = NDArray[Any] | Tensor


def as_batch(images: Images) -> tuple[Batch, bool]:
    """(N, C, H, W), and whether it was one image. Only a tensor off the CPU stays a tensor."""
    batch: Any
    if isinstance(images, Tensor):
        batch, alone = _from_tensor(images), images.ndim < 4
        batch = batch[(None,) * (4 - batch.ndim)] if batch.ndim in (2, 3) else batch
    elif isinstance(images, np.ndarray):
        batch = bytes_or_floats(images)
        if batch.ndim == 2 or (batch.ndim == 3 and _are_grey(*batch.shape)):
            batch = batch[..., None]
        if alone := batch.ndim == 3:
            batch = batch[None]
        batch = batch.transpose(0, 3, 1, 2) if batch.ndim == 4 else batch
    elif isinstance(images, Image.Image):
        return as_batch(pixels_of(images))
    else:
        raise InputError(
            "Give images as an array, a tensor, a PIL image or a list of these, "
            f"not as {type(images).__name__}."
        )
    if batch.ndim != 4 or batch.shape[1] not in (1, 3) or 0 in batch.shape[2:]:
        raise InputError(
            f"Cannot read shape {tuple(images.shape)} as grey or RGB images. An array is "
            "(H, W, C) or (N, H, W, C) and a tensor is (C, H, W) or (N, C, H, W), with 1 or 3 "
            "channels. Move or add the channel axis, or drop the alpha channel. Three grey "
            "images need their channel axis."
        )
    return batch, alone


def as_masks(masks: Images, batch: Batch) -> Tensor:
    """(N, H, W), on the device of the images."""
    if not isinstance(masks, Tensor):
        labels = np.asarray(masks)  # of a palette image, these are its indices
        masks = torch.from_numpy(
            labels.astype(np.float32 if labels.dtype.kind == "f" else np.int64)
        )
    wanted = len(batch), *batch.shape[2:]
    if [side for side in masks.shape if side != 1] != [side for side in wanted if side != 1]:
        raise InputError(
            f"Masks need one label per pixel, shape {wanted}, but have shape {tuple(masks.shape)}."
        )
    return masks.reshape(wanted).to(batch.device)


def _are_grey(first: int, second: int, third: int) -> bool:
    """Whether three axes are grey images: not RGB planes, nor one image of many bands."""
    return first != 3 and third > 4 and (third > 16 or 2 * third > second)


def _from_tensor(images: Tensor) -> Batch:
    if images.dtype != torch.uint8:
        images = images.detach()
        images = images.float() if images.is_floating_point() else images
    if images.is_cpu:
        return bytes_or_floats(images.numpy())
    if images.dtype == torch.uint16:
        return images.float() / 65535
    if images.dtype != torch.uint8 and images.numel():
        whole = not images.is_floating_point() and images.dtype != torch.bool
        check_range(float(images.min()), float(images.max()), whole)
        return images.to(torch.uint8 if whole else torch.float32)
    return images
