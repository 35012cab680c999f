"""Early stopping for a PyTorch loop."""

import copy
import io
import math
import os
from pathlib import Path
from typing import Any, SupportsFloat

import safetensors.torch
import torch
from torch import Tensor, distributed, nn

from fitgap.curves.logs.names import rises_when_better
from fitgap.curves.stopper import Stopper, as_number
from fitgap.curves.stopping import Mode, Rule
from fitgap.errors import InputError
from fitgap.output import check_writable, write_files
from fitgap.remedies.modules import device_of, unwrapped


class EarlyStopping(Stopper):
    """Says when to stop. As a `with` block, it restores the best weights however the block ends.

    Args:
        model: It may be compiled, or wrapped for DDP.
        patience: Checks in a row without progress before it stops.
        min_delta: An absolute gain that progress must exceed. The very best check is still kept.
        mode: "min" for a loss, "max" for a score. By default "min", unless `name` is a score's.
        warmup: Checks at the start that use up no patience.
        restore_best: If false, the block ends with the last weights.
        checkpoint: A file that always holds the best `state_dict`, whole: for `torch.load`, or
            for safetensors if it is so named.
        name: What the history calls the value. By default, "val_loss" or "val_score".
        sync: Under torch.distributed, judge the mean over all ranks. Each must then call `step`.
    """

    def __init__(
        self,
        model: nn.Module,
        patience: int = 10,
        *,
        min_delta: float = 0.0,
        mode: Mode | None = None,
        warmup: int = 0,
        restore_best: bool = True,
        checkpoint: str | os.PathLike[str] | None = None,
        name: str | None = None,
        sync: bool = True,
    ) -> None:
        self._model, self._sync = unwrapped(model), sync
        self._group = getattr(model, "process_group", None)
        self._checkpoint = None if checkpoint is None else Path(checkpoint).expanduser().absolute()
        if self._checkpoint and self._checkpoint.is_dir():
            raise InputError(f"{checkpoint} is a folder. Give the checkpoint a file's name.")
        if self._checkpoint:
            check_writable(self._checkpoint.parent)
        mode = mode or ("max" if name and rises_when_better(name) else "min")
        rule = Rule(patience, min_delta, mode, warmup)
        super().__init__(rule, self._snapshot, self._model.load_state_dict, name, restore_best)

    def step(
        self,
        value: SupportsFloat | None,
        train_loss: SupportsFloat | None = None,
        *,
        epoch: float | None = None,
        **logged: SupportsFloat,
    ) -> bool:
        """Record one validation, and say whether to stop. A rank that did none passes None.

        `epoch` is by default the number of the check, from 1. `logged` joins the history.
        """
        number = self._mean_over_ranks(value) if self._is_shared else as_number(value, self.name)
        return super().step(number, train_loss, epoch=epoch, **logged)

    @property
    def _is_shared(self) -> bool:
        return self._sync and distributed.is_available() and distributed.is_initialized()

    def _mean_over_ranks(self, value: SupportsFloat | None) -> float:
        own = [0.0, 0.0] if value is None else [as_number(value, self.name), 1.0]
        sums = torch.tensor(own, dtype=torch.float64, device=device_of(self._model))
        distributed.all_reduce(sums, group=self._group)
        total, count = sums.tolist()
        return total / count if count else math.nan

    def _snapshot(self) -> dict[str, Any]:
        """On the CPU, since a GPU's memory is what training runs out of."""
        state = self._model.state_dict()
        for key, each in state.items():  # in place, to keep the layers' version numbers
            is_tensor = isinstance(each, Tensor)
            state[key] = each.to("cpu", copy=True) if is_tensor else copy.deepcopy(each)
        return state

    def _on_best(self, weights: dict[str, Any]) -> None:
        path = self._checkpoint
        if path is None or (self._is_shared and distributed.get_rank(self._group)):
            return
        if path.suffix == ".safetensors":
            content = safetensors.torch.save({k: each.contiguous() for k, each in weights.items()})
        else:
            torch.save(weights, buffer := io.BytesIO())
            content = buffer.getvalue()
        write_files(path.parent, {path.name: content})
