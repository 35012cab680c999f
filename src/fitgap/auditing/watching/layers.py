"""The hooks on modules. They slow every layer, so a familiar pass runs without them."""

from collections.abc import Callable
from typing import Any

from torch import nn
from torch.nn.modules import module as modules
from torch.utils.hooks import RemovableHandle


class LayerHooks:
    def __init__(self, entered: Callable[..., None], left: Callable[..., None]) -> None:
        self._entered, self._left = entered, left
        self._handles: list[RemovableHandle] = []

    def on_all(self) -> None:
        self.off()
        self._handles = [
            modules.register_module_forward_pre_hook(self._entered),
            modules.register_module_forward_hook(self._left, with_kwargs=True, always_call=True),
        ]

    def only_after(self, model: nn.Module) -> None:
        """Until this model, which is being called, returns."""

        def returned(*arguments: Any) -> None:
            self.on_all()
            self._left(*arguments)

        self.off()
        self._handles = [model.register_forward_hook(returned, with_kwargs=True, always_call=True)]

    def off(self) -> None:
        for handle in self._handles:
            handle.remove()
            modules._global_forward_hooks_with_kwargs.pop(handle.id, None)  # torch leaves this
        self._handles = []
