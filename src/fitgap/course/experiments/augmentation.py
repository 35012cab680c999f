"""Lesson 6: transforms on photographs, and what they are worth on digits."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch
from sklearn.datasets import load_sample_image

from fitgap import augment
from fitgap.course.experiments import digits
from fitgap.course.experiments.digits import GENTLE, Setup, splits, trained, training_split
from fitgap.course.experiments.pictures import address
from fitgap.remedies.modules import own_randomness

_SIZE, _COPIES, _SAMPLES = 144, 8, 4
_MIRROR, _UPEND = augment.HorizontalFlip, augment.VerticalFlip
_TRANSFORMS: dict[str, list[list[Any]]] = {
    "flip": [[_MIRROR(0.2)], [_MIRROR()], [_MIRROR(), _UPEND()], [_UPEND(1)]],
    "crop": [
        [augment.RandomResizedCrop(_SIZE, scale)]
        for scale in ((0.8, 1.0), (0.4, 0.8), (0.1, 0.3), (0.01, 0.03))
    ],
    "recolour": [
        [augment.ColorJitter(amount, amount, amount, hue)]
        for amount, hue in ((0.1, 0.01), (0.3, 0.04), (0.6, 0.15), (0.95, 0.5))
    ],
    "rotate": [[augment.Rotate(degrees)] for degrees in (5, 15, 60, 180)],
    "elastic": [[augment.Elastic(alpha, 8)] for alpha in (30, 100, 300, 1000)],
}
_CLEAN = Setup(wrong=0)


def measure() -> dict[str, Any]:
    return {
        "photos": {name: _photo(name) for name in ("china", "flower")},
        "turns": [*map(_turned, (0, 10, 30, 60, 120, 180))],
        "leak": {
            "images": _CLEAN.rows,
            "copies": _COPIES,
            "before": _split(True),
            "after": _split(False),
        },
        "samples": _SAMPLES,
        "worth": [*map(_worth, (30, 60, 120, 240, 480))],
    }


def _photo(name: str) -> dict[str, Any]:
    square = load_sample_image(f"{name}.jpg")[:, 90:517]

    def shown(transforms: list[Any], count: int) -> list[str]:
        pipeline = augment.Pipeline([*transforms, augment.Resize(_SIZE)], seed=3, border="reflect")
        return [*map(address, pipeline(np.stack([square] * count)))]

    varied = {kind: [shown(each, 3) for each in levels] for kind, levels in _TRANSFORMS.items()}
    return {"plain": shown([], 1)[0], "varied": varied}


def _turned(degrees: float) -> dict[str, Any]:
    images, labels = splits()[0]
    turn = augment.Pipeline([augment.Rotate((degrees, degrees))], seed=0)
    shown = {str(d): [*map(address, turn(images[labels == d][:4].float()))] for d in (6, 9)}
    return {
        "degrees": degrees,
        "pictures": shown,
        "error": _error(replace(_CLEAN, transforms=(augment.Rotate(degrees),))),
    }


def _error(setup: Setup) -> float:
    """On validation images, as a mean over different training images."""
    runs = (trained(replace(setup, sample=each, seed=each)) for each in range(_SAMPLES))
    return float(np.mean([run.history["val_error"][-1] for run in runs]))


def _worth(rows: int) -> dict[str, Any]:
    plain = replace(_CLEAN, rows=rows)
    return {
        "rows": rows,
        "plain": _error(plain),
        "augmented": _error(replace(plain, transforms=GENTLE)),
    }


def _split(augment_first: bool) -> dict[str, Any]:
    """A quarter validates: of the varied copies, or of the originals."""
    images, labels = training_split(_CLEAN)
    source = torch.arange(len(labels)).repeat(_COPIES)
    copies = augment.Pipeline(GENTLE, seed=0)(images[source].float()).double()
    with own_randomness(0):
        held = (torch.randperm(len(source)) if augment_first else source) % 4 == 0
        rows = source[held] if augment_first else source[held].unique()
        val = (copies[held] if augment_first else images[rows]), labels[rows]
        run = digits.train(
            digits.network(_CLEAN), (copies[~held], labels[source][~held]), val, _CLEAN
        )
    return {"claimed": run.history["val_error"][-1], "real": digits.on_test(run.model)[1]}
