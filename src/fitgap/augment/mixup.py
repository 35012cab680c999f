"""Mixup (Zhang et al. 2018): train on blends of two rows and of their targets."""

import torch
from torch import Tensor


def blend(batch: Tensor, shares: Tensor) -> Tensor:
    """Move each row of (..., rows, width) its share of the way to the row before it."""
    return torch.lerp(batch, batch.roll(1, -2), shares[..., None].to(batch.dtype))
