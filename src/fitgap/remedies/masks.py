"""Dropout masks for a population, at almost no cost per step."""

import torch
from torch import Tensor


class MaskPool:
    """Masks are windows, at random offsets, into one pool of draws per member.

    Drawing a fresh mask costs more on a CPU than the layer that it masks. A window is a view, is
    as independent within itself as a fresh mask, and lines up with other units at every offset.
    """

    def __init__(self, uniform: Tensor, rates: Tensor, dtype: torch.dtype) -> None:
        """`uniform` is (members, draws) and `rates`, the shares dropped, is (members,)."""
        rates = rates[:, None]
        self._pool = ((uniform >= rates) / (1 - rates)).to(dtype)

    def window(self, offset: int, rows: int, width: int) -> Tensor:
        """(members, rows, width) of 0 or 1 / (1 - rate), so evaluation needs no rescaling."""
        return self._pool[:, offset : offset + rows * width].view(-1, rows, width)
