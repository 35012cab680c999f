"""Public names whose modules are imported on first use."""

from collections.abc import Callable
from importlib import import_module


def lazy_names(package: str, **homes: str) -> Callable[[str], object]:
    """A `__getattr__` for `package`, from the submodule that defines each name."""

    def find(name: str) -> object:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(import_module(f"{package}.{homes[name]}"), name)

    return find
