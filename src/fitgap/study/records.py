"""What a study found. Views read these records and nothing else."""

from dataclasses import asdict, dataclass
from typing import Any, Literal

from fitgap.curves.diagnosis import Diagnosis
from fitgap.curves.history import Curves
from fitgap.data.target import Target
from fitgap.findings import Finding
from fitgap.remedies.recipe import Recipe
from fitgap.training.jobs import Schedule
from fitgap.training.network import Network

Reading = Literal[
    "helped",
    "hurt",
    "no detectable effect",
    "too few rows to tell",
    "not selected",
    "not applicable",
]
Scores = dict[str, float]  # "loss" and "error"


@dataclass(frozen=True)
class Line:
    """One step from baseline to final. Only remedies have `alone` and `if_removed`."""

    gain: float
    interval: tuple[float, float]
    reading: Reading
    alone: float | None = None
    if_removed: float | None = None

    @property
    def measured(self) -> bool:
        return self.reading not in ("not selected", "not applicable")


@dataclass(frozen=True)
class Stage:
    """`curves` are means over the folds; `kept_epoch` is the mean epoch of the weights in use."""

    train: Scores
    test: Scores
    curves: Curves
    kept_epoch: float


@dataclass(frozen=True)
class Study:
    """`attribution` is by score, then by line. `sweeps` hold (strength, validation loss)."""

    data: str
    target: Target
    rows: dict[str, int]
    split: str
    features: dict[str, str]
    network: Network
    schedule: Schedule
    baseline: Stage
    diagnosis: Diagnosis
    recipe: Recipe
    final: Stage
    attribution: dict[str, dict[str, Line]]
    references: dict[str, Scores]
    sweeps: dict[str, list[tuple[float, float]]]
    findings: tuple[Finding, ...]
    trainings: int
    members: int
    seed: int

    def to_dict(self) -> dict[str, Any]:
        plain = asdict(self)
        plain["baseline"]["diagnosis"] = plain.pop("diagnosis")
        plain["final"] |= {"recipe": plain.pop("recipe"), "members": plain.pop("members")}
        plain["target"] = {key: plain["target"][key] for key in ("name", "classes", "reason")}
        return {"task": self.target.task, **plain}
