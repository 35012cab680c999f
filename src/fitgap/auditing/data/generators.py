"""Every random generator that a dataset may draw from."""

import inspect
import pickle
import random
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import torch

from fitgap.authorship import is_users
from fitgap.remedies.modules import own_randomness
from fitgap.remedies.replicas import GENERATORS, parts_of

Generators = dict[str, Any]  # by a name that the user would know

_DEEPEST = 7


def generators_of(*things: object) -> Generators:
    """The global ones, and those that the things hold or that their functions refer to."""
    found: Generators = {
        "torch's global generator": torch.default_generator,
        "NumPy's global generator": np.random.random.__self__,  # type: ignore[attr-defined]
        "Python's global generator": random.random.__self__,  # type: ignore[attr-defined]
    }
    seen = set(map(id, found.values()))
    waiting: list[tuple[str, Any, int]] = [("", each, 0) for each in things]
    for name, value, depth in waiting:
        if id(value) in seen or depth > _DEEPEST:
            continue
        seen.add(id(value))
        if isinstance(value, GENERATORS):
            found[f"the generator {name!r}" + "'" * (f"the generator {name!r}" in found)] = value
        else:
            waiting += [(str(key), each, depth + 1) for key, each in _reachable(value)]
    return found


def states(generators: Generators) -> dict[str, int]:
    return {name: zlib.crc32(pickle.dumps(_state(each))) for name, each in generators.items()}


@contextmanager
def put_back(generators: Generators) -> Iterator[None]:
    kept = [(each, _state(each)) for each in generators.values()]
    try:
        with own_randomness():
            yield
    finally:
        for each, state in kept:
            if isinstance(each, np.random.Generator):
                each.bit_generator.state = state
            elif isinstance(each, random.Random):
                each.setstate(state)
            else:
                each.set_state(
                    torch.from_numpy(state) if isinstance(each, torch.Generator) else state
                )


def _state(generator: Any) -> Any:
    if isinstance(generator, np.random.Generator):
        return generator.bit_generator.state
    if isinstance(generator, torch.Generator):
        return generator.get_state().numpy()
    return generator.getstate() if isinstance(generator, random.Random) else generator.get_state()


def _reachable(value: Any) -> Iterator[tuple[Any, Any]]:
    if isinstance(value, partial):
        yield from (*enumerate((value.func, *value.args)), *value.keywords.items())
    elif inspect.ismethod(value):
        yield from enumerate((value.__func__, value.__self__))
    elif inspect.isfunction(value):
        if is_users(value.__code__.co_filename):
            used = inspect.getclosurevars(value)
            yield from (*used.nonlocals.items(), *used.globals.items())
            yield from enumerate(value.__defaults__ or ())
    elif parts := parts_of(value):
        yield from parts.items()
    if hasattr(value, "__dict__") and not (inspect.isroutine(value) or inspect.ismodule(value)):
        yield from (
            (k, v)
            for kind in type(value).__mro__[:2]
            for k, v in vars(kind).items()
            if inspect.isfunction(v) or isinstance(v, GENERATORS)
        )
