"""Look at a user's model without leaving a trace."""

import random
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from fitgap.errors import InputError

NORMS = nn.LayerNorm, nn.RMSNorm  # those whose scale may have several axes


def check_module(model: object) -> None:
    if not isinstance(model, nn.Module):
        raise InputError(f"Expected the model, a torch.nn.Module, not {type(model).__name__}.")


def unwrapped(model: nn.Module) -> nn.Module:
    """Without what torch.compile and the parallel wrappers put around it."""
    check_module(model)
    if isinstance(model, nn.DataParallel | nn.parallel.DistributedDataParallel):
        return unwrapped(model.module)
    return unwrapped(model.get_submodule("_orig_mod")) if is_compiled(model) else model


def is_compiled(module: nn.Module) -> bool:
    return "_orig_mod" in module._modules


def device_of(model: nn.Module) -> torch.device:
    return next(model.parameters(), torch.empty(0)).device


@contextmanager
def own_randomness(seed: int | None = None) -> Iterator[None]:
    """Every global generator is put back afterwards. With a `seed`, each starts from it."""
    python, numpy = random.getstate(), np.random.get_state()  # noqa: NPY002
    cards = range(torch.cuda.device_count()) if torch.cuda.is_initialized() else []
    try:
        with torch.random.fork_rng(cards):
            if seed is not None:
                random.seed(seed)
                np.random.seed(seed)  # noqa: NPY002
                for generator in torch.default_generator, *torch.cuda.default_generators:
                    generator.manual_seed(seed)
            yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)  # noqa: NPY002


@contextmanager
def evaluating(model: nn.Module, seed: int | None = None) -> Iterator[None]:
    """Eval mode with no gradients. Each submodule gets its own mode back."""
    modes = [(module, module.training) for module in model.modules()]
    try:
        model.eval()
        with torch.no_grad(), own_randomness(seed):
            yield
    finally:
        for module, training in modes:
            module.training = training


def call(model: nn.Module, inputs: Any) -> Any:
    """A tuple or list is the arguments, and a dict the keywords."""
    inputs = moved(inputs, device_of(model))
    if isinstance(inputs, Mapping):
        return model(**inputs)
    return model(*inputs) if isinstance(inputs, tuple | list) else model(inputs)


def moved(value: Any, device: torch.device) -> Any:
    if isinstance(value, Mapping):
        return {key: moved(each, device) for key, each in value.items()}
    if type(value) in (tuple, list):
        return type(value)(moved(each, device) for each in value)
    return value.to(device) if isinstance(value, Tensor) else value


def tensors_in(value: Any) -> Iterator[Tensor]:
    if isinstance(value, Tensor):
        yield value
    elif isinstance(value, tuple | list | Mapping):
        for each in value.values() if isinstance(value, Mapping) else value:
            yield from tensors_in(each)


def main_output(outputs: Any) -> Tensor:
    """The predictions, where a model returns more than them."""
    named = outputs.get("logits") if isinstance(outputs, Mapping) else getattr(outputs, "logits", 0)
    found = named if isinstance(named, Tensor) else next(tensors_in(outputs), None)
    if found is None:
        raise InputError(f"The model must return a tensor, not {type(outputs).__name__}.")
    return found
