"""What a study found. Views read these records and nothing else."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from fitgap.curves.diagnosis import Diagnosis
from fitgap.curves.history import Curves
from fitgap.data.target import Label, Target
from fitgap.findings import Finding
from fitgap.pictures.sheet import Bytes
from fitgap.remedies.recipe import Recipe
from fitgap.study.details import ClassDetails, NumberDetails
from fitgap.training.jobs import Schedule
from fitgap.training.networks.base import Network

Reading = Literal[
    "helped",
    "hurt",
    "no detectable effect",
    "too few rows to tell",
    "not selected",
    "not applicable",
]
BackboneUse = Literal["frozen", "tuned", "frozen, as tuning did no better"]
Scores = dict[str, float]  # "loss", "error", and any other of the study's metrics


@dataclass(frozen=True)
class Measure:
    name: str
    rises: bool  # when better
    is_rate: bool


@dataclass(frozen=True)
class Planned:
    """With the data and the other options, enough to repeat a run."""

    effort: str
    seed: int
    device: str
    lanes: int
    time_limit: float | None = None
    foreseen_seconds: float | None = None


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
class Family:
    """`gain` is the fall in validation loss: after training with it, or on images it altered."""

    name: str
    reading: Literal[
        "in the preset", "helped", "did no clear harm", "did not help", "hurt", "changes the label"
    ]
    gain: float | None = None

    @property
    def kept(self) -> bool:
        return self.reading in ("in the preset", "helped", "did no clear harm")


@dataclass(frozen=True)
class Mistake:
    image: str
    label: Label
    prediction: Label
    probability: float
    pixels: Bytes = field(compare=False)


@dataclass(frozen=True)
class ImageStudy:
    """`variants` has a row per sample image: the image, then what augmentation makes of it."""

    size: int
    channels: int
    preset: str | None
    families: tuple[Family, ...]
    backbone: str | None
    backbone_use: BackboneUse | None
    final_steps: int
    views: tuple[str, ...]
    mistakes: tuple[Mistake, ...]
    variants: Bytes = field(compare=False)


@dataclass(frozen=True)
class Study:
    """`attribution` is by score, then by line. `sweeps` hold (strength, validation `metric`).

    `metric` and `fair_metric` are keys of `metrics`: the one that made the choices, and the one to
    show for imbalanced classes. `single` has the test scores of the final model's leading member.
    """

    data: str
    target: Target
    rows: dict[str, int]
    split: str
    features: dict[str, str]
    metric: str
    metrics: dict[str, Measure]
    fair_metric: str | None
    network: Network
    schedule: Schedule
    baseline: Stage
    diagnosis: Diagnosis
    recipe: Recipe
    final: Stage
    single: Scores
    attribution: dict[str, dict[str, Line]]
    references: dict[str, Scores]
    details: ClassDetails | NumberDetails
    sweeps: dict[str, list[tuple[float, float]]]
    findings: tuple[Finding, ...]
    trainings: int
    members: int
    plan: Planned
    images: ImageStudy | None

    def to_dict(self) -> dict[str, Any]:
        plain = asdict(self, dict_factory=_only_plain)
        plain["baseline"]["diagnosis"] = plain.pop("diagnosis")
        plain["final"] |= {
            "recipe": plain.pop("recipe"),
            "members": plain.pop("members"),
            "single": plain.pop("single"),
        }
        plain["target"] = {
            key: plain["target"][key] for key in ("name", "classes", "reason", "bounds")
        }
        plain["target"]["log"] = self.target.offset is not None
        return {"task": self.target.task, "seed": self.plan.seed, **plain}


def _only_plain(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    """A finding's code is text, and stays; a user's model's does not."""
    hidden = "pixels", "variants", "points", "code"
    return {name: value for name, value in fields if name not in hidden or isinstance(value, str)}
