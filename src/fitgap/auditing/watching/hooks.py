"""Every hook and patch of an audit. All are undone when it ends."""

import functools
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any
from unittest import mock

import safetensors.torch
import torch
from torch.nn.modules import module as modules
from torch.optim import optimizer as optimisers
from torch.utils.data import dataloader

if TYPE_CHECKING:
    from fitgap.auditing.watching.watcher import Watcher


@contextmanager
def hooked(watcher: "Watcher") -> Iterator[None]:
    guard = watcher.guarded
    with ExitStack() as undo:
        after = modules.register_module_forward_hook(
            watcher.left, with_kwargs=True, always_call=True
        )
        undo.callback(modules._global_forward_hooks_with_kwargs.pop, after.id, None)
        for handle in (
            after,
            modules.register_module_forward_pre_hook(watcher.entered),
            modules.register_module_module_registration_hook(guard(watcher.declared)),
            optimisers.register_optimizer_step_pre_hook(guard(watcher.stepping)),
        ):
            undo.enter_context(handle)

        def patch(owner: object, name: str, wrapper: Callable[..., Any]) -> None:
            """`wrapper` gets the original, then its arguments."""
            original = getattr(owner, name)

            @functools.wraps(original)
            def patched(*args: Any, **kwargs: Any) -> Any:
                return wrapper(original, *args, **kwargs)

            undo.enter_context(mock.patch.object(owner, name, patched))

        def first(listener: Callable[..., None]) -> Callable[..., Any]:
            heard = guard(listener)
            return lambda original, *a, **k: (heard(*a, *k.values()), original(*a, **k))[1]

        # torch has no hooks for these.
        patch(optimisers.Optimizer, "add_param_group", first(watcher.made))
        patch(dataloader.DataLoader, "__init__", first(watcher.made))
        patch(dataloader.DataLoader, "__iter__", watcher.iterating)
        patch(dataloader._BaseDataLoaderIter, "__next__", watcher.fetching)
        patch(torch, "save", functools.partial(watcher.saving, "obj", "f"))
        patch(torch.jit.ScriptModule, "save", functools.partial(watcher.saving, "self", "f"))
        patch(
            safetensors.torch, "save_file", functools.partial(watcher.saving, "tensors", "filename")
        )

        undo.enter_context(warnings.catch_warnings())
        warnings.filterwarnings("ignore", "Using `torch.compile.* global hooks")
        undo.callback(watcher.tracer.stop)
        yield
