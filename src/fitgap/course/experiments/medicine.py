"""Lesson 8: what the library prescribes, and how it reads some real curves."""

from typing import Any

import fitgap
from fitgap.course.experiments.digits import Setup, trained

_ROUNDS = (
    Setup(width=128, depth=3),
    Setup(wrong=0, rate=0.0003),
    Setup(rate=0.00002),
    Setup(wrong=0, rows=60, weight_decay=3),
    Setup(wrong=0, rows=960, weight_decay=10, rate=0.01, epochs=400),
    Setup(rate=30, depth=3),
    Setup(dropout=0.3, rate=0.01),
    Setup(wrong=0.1, weight_decay=5),
)


def measure() -> dict[str, Any]:
    cases = {
        "photos": fitgap.prescribe("wide_gap", data="images"),
        "turned": fitgap.prescribe(turned := fitgap.diagnose(trained(Setup()).curves())),
        "cliques": fitgap.prescribe(signs=["co_adaptation"]),
        "swings": fitgap.prescribe(signs=["large_weights"]),
        "charge": fitgap.prescribe(signs=["weight_penalty"]),
    }
    return {
        "turned_at": turned.to_dict()["best"]["at"],
        "cases": {name: vars(steps[0]) for name, steps in cases.items()},
        "rounds": [*map(_round, _ROUNDS)],
    }


def _round(setup: Setup) -> dict[str, Any]:
    found = fitgap.diagnose(curves := trained(setup).curves())
    advice = found.next_steps[0].reason if found.next_steps else None
    return curves | {"verdict": found.verdict, "evidence": found.evidence[0], "advice": advice}
