"""Lesson 4: masks step by step, reliance on units, and where dropout goes."""

import copy
from typing import Any

import torch
from torch import nn

import fitgap
from fitgap.course.experiments import digits
from fitgap.course.experiments.digits import Setup, splits, trained, training_split
from fitgap.remedies.modules import evaluating, own_randomness
from fitgap.seeding import stream

_STEPS, _MANY, _UNITS = 12, 20_000, 6


def measure() -> dict[str, Any]:
    return {
        "many": _MANY,
        "masks": [*map(_masks, (0.25, 0.5, 0.75))],
        "removals": [*map(_removals, (0.0, 0.5))],
        "rates": [
            trained(Setup(dropout=rate)).curves() | {"rate": rate}
            for rate in (0, 0.1, 0.3, 0.5, 0.7, 0.9)
        ],
        "on_output": _on_output(),
    }


@torch.no_grad()
def _masks(rate: float) -> dict[str, Any]:
    """What the last layer of a small network reads, from one input, at each step."""
    with own_randomness(0):
        model = nn.Sequential(nn.Linear(3, _UNITS), nn.ReLU(), last := nn.Linear(_UNITS, 1, False))
        for weight in model.parameters():
            weight.uniform_(0.05, 0.6)  # so that only dropout silences a unit
        fitgap.add_dropout(model, rate)
        read: list[torch.Tensor] = []
        last.register_forward_hook(lambda _, inputs, __: read.append(inputs[0]))
        outputs = model.train()(torch.ones(_MANY, 3))[:, 0]
        evaluated = model.eval()(torch.ones(1, 3))
    return {
        "rate": rate,
        "steps": [{"units": read[0][step], "output": outputs[step]} for step in range(_STEPS)],
        "mean": outputs.mean(),
        "evaluation": {"units": read[1][0], "output": evaluated[0, 0]},
    }


def _removals(rate: float) -> dict[str, Any]:
    """The share of training images still right, with so many of each layer's units cut out."""
    setup, counts = Setup(dropout=rate, wrong=0), range(0, 49, 6)
    (images, labels), model = training_split(setup), trained(setup).model

    def right(count: int, draw: int) -> float:
        cut, rng = copy.deepcopy(model), stream(draw, "removed")
        with evaluating(cut):
            for layer in [each for each in cut.modules() if isinstance(each, nn.Linear)][1:]:
                layer.weight[:, rng.permutation(setup.width)[:count]] = 0
            return float((cut(images).argmax(1) == labels).double().mean())

    shares = torch.tensor([[right(count, draw) for draw in range(20)] for count in counts])
    return {"rate": rate, "units": setup.width, "counts": [*counts], "right": shares.mean(1)}


def _on_output() -> dict[str, Any]:
    """One training step's scores for an image, with dropout in the right place and the wrong."""
    setup, (images, labels) = Setup(dropout=0.5, wrong=0), splits()[1]
    hidden, batch = trained(setup).model, images[:1].expand(_MANY // 10, -1, -1, -1)
    plain = digits.network(setup)
    plain.load_state_dict(hidden.state_dict())
    with own_randomness(0), torch.no_grad():
        scores = {"hidden": hidden(batch), "output": nn.functional.dropout(plain(batch), 0.5)}
    return {"label": labels[0]} | {
        place: {
            "steps": each[:8].softmax(1).round(decimals=3),
            "right": (each.argmax(1) == labels[0]).double().mean(),
        }
        for place, each in scores.items()
    }
