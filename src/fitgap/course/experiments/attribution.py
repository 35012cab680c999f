"""Lesson 7: every on/off combination of the four remedies."""

from dataclasses import replace
from itertools import product
from typing import Any

import fitgap
from fitgap.course.experiments.digits import GENTLE, PATIENCE, Run, Setup, on_test, trained

FACTORS: dict[str, tuple[float, float]] = {
    "dropout": (0, 0.3),
    "weight_decay": (0, 1),
    "early_stopping": (0, PATIENCE),
    "augmentation": (0, 1),
}
_SEEDS = 5
_UNSEEN = Setup(rows=80, wrong=0.1, width=128, sample=2)  # by the earlier lessons


def measure() -> dict[str, Any]:
    found = fitgap.attribute(_test_loss, FACTORS, _SEEDS)
    effects = found.to_dict()
    return {
        "setup": vars(_UNSEEN),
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
    setup = replace(_UNSEEN, seed=seed, dropout=dropout, weight_decay=weight_decay)
    return trained(replace(setup, transforms=GENTLE if augmentation else ()))


def _test_loss(seed: int, **settings: float) -> float:
    run = _run(seed, **settings)
    return on_test(run.stopped if settings["early_stopping"] else run.model)[0]


def _combination(settings: dict[str, float]) -> dict[str, Any]:
    run = _run(0, **settings)
    return run.curves() | {
        "on": {name: int(bool(value)) for name, value in settings.items()},
        "kept": run.kept_epoch,
        "test": sum(_test_loss(seed, **settings) for seed in range(_SEEDS)) / _SEEDS,
    }
