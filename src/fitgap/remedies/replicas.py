"""Copies of a user's datasets and transforms that share only their bulk."""

import copy
import enum
import inspect
import random
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

GENERATORS = np.random.Generator, np.random.RandomState, random.Random, torch.Generator

Change = Callable[[Any, Any, Any], Any]  # of an owner, a key and its value

_FEW, _DEEPEST = 40, 10


def replica(value: Any, change: Change | None = None) -> Any:
    """Reading it moves no counter or generator of the original's. `change` may swap its parts."""
    copies: dict[int, Any] = {}

    def copied(each: Any, depth: int) -> Any:
        if id(each) in copies:
            return copies[id(each)]
        if isinstance(each, GENERATORS) and not _is_global(each):
            return copies.setdefault(id(each), copy.deepcopy(each))
        if depth > _DEEPEST or not (parts := parts_of(each)):
            return each
        if type(each) is tuple:
            return tuple(copied(part, depth + 1) for part in each)
        try:
            # Not copy.copy, which some classes turn into pickling, or into a new start.
            twin = copy.copy(each) if isinstance(each, list | dict) else object.__new__(type(each))
        except TypeError:
            return each
        copies[id(each)] = twin
        for key, part in parts.items():
            part = copied(part, depth + 1)
            target = twin if isinstance(twin, list | dict) else vars(twin)
            target[key] = change(each, key, part) if change else part
        return twin

    return copied(value, 0)


def parts_of(value: Any) -> dict[Any, Any]:
    """Empty for bulk data, for code, and for what holds a resource."""
    if type(value) in (list, tuple) or isinstance(value, dict):
        parts = value.items() if isinstance(value, dict) else enumerate(value)
        return dict(parts) if len(value) <= _FEW and type(value).__name__ != "BatchEncoding" else {}
    kind = type(value)
    is_bulk = any(
        hasattr(kind, name) for name in ("__array__", "__array_interface__", "__del__", "close")
    )
    is_code = inspect.isroutine(value) or inspect.isclass(value) or inspect.ismodule(value)
    has_slots = any(vars(base).get("__slots__") for base in kind.__mro__)
    if is_bulk or is_code or has_slots or isinstance(value, enum.Enum):
        return {}
    return dict(getattr(value, "__dict__", {}))


def _is_global(generator: object) -> bool:
    return generator is torch.default_generator or any(
        generator is getattr(module.random, "__self__", None) for module in (random, np.random)
    )
