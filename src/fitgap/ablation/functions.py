"""A Python function as a trainer."""

import dis
import hashlib
import inspect
import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from types import CodeType, ModuleType
from typing import Any

import cloudpickle
import numpy as np

from fitgap.ablation.shelf import Shelf
from fitgap.ablation.trainings import Factors, Score
from fitgap.curves.stopper import as_number
from fitgap.errors import InputError

_PLAIN = bool, int, float, str, bytes, type(None)


class Function:
    def __init__(
        self, train: Callable[..., Any], factors: Factors, score: str | None, shelf: Shelf | None
    ) -> None:
        if not callable(train):
            raise InputError(f"Give a function train(seed, **settings), not {train!r:.60}.")
        self._train, self._score, self._shelf = train, score, shelf
        signature = inspect.signature(train)
        seed = signature.parameters.get("seed")
        self._by_name = seed is not None and seed.kind != seed.POSITIONAL_ONLY
        try:
            self._call(signature.bind, 0, dict(factors))
        except TypeError as error:
            raise InputError(f"The function must take a seed and each factor: {error}.") from error
        self._identity = shelf and _essence(train, set())

    def kept(self, seed: int, settings: dict[str, Any]) -> Score | None:
        record = self._shelf.read(self._key(seed, settings)) if self._shelf else {}
        return Score(record["name"], record["value"]) if "value" in record else None

    def train(self, seed: int, settings: dict[str, Any]) -> float:
        returned = self._call(self._train, seed, settings)
        if isinstance(returned, Mapping):
            if self._score not in returned:
                raise InputError(f"It returned {list(returned)}: choose one with score=.")
            returned = returned[self._score]
        return as_number(returned, "score that it returns")

    def keep(self, seed: int, settings: dict[str, Any], outcome: float) -> Score:
        score = Score(self._score or "score", outcome)
        if self._shelf and math.isfinite(outcome):
            record = {"seed": seed, "settings": {k: repr(v)[:200] for k, v in settings.items()}}
            self._shelf.write(self._key(seed, settings), record | vars(score))
        return score

    def _call(self, function: Callable[..., Any], seed: int, settings: dict[str, Any]) -> Any:
        return function(seed=seed, **settings) if self._by_name else function(seed, **settings)

    def _key(self, seed: int, settings: dict[str, Any]) -> object:
        values = {
            k: _essence(v, set()) or _digest(cloudpickle.dumps(v)) for k, v in settings.items()
        }
        return self._identity, self._score, seed, sorted(values.items())


def _essence(value: Any, seen: set[int]) -> str:
    """What a result may depend on: code, and the constants and arrays that it reads.

    Empty for any other object, such as a list that the function appends to.
    """
    if isinstance(value, _PLAIN):
        return repr(value)
    if isinstance(value, ModuleType) or id(value) in seen:
        return ""
    if isinstance(value, tuple | dict):
        parts = value.items() if isinstance(value, dict) else enumerate(value)
        return repr([(str(key), _essence(each, seen)) for key, each in parts])
    if isinstance(value, partial):
        return _essence((value.func, value.args, value.keywords), seen)
    if inspect.isfunction(value) or inspect.isclass(value):
        seen.add(id(value))
        return _essence(_parts(value), seen)
    if inspect.ismethod(value):
        return _essence((value.__func__, getattr(value.__self__, "__dict__", None)), seen)
    with suppress(TypeError, ValueError, RuntimeError):
        if hasattr(value, "__array__"):
            array = np.asarray(value.numpy(force=True) if hasattr(value, "detach") else value)
            return _digest(
                repr(array.tolist()).encode() if array.dtype == object else array.tobytes()
            )
    return _essence((type(value), vars(value)), seen) if _is_config(value) else ""


def _is_config(value: object) -> bool:
    kinds = "Namespace", "SimpleNamespace"
    return hasattr(value, "__dataclass_fields__") or type(value).__name__ in kinds


def _parts(value: Any) -> tuple[Any, ...]:
    """Installed code is known by its name; the user's own, by what it does."""
    origin = getattr(inspect.getmodule(value), "__file__", None) or ""
    if "site-packages" in origin or origin.startswith(inspect.__file__.removesuffix("inspect.py")):
        return value.__module__, value.__qualname__
    if inspect.isclass(value):
        return tuple(each for key, each in vars(value).items() if key != "__firstlineno__")
    steps = list(_instructions(value.__code__))
    written = {each.argval for each in steps if each.opname in ("STORE_GLOBAL", "STORE_DEREF")}
    known = value.__globals__ | inspect.getclosurevars(value).nonlocals
    read = {each.argval for each in steps if each.opname in ("LOAD_GLOBAL", "LOAD_DEREF")}
    code = [(each.opname, each.argval) for each in steps if not isinstance(each.argval, CodeType)]
    used = {name: known.get(name) for name in sorted(read - written)}
    return repr(code), value.__defaults__, value.__kwdefaults__, used


def _instructions(code: CodeType) -> list[dis.Instruction]:
    inner = (each for each in code.co_consts if isinstance(each, CodeType))
    return [*dis.get_instructions(code), *(step for each in inner for step in _instructions(each))]


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
