"""Size the networks, the schedule and the strengths to try, from the table's shape alone."""

from dataclasses import replace

from fitgap.data.dataset import Dataset
from fitgap.data.encoding import Inputs
from fitgap.study.plan import LENGTH, Effort, Plan, with_decay
from fitgap.training.jobs import Schedule
from fitgap.training.networks.perceptron import Perceptron

STRENGTHS: dict[Effort, dict[str, tuple[float, ...]]] = {
    "quick": {"dropout": (0.1,), "weight_decay": (3,), "augmentation": (0.2,)},
    "standard": {"dropout": (0.1, 0.3), "weight_decay": (3, 15), "augmentation": (0.2, 0.6)},
    "thorough": {
        "dropout": (0.1, 0.03, 0.2, 0.4),
        "weight_decay": (3, 1, 10, 30),
        "augmentation": (0.2, 0.1, 0.4, 0.7),
    },
}
_MOST_WAVES = 256


def plan_for_table(data: Dataset[Inputs], effort: Effort) -> Plan:
    rows = len(data.train.labels)
    width = 128 if rows >= 10_000 else 64
    batch_size, rate = (256, 0.014) if rows >= 2000 else (128, 0.02)
    networks = _views(replace(linear(data), hidden=(width,) * 3), data)
    # Many inputs make each step dearer and overfitting quicker, so they get fewer steps.
    crowding = min(4, max(1, networks[0].widths(data.train.inputs)[0] / 256))
    schedule = Schedule(round(usual_steps(rows, effort) / crowding**0.5), batch_size, rate)
    strengths = with_decay(STRENGTHS[effort], schedule)
    return Plan(networks[: 1 if effort == "quick" else None], schedule, strengths, linear(data))


def usual_steps(rows: int, effort: Effort) -> float:
    size = max(rows, 450) / 750
    return float(530 * min(size, size**0.55) * LENGTH[effort])


def linear(data: Dataset[Inputs]) -> Perceptron:
    return Perceptron((), len(data.target.classes) or 1, data.encoder.vocabulary)


def _views(plain: Perceptron, data: Dataset[Inputs]) -> tuple[Perceptron, ...]:
    """Tables differ most in how finely their numbers must be read, so offer a few ways."""
    inputs = data.train.inputs
    numbers = inputs.amounts.shape[1]
    if not 0 < numbers <= _MOST_WAVES:
        return (plain,)
    waves = max(1, min(4, 128 // numbers))
    sharp = replace(plain, waves=2 * waves, frequency=4.0)
    exact = replace(plain, waves=waves, value_flags=True)
    return (replace(plain, waves=waves), plain, sharp, *([exact] * bool(inputs.value_flags.size)))
