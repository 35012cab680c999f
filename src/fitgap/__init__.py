"""Find out whether a network overfits, fix it, and see which fix did the work."""

from importlib import import_module
from typing import TYPE_CHECKING

from fitgap.errors import InputError

if TYPE_CHECKING:
    from fitgap.api.fitting import fit
    from fitgap.api.model import Model
    from fitgap.api.model_files import load
    from fitgap.api.result import FitResult

__all__ = ["FitResult", "InputError", "Model", "fit", "load"]

# Loaded on first use, so that importing fitgap does not import torch.
_HOMES = {"FitResult": "result", "Model": "model", "fit": "fitting", "load": "model_files"}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'fitgap' has no attribute {name!r}")
    return getattr(import_module(f"fitgap.api.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
