"""Size the networks, the schedule and the strengths to try, from the table's shape alone."""

from dataclasses import dataclass, replace
from typing import Literal

from fitgap.data.dataset import Dataset
from fitgap.remedies.recipe import Recipe
from fitgap.training.jobs import Schedule
from fitgap.training.network import Network

Effort = Literal["quick", "standard", "thorough"]

# Decay is given as the number of e-folds by which it alone would shrink a weight over a training.
_STRENGTHS: dict[Effort, dict[str, tuple[float, ...]]] = {
    "quick": {"dropout": (0.1,), "weight_decay": (3,), "augmentation": (0.2,)},
    "standard": {"dropout": (0.1, 0.3), "weight_decay": (3, 15), "augmentation": (0.2, 0.6)},
    "thorough": {
        "dropout": (0.1, 0.03, 0.2, 0.4),
        "weight_decay": (3, 1, 10, 30),
        "augmentation": (0.2, 0.1, 0.4, 0.7),
    },
}
_LENGTH: dict[Effort, float] = {"quick": 0.25, "standard": 1, "thorough": 2}
_MOST_WAVES = 256


@dataclass(frozen=True)
class Plan:
    """`networks` are compared under the `starter` recipe; `strengths` are swept on the best."""

    networks: tuple[Network, ...]
    schedule: Schedule
    strengths: dict[str, tuple[float, ...]]
    linear: Network
    linear_schedule: Schedule
    linear_recipes: tuple[Recipe, ...]

    @property
    def starter(self) -> Recipe:
        return Recipe.of({remedy: tried[0] for remedy, tried in self.strengths.items()})

    @property
    def sweep(self) -> list[Recipe]:
        return [Recipe.of({name: each}) for name, tried in self.strengths.items() for each in tried]


def make_plan(data: Dataset, effort: Effort) -> Plan:
    rows = len(data.train.labels)
    width = 128 if rows >= 10_000 else 64
    batch_size, rate = (256, 0.014) if rows >= 2000 else (128, 0.02)
    linear = Network((), len(data.target.classes) or 1, data.encoder.vocabulary)
    networks = _views(replace(linear, hidden=(width,) * 3), data)
    # Many inputs make each step dearer and overfitting quicker, so they get fewer steps.
    crowding = min(4, max(1, networks[0].widths(data.train.inputs)[0] / 256))
    size = max(rows, 450) / 750
    steps = 530 * min(size, size**0.55) / crowding**0.5 * _LENGTH[effort]
    schedule = Schedule(round(steps), batch_size, rate)
    strengths = dict(_STRENGTHS[effort])
    strengths["weight_decay"] = tuple(_decay(each, schedule) for each in strengths["weight_decay"])
    linear_schedule = Schedule(200, 256, 0.06, checks=4)
    return Plan(
        networks[: 1 if effort == "quick" else None],
        schedule,
        strengths,
        linear,
        linear_schedule,
        tuple(Recipe(weight_decay=_decay(each, linear_schedule)) for each in (0, 2, 8, 30)),
    )


def _views(plain: Network, data: Dataset) -> tuple[Network, ...]:
    """Tables differ most in how finely their numbers must be read, so offer a few ways."""
    inputs = data.train.inputs
    numbers = inputs.amounts.shape[1]
    if not 0 < numbers <= _MOST_WAVES:
        return (plain,)
    waves = max(1, min(4, 128 // numbers))
    sharp = replace(plain, waves=2 * waves, frequency=4.0)
    exact = replace(plain, waves=waves, value_flags=True)
    return (replace(plain, waves=waves), plain, sharp, *([exact] * bool(inputs.value_flags.size)))


def _decay(e_folds: float, schedule: Schedule) -> float:
    return float(f"{e_folds / (schedule.learning_rate * schedule.steps / 2):.2g}")
