"""Checks of the tasks that judge a model: its gap, its curves and its gains."""

from collections.abc import Callable
from itertools import product
from math import isclose
from typing import Any

import torch
from torch import nn

from fitgap.api.attributing import Attribution
from fitgap.api.diagnosing import diagnose
from fitgap.course.notebooks.checks.hints import expect
from fitgap.course.notebooks.materials import mystery_runs
from fitgap.remedies.evaluation import evaluate

# By the verdict that was wrongly given, so that a hint does not name the right one.
_DOUBTS = {
    "overfitting": "Does its validation loss turn and climb?",
    "underfitting": "How far has its training loss come from where it began?",
    "still_improving": "Is its validation loss still falling at the right-hand edge?",
    "good_fit": "Are both its losses low, and have both levelled off?",
}


def gap(measure_gap: Callable[..., Any]) -> None:
    model = nn.Sequential(nn.Linear(4, 32), nn.ReLU(), nn.Dropout(0.5), nn.Linear(32, 3)).eval()
    rows = 3 * torch.randn(50, 4)
    easy = rows[:20], model(rows[:20]).argmax(1)
    hard = rows[20:], model(rows[20:]).argmin(1)
    modes: list[bool] = []
    model[2].register_forward_hook(lambda layer, *_: modes.append(layer.training))

    for training, train, val in (True, easy, hard), (False, hard, easy):
        right = evaluate(model, train, val).gap
        found = measure_gap(model.train(training), train, val)
        expect(isinstance(found, float), f"Return a float, not {type(found).__name__}.")
        expect(not any(modes), "Dropout was on while you scored, so the gap is partly luck.")
        expect(
            not isclose(found, -right, abs_tol=1e-4),
            f"The size is right, but the sign is not when the model does "
            f"{'worse' if right > 0 else 'better'} on validation.",
        )
        expect(
            isclose(found, right, abs_tol=1e-4),
            "The number is off. Is each loss a mean cross-entropy over all its split's rows?",
        )
        expect(model.training == training, "The model came back in another mode than it went in.")


def curves(verdicts: Callable[[], Any]) -> None:
    found, runs = verdicts(), mystery_runs()
    expect(
        isinstance(found, dict) and found.keys() == runs.keys(),
        f"Return a dict with the keys {', '.join(runs)}.",
    )
    for name, history in runs.items():
        said = found[name]
        expect(said in _DOUBTS, f"{said!r} is not one of {', '.join(_DOUBTS)}.")
        expect(said == diagnose(history).verdict, f"Look again at run {name}. {_DOUBTS[said]}")


def attribution(study: Callable[..., Any], helped: Callable[..., Any]) -> None:
    trained = set()

    def train(seed: int, a: int = 0, b: int = 0) -> float:
        trained.add((seed, a, b))
        return 5 - a * (1 + seed % 5 / 10) - b / 2

    found = study(train, {"a": (0, 1), "b": (0, 1)})
    expect(isinstance(found, Attribution), "`study` must return what fitgap.attribute returns.")
    seeds = {seed for seed, *_ in trained}
    expect(len(seeds) == 5, f"The task asks for five seeds, and you used {len(seeds)}.")
    expect(trained == {*product(seeds, (0, 1), (0, 1))}, "Some factors were never switched.")
    expect(not found.maximize, "The score is a loss. Which direction is better?")

    cases = {
        "clear": (0.3, 0.2, 0.4, True, "Its whole interval agrees."),
        "noisy": (0.9, -0.1, 1.9, False, "Could its true gain be nothing?"),
        "harmful": (-0.4, -0.6, -0.2, False, "The effect is real, but in which direction?"),
        "slight": (0.002, 0.001, 0.003, True, "Small is not the same as uncertain."),
        "idle": (0.0, 0.0, 0.0, False, "It changed nothing."),
    }
    gains = {name: {"gain": case[0], "interval": [*case[1:3]]} for name, case in cases.items()}
    names = helped(gains)
    expect(isinstance(names, set | list | tuple), "`helped` must return a set of names.")
    for name, (gain, low, high, real, doubt) in cases.items():
        expect(
            (name in names) == real,
            f"You {'left out' if real else 'counted'} a gain of {gain} with the interval "
            f"{low} to {high}. {doubt}",
        )
