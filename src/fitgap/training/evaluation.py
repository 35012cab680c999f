"""Run a population over many rows, in batches, with dropout and augmentation off."""

import torch
from torch import Tensor

from fitgap.training.network import Network, Rows, Weights

_ACTIVATIONS = 2**19  # per layer and batch: small enough to stay in cache


@torch.no_grad()
def evaluate(
    network: Network, weights: Weights, rows: Rows, index: Tensor, dtype: torch.dtype
) -> Tensor:
    """(members, rows, outputs) for the rows that `index`, (members, rows), names."""
    widest = max(*weights["weight0"].shape[1:], *network.hidden, network.outputs)
    batches = index.split(max(64, _ACTIVATIONS // (len(index) * widest)), dim=1)
    return torch.cat([network(weights, rows.take(batch), dtype) for batch in batches], dim=1)
