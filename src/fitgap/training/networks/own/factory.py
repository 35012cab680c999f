"""A user's function that builds their model."""

import copy
import inspect
import math
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from types import ModuleType
from typing import Any

from torch import nn

from fitgap.errors import InputError
from fitgap.jobs import inputs
from fitgap.jobs.contents import home_of
from fitgap.jobs.parcels import here
from fitgap.remedies.modules import own_randomness, unwrapped
from fitgap.wording import listed

Build = Callable[..., nn.Module]

_ROLES = {
    "shape": re.compile(r"(in_|input_)?shape"),
    "features": re.compile(r"(n_?|num_|in_|input_)?features|in(put)?_(dim|size)"),
    "inputs": re.compile(r"(n_?|num_|d_|dim_)?(in|inputs?)|(in_|input_|n_|num_)?chan(s|nels)"),
    "outputs": re.compile(
        r"(n_?|num_|d_|dim_)?(out|outputs?|classes|labels)|out(put)?_(features|dim|size)"
    ),
}
_SIZES = {
    "width": (re.compile(r"width|(n_|num_)?hidden(_dim|_size|_units)?"), (1 / 32, 1 / 8, 1, 2)),
    "depth": (re.compile(r"depth|(n_|num_)?layers"), (1 / 3, 1, 2)),
}
_SOMETHING_ELSE = re.compile(r"hid|vocab|width|depth|layer|embed|drop|units|heads|config|cfg|args")


@dataclass(frozen=True)
class FromFile:
    """A function that each process takes from its file's `text`, as that was at the start."""

    path: Path
    name: str
    text: bytes

    @property
    def function(self) -> Build:
        try:
            names = _run(here(self.path), self.text)
        except (Exception, SystemExit) as error:
            raise InputError(
                f"Loading {self.path.name} ended in {type(error).__name__}: {error}. "
                'If it is a script, put what it does under `if __name__ == "__main__":`.'
            ) from error
        if not callable(found := names.get(self.name)):
            own = [k for k, v in names.items() if getattr(v, "__module__", "") == names["__name__"]]
            raise InputError(
                f"{self.path.name} has no function {self.name!r}. It has {listed(own) or 'none'}."
            )
        return found  # type: ignore[no-any-return]


class Factory:
    """`source` is the function, or FILE.py:FUNCTION."""

    def __init__(self, source: Build | str | os.PathLike[str]) -> None:
        self._source: Build | FromFile
        if isinstance(source, str | os.PathLike):
            path, _, name = str(source).rpartition(":")
            if not (path.endswith(".py") and name.isidentifier()):
                raise InputError(f"Name the model as FILE.py:FUNCTION, not {str(source)!r}.")
            try:
                file = Path(path).expanduser().resolve()
                self._source = FromFile(file, name, file.read_bytes())
            except OSError as error:
                raise InputError(f"Cannot load {Path(path).name}: {error}.") from error
            self.name = f"{Path(path).name}:{name}"
        elif isinstance(source, nn.Module) or not callable(source):
            raise InputError(
                "Each training needs a new model, so give a function that builds one, such as "
                f"model=lambda: Net(), not a {type(source).__name__}."
            )
        else:
            self._source = source
            self.name = getattr(getattr(source, "func", source), "__name__", "the factory")
        self._sizes: dict[str, int] = {}
        self._arguments((1,), 1)

    def resized(self) -> dict[tuple[str, int], "Factory"]:
        """By its arguments for width and depth, if it has any with a whole number as default."""
        others = {}
        for name, parameter in inspect.signature(self.function).parameters.items():
            for axis, (form, shares) in _SIZES.items():
                if form.fullmatch(name) and type(usual := parameter.default) is int:
                    for value in (max(1, round(share * usual)) for share in shares):
                        others[axis, value] = other = self if value == usual else copy.copy(self)
                        if value != usual:
                            other._sizes, other.name = {name: value}, f"{self.name}({name}={value})"
        return others

    def __call__(self, shape: tuple[int, ...], outputs: int, seed: int) -> nn.Module:
        function, (args, kwargs) = self.function, self._arguments(shape, outputs)
        folder = here(self._source.path).parent if isinstance(self._source, FromFile) else None
        try:
            with own_randomness(seed), _importing_from(folder):
                model = function(*args, **kwargs, **self._sizes)
        except Exception as error:
            raise InputError(f"{self.name} ended in {type(error).__name__}: {error}") from error
        if not isinstance(model, nn.Module):
            raise InputError(f"{self.name} must return a torch.nn.Module, not {model!r:.60}.")
        return unwrapped(model)

    @property
    def text(self) -> bytes:
        return self._source.text if isinstance(self._source, FromFile) else b""

    @property
    def files(self) -> list[str]:
        """The Python files that it may depend on."""
        home = self._source.path if isinstance(self._source, FromFile) else home_of(self._source)
        return [*map(str, inputs.code_in(home.parent))]

    @property
    def function(self) -> Build:
        return self._source.function if isinstance(self._source, FromFile) else self._source

    def _arguments(self, shape: tuple[int, ...], outputs: int) -> tuple[list[Any], dict[str, Any]]:
        """Only those without a default: by name, or else the inputs and then the outputs."""
        features = shape[-1] if len(shape) < 3 else math.prod(shape)
        values = {"shape": shape, "features": features, "inputs": shape[0], "outputs": outputs}
        signature = inspect.signature(self.function)
        needed = [
            n
            for n, p in signature.parameters.items()
            if p.default is p.empty and "VAR" not in p.kind.name
        ]
        roles = {name: r for name in needed for r, form in _ROLES.items() if form.fullmatch(name)}
        unnamed = [name for name in needed if name not in roles]
        taken = {"outputs" if role == "outputs" else "inputs" for role in roles.values()}
        left = [role for role in ("inputs", "outputs") if role not in taken]
        is_unclear = len(unnamed) != len(left) or any(map(_SOMETHING_ELSE.search, unnamed))
        if (unnamed and is_unclear) or len(taken) < len(roles):
            raise InputError(
                f"Cannot tell what to pass to {self.name} as {listed(unnamed or needed)}. Let it "
                "take (inputs, outputs), and give any other argument a default."
            )
        bound = signature.bind_partial()
        roles |= dict(zip(unnamed, left, strict=False))
        bound.arguments.update({name: values[role] for name, role in roles.items()})
        return list(bound.args), bound.kwargs


@lru_cache(4)
def _run(path: Path, text: bytes) -> dict[str, Any]:
    module = ModuleType(f"fitgap_model_{path.stem}")
    module.__file__, sys.modules[module.__name__] = str(path), module  # as dataclasses expect
    try:
        with own_randomness(0), _importing_from(path.parent):
            exec(compile(text, path, "exec"), vars(module))
    finally:
        del sys.modules[module.__name__]
    return vars(module)


@contextmanager
def _importing_from(folder: Path | None) -> Iterator[None]:
    before = list(sys.path)
    sys.path[:0] = [str(folder)] * bool(folder)
    try:
        yield
    finally:
        sys.path[:] = before
