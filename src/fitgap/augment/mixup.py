"""Mixup (Zhang et al. 2018): train on blends of two rows, and on the same blend of their targets."""

import torch
from torch import Tensor


def blend(batch: Tensor, shares: Tensor) -> Tensor:
    """Move each row towards the one before it. `batch` is (..., rows, width), `shares` (..., rows)."""
    return torch.lerp(batch, batch.roll(1, -2), shares[..., None].to(batch.dtype))
