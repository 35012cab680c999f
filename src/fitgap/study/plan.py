"""What a study will train: the networks, the schedule and the strengths to try."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

from fitgap.remedies.recipe import Recipe
from fitgap.study.trials import Candidate
from fitgap.training.backbone import Backbone
from fitgap.training.jobs import Schedule
from fitgap.training.networks.base import Network

Effort = Literal["quick", "standard", "thorough"]

LENGTH: dict[Effort, float] = {"quick": 0.25, "standard": 1, "thorough": 2}
LINEAR_SCHEDULE = Schedule(200, 256, 0.06, checks=4)


@dataclass(frozen=True)
class ImagePlan:
    """The steps that only images have, before and after the search."""

    preset: str | None  # without one, each family of augmentation is tried
    audition: Schedule
    audition_folds: int
    finalist: Candidate | None  # too costly to search with: a longer training, or fine-tuning
    views: int  # the most that a prediction is averaged over
    backbone: Backbone | None = None
    varied_rows: int = 0  # how many the backbone also sees augmented


@dataclass(frozen=True)
class Plan:
    """`networks` are compared under the `starter` recipe; `strengths` are swept on the best."""

    networks: tuple[Network, ...]
    schedule: Schedule
    strengths: dict[str, tuple[float, ...]]
    linear: Network
    images: ImagePlan | None = None
    # Remedies that gain most in the finalist's longer training: kept unless they clearly hurt.
    slow_to_pay: tuple[str, ...] = ()
    rates: tuple[float, ...] = ()  # of learning, to choose among first
    final_steps: int | None = None  # if the search is on a shorter schedule

    def on(self, schedule: Schedule) -> "Plan":
        """With as much decay in all."""
        strengths = dict(self.strengths)
        if "weight_decay" not in dict(schedule.fixed):
            e_folds = tuple(map(self.schedule.e_folds, strengths["weight_decay"]))
            strengths = with_decay(strengths | {"weight_decay": e_folds}, schedule)
        images = self.images and replace(self.images, audition=schedule.halved)
        return replace(self, schedule=schedule, strengths=strengths, images=images)

    @property
    def starter(self) -> Recipe:
        return Recipe.of({remedy: tried[0] for remedy, tried in self.strengths.items()})

    @property
    def sweep(self) -> list[Recipe]:
        return [Recipe.of({name: each}) for name, tried in self.strengths.items() for each in tried]

    @property
    def references(self) -> list[Candidate]:
        decays = (LINEAR_SCHEDULE.decay(e_folds) for e_folds in (0, 2, 8, 30))
        return [Candidate(self.linear, LINEAR_SCHEDULE, Recipe(weight_decay=d)) for d in decays]


def with_decay(
    strengths: dict[str, tuple[float, ...]], schedule: Schedule
) -> dict[str, tuple[float, ...]]:
    """Plans give decay in e-folds, which mean the same on any schedule."""
    return strengths | {"weight_decay": tuple(map(schedule.decay, strengths["weight_decay"]))}


PlanAt = Callable[[Effort], Plan]
