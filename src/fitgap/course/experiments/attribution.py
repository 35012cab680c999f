"""Lesson 7: every on/off combination of the four remedies."""

from itertools import product
from typing import Any

import fitgap
from fitgap.course.experiments.digits import PATIENCE, Run, Setup, splits, trained

FACTORS: dict[str, tuple[float, float]] = {
    "dropout": (0, 0.3),
    "weight_decay": (0, 1),
    "early_stopping": (0, PATIENCE),
    "augmentation": (0, 10),
}
_SEEDS = 5


def measure() -> dict[str, Any]:
    found = fitgap.attribute(_test_loss, FACTORS, _SEEDS)
    effects = found.to_dict()
    return {
        "strengths": {name: on for name, (_, on) in FACTORS.items()},
        "study": effects["dropout"]["study"],
        "effects": {
            name: {
                key: each[key] for key in each if key not in ("study", "interactions", "more_seeds")
            }
            for name, each in effects.items()
        },
        "combinations": [
            _combination(dict(zip(FACTORS, values, strict=True)))
            for values in product(*FACTORS.values())
        ],
    }


def _run(seed: int, dropout: float, weight_decay: float, augmentation: float, **_: float) -> Run:
    return trained(Setup(seed=seed, dropout=dropout, weight_decay=weight_decay, turn=augmentation))


def _test_loss(seed: int, **settings: float) -> float:
    run, (_, val, test) = _run(seed, **settings), splits()
    return fitgap.evaluate(
        run.stopped if settings["early_stopping"] else run.model, val, test
    ).val_loss


def _combination(settings: dict[str, float]) -> dict[str, Any]:
    run = _run(0, **settings)
    return run.curves() | {
        "on": {name: int(bool(value)) for name, value in settings.items()},
        "kept": run.kept_epoch,
        "test": sum(_test_loss(seed, **settings) for seed in range(_SEEDS)) / _SEEDS,
    }
