"""A number per row that is equal for equal rows, in any batch."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from fitgap.remedies.batches import TRANSFORMERS_INPUTS
from fitgap.remedies.modules import tensors_in

Prints = NDArray[np.uint64]

NONE: Prints = np.zeros(0, np.uint64)
_MOST_VALUES, _AT_ONCE = 32_768, 1_000_000


def main_input(batch: Any) -> Tensor | None:
    """What identifies the rows: the first tensor with columns, or else the vectors side by side."""
    parts = batch if isinstance(batch, tuple | list) else [batch]
    named = [
        p[key] for p in parts if isinstance(p, Mapping) for key in TRANSFORMERS_INPUTS if key in p
    ]
    vectors = []
    for each in tensors_in([named, batch]):
        if each.layout == torch.strided and not each.is_nested and each.ndim:
            if each.ndim > 1:
                return each
            vectors.append(each)
    alike = [each.detach().cpu().double() for each in vectors if len(each) == len(vectors[0])]
    return torch.stack(alike, dim=1) if alike else None


def as_numbers(tensor: Tensor) -> NDArray[Any]:
    """(rows, values), thinned if a row is very long."""
    rows = tensor if tensor.ndim == 2 else tensor.detach().reshape(len(tensor), -1)
    if (width := rows.shape[1]) > _MOST_VALUES:
        rows = rows[:, :: (width // _MOST_VALUES) | 1]
    return (rows.float() if rows.dtype == torch.bfloat16 else rows).numpy(force=True)


def row_prints(rows: NDArray[Any]) -> Prints:
    """Exact, and blind to zeros that pad a row's end."""
    rows = rows.reshape(len(rows), -1)
    if rows.size > _AT_ONCE and len(rows) > 1:
        half = len(rows) // 2
        return np.concatenate([row_prints(rows[:half]), row_prints(rows[half:])])
    words = np.ascontiguousarray(rows, np.float32 if rows.dtype.kind == "f" else np.int32)
    prints: Prints = words.view(np.uint32) @ _factors(words.shape[1].bit_length())[: words.shape[1]]
    return prints


def weight_print(tensor: Tensor) -> int:
    """Of the first values of a layer, enough to tell one moment of training from another."""
    return hash(tuple(tensor.detach().flatten()[:64].tolist()))


@cache
def _factors(bits: int) -> Prints:
    halves = np.random.default_rng(0).integers(2**63, size=2**bits, dtype=np.uint64)
    return np.asarray(2 * halves + 1, np.uint64)
