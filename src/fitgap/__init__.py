"""Find out whether a network overfits, fix it, and see which fix did the work."""

from typing import TYPE_CHECKING

from fitgap.errors import InputError
from fitgap.lazy import lazy_names

if TYPE_CHECKING:
    from fitgap.api.diagnosing import LogDiagnosis, diagnose, prescribe
    from fitgap.api.fitting import fit
    from fitgap.api.model import Model
    from fitgap.api.model_files import load
    from fitgap.api.result import FitResult

__all__ = [
    "FitResult",
    "InputError",
    "LogDiagnosis",
    "Model",
    "diagnose",
    "fit",
    "load",
    "prescribe",
]

# Loaded on first use, so that importing fitgap does not import torch.
__getattr__ = lazy_names(
    __name__,
    FitResult="api.result",
    Model="api.model",
    fit="api.fitting",
    load="api.model_files",
    LogDiagnosis="api.diagnosing",
    diagnose="api.diagnosing",
    prescribe="api.diagnosing",
)


def __dir__() -> list[str]:
    return __all__
