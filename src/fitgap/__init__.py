"""Find out whether a network overfits, fix it, and see which fix did the work."""

from typing import TYPE_CHECKING

from fitgap.errors import InputError
from fitgap.lazy import lazy_names

if TYPE_CHECKING:
    from fitgap.api.attributing import Attribution, attribute
    from fitgap.api.auditing import AuditResult, audit, audit_setup
    from fitgap.api.diagnosing import LogDiagnosis, diagnose, prescribe
    from fitgap.api.explaining import Explanation, explain
    from fitgap.api.exporting import Exported, export
    from fitgap.api.fitting import fit
    from fitgap.api.model import Model
    from fitgap.api.model_files import load
    from fitgap.api.result import FitResult
    from fitgap.integrations.sklearn import FitgapClassifier, FitgapRegressor
    from fitgap.remedies.dropout import add_dropout, set_dropout
    from fitgap.remedies.early_stopping import EarlyStopping
    from fitgap.remedies.evaluation import Gap, evaluate
    from fitgap.remedies.weight_decay import l2_penalty, weight_decay_groups

__all__ = [
    "Attribution",
    "AuditResult",
    "EarlyStopping",
    "Explanation",
    "Exported",
    "FitResult",
    "FitgapClassifier",
    "FitgapRegressor",
    "Gap",
    "InputError",
    "LogDiagnosis",
    "Model",
    "add_dropout",
    "attribute",
    "audit",
    "audit_setup",
    "diagnose",
    "evaluate",
    "explain",
    "export",
    "fit",
    "l2_penalty",
    "load",
    "prescribe",
    "set_dropout",
    "weight_decay_groups",
]

# Loaded on first use, so that importing fitgap does not import torch.
__getattr__ = lazy_names(
    __name__,
    Attribution="api.attributing",
    attribute="api.attributing",
    AuditResult="api.auditing",
    audit="api.auditing",
    audit_setup="api.auditing",
    LogDiagnosis="api.diagnosing",
    diagnose="api.diagnosing",
    prescribe="api.diagnosing",
    Explanation="api.explaining",
    explain="api.explaining",
    Exported="api.exporting",
    export="api.exporting",
    fit="api.fitting",
    Model="api.model",
    load="api.model_files",
    FitResult="api.result",
    FitgapClassifier="integrations.sklearn",
    FitgapRegressor="integrations.sklearn",
    add_dropout="remedies.dropout",
    set_dropout="remedies.dropout",
    EarlyStopping="remedies.early_stopping",
    Gap="remedies.evaluation",
    evaluate="remedies.evaluation",
    l2_penalty="remedies.weight_decay",
    weight_decay_groups="remedies.weight_decay",
)


def __dir__() -> list[str]:
    return __all__
