"""Marks of what a function may depend on: its code, and all that it refers to."""

import dis
import inspect
from contextlib import suppress
from functools import partial
from pathlib import Path, PurePath
from types import CodeType
from typing import Any

import numpy as np

from fitgap.authorship import is_users
from fitgap.jobs import inputs

_DEEPEST = 8


def marks_of(value: Any) -> dict[str, str]:
    """A mark for each function and for each name that one reads, so that they change apart."""
    walk = _Walk()
    own = walk.mark(value, 0)
    return {"itself": inputs.digest(own.encode()), **walk.marks}


def home_of(function: object) -> Path:
    """The file that defines it, or else one in the current folder."""
    file = getattr(inspect.getmodule(getattr(function, "func", function)), "__file__", None)
    return Path(file if file and is_users(file) else "a notebook").absolute()


class _Walk:
    def __init__(self) -> None:
        self.marks: dict[str, str] = {}
        self._seen: dict[int, Any] = {}

    def mark(self, value: Any, depth: int) -> str:
        if isinstance(value, bool | int | float | str | bytes | range | None):
            return repr(value)
        if isinstance(value, PurePath):
            return repr((str(value), inputs.fingerprints(inputs.stamps([str(value)]))))
        if inspect.ismodule(value) or depth > _DEEPEST:
            return getattr(value, "__name__", type(value).__name__)
        if inspect.isfunction(value) or inspect.isclass(value):
            return self._of_code(value)
        with suppress(TypeError, ValueError, RuntimeError):
            if hasattr(value, "__array__"):
                array = np.asarray(value.numpy(force=True) if hasattr(value, "detach") else value)
                content = (
                    repr(array.tolist()).encode() if array.dtype == object else array.tobytes()
                )
                return f"{array.shape} {inputs.digest(content)}"
        parts = [self.mark(each, depth + 1) for each in _parts(value)]
        return repr(sorted(parts) if isinstance(value, set | frozenset) else parts)

    def _of_code(self, value: Any) -> str:
        """Installed code is known by its name; the user's own, by what it does."""
        name = f"{value.__module__}.{value.__qualname__}"
        home = getattr(
            inspect.getmodule(value), "__file__", "built-in" * (value.__module__ == "builtins")
        )
        if id(value) in self._seen or home == "built-in" or not is_users(home or "a notebook"):
            return name
        self._seen[id(value)] = value
        if inspect.isclass(value):
            own = [v for key, v in vars(value).items() if callable(v) or not key.startswith("_")]
            steps = self.mark([*value.__bases__, *own], 0)
        else:
            every = _instructions(value.__code__)
            steps = repr(
                [(s.opname, s.argval) for s in every if not isinstance(s.argval, CodeType)]
            )
            steps += self.mark([value.__defaults__, value.__kwdefaults__], 0)
            known = value.__globals__ | inspect.getclosurevars(value).nonlocals
            for read in sorted(
                {s.argval for s in every if s.opname in ("LOAD_GLOBAL", "LOAD_DEREF")}
            ):
                self._note(f"{read}, in {name}", self.mark(known.get(read), 0))
        self._note(name, steps)
        return name

    def _note(self, key: str, mark: str) -> None:
        self.marks[key] = inputs.digest(f"{self.marks.get(key)}{mark}".encode())


def _parts(value: Any) -> list[Any]:
    if isinstance(value, dict):
        return list(value.items())
    if isinstance(value, list | tuple | set | frozenset):
        return list(value)
    if isinstance(value, partial):
        return [value.func, value.args, value.keywords]
    if inspect.ismethod(value):
        return [value.__func__, value.__self__]
    if inner := getattr(value, "__wrapped__", None) or (isinstance(value, property) and value.fget):
        return [inner]
    return [type(value), getattr(value, "__dict__", None) or repr(value).partition(" at 0x")[0]]


def _instructions(code: CodeType) -> list[dis.Instruction]:
    inner = (each for each in code.co_consts if isinstance(each, CodeType))
    return [*dis.get_instructions(code), *(step for each in inner for step in _instructions(each))]
