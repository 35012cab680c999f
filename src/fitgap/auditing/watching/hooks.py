"""Every hook and patch of an audit. All are undone when it ends."""

import functools
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest import mock

import safetensors.torch
import torch
from torch.nn.modules import module as modules
from torch.optim import optimizer as optimisers
from torch.utils.data import dataloader

from fitgap.auditing.watching.watcher import Watcher


@contextmanager
def hooked(watcher: Watcher) -> Iterator[None]:

    def guard(listener: Callable[..., None]) -> Callable[..., None]:
        return functools.partial(watcher.shield, listener)

    with ExitStack() as undo:
        watcher.layers.on_all()
        undo.callback(watcher.layers.off)
        for handle in (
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

        def saves(what: str | None, to: str) -> Callable[..., Any]:
            def wrapper(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
                given = dict(zip((what or "", to), args, strict=False)) | kwargs
                watcher.saving(given.get(what) if what else None, given.get(to))
                return original(*args, **kwargs)

            return wrapper

        # torch has no hooks for these.
        patch(optimisers.Optimizer, "add_param_group", first(watcher.made))
        patch(dataloader.DataLoader, "__init__", first(watcher.made))
        patch(dataloader.DataLoader, "__iter__", watcher.feeds.iterating)
        patch(dataloader._BaseDataLoaderIter, "__next__", watcher.feeds.fetching)
        patch(torch, "save", saves("obj", "f"))
        patch(torch.jit.ScriptModule, "save", saves("self", "f"))
        patch(safetensors.torch, "serialize_file", saves(None, "filename"))

        warnings.filterwarnings("ignore", "Using `torch.compile.* global hooks")
        undo.callback(_drop_filter, warnings.filters[0])
        undo.callback(watcher.tracer.stop)
        yield


def _drop_filter(own: object) -> None:
    """Only this one: the watched code may have added others."""
    warnings.filters[:] = [each for each in warnings.filters if each is not own]  # type: ignore[index]
