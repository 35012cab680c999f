"""Run a population over many rows, in batches, with dropout and augmentation off."""

import torch
from torch import Tensor

from fitgap.training.networks.base import Network, Size, Source, Weights

_ACTIVATIONS = 2**21  # per batch: few enough for each layer to stay in cache


@torch.no_grad()
def evaluate(
    network: Network, weights: Weights, rows: Source, index: Tensor, dtype: torch.dtype, size: Size
) -> Tensor:
    """(members, rows, outputs) for the rows that `index`, (members, rows), names."""
    together, fewest = (len(index), 64) if network.batched else (1, 4)
    batches = index.split(max(fewest, _ACTIVATIONS // (together * size.activations)), dim=1)
    return torch.cat([network(weights, rows.take(batch), dtype) for batch in batches], dim=1)
