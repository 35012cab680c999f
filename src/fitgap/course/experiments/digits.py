"""The one network that the lessons train: a plain loop over scikit-learn's handwritten digits."""

import copy
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import Any

import torch
from sklearn.datasets import load_digits
from torch import Tensor, nn

import fitgap
from fitgap import augment
from fitgap.augment.steps import Transform
from fitgap.remedies.modules import own_randomness
from fitgap.seeding import stream

Split = tuple[Tensor, Tensor]  # images, (N, 1, 8, 8), and labels

HELD_OUT = 400  # for validation, and as many again for the test
CHECKS, PATIENCE = 40, 8
GENTLE = augment.Rotate(10), augment.Zoom(0.1), augment.Shear(10)


@dataclass(frozen=True)
class Setup:
    """`wrong` is the share of training labels drawn at random; `transforms` augment."""

    rows: int = 120
    wrong: float = 0.2
    width: int = 64
    depth: int = 2
    epochs: int = 200
    rate: float = 0.005
    dropout: float = 0.0
    weight_decay: float = 0.0
    transforms: tuple[Transform, ...] = ()
    seed: int = 0
    sample: int = 0  # which images train


@dataclass(frozen=True)
class Run:
    """Training runs to the end, but `stopped` has the weights that early stopping would keep."""

    model: nn.Module
    stopped: nn.Module
    kept_epoch: float | None
    history: dict[str, list[float]]

    def curves(self, *others: str) -> dict[str, list[float]]:
        return {name: self.history[name] for name in ("epoch", "train_loss", "val_loss", *others)}


@cache
def splits() -> tuple[Split, Split, Split]:
    """The pool to train on, the validation images and the test images."""
    sample = load_digits()
    order = stream(0, "digits").permutation(len(sample.target))
    images, labels = (
        torch.tensor(sample.images[order, None] / 16),
        torch.tensor(sample.target[order]),
    )
    val, test, pool = zip(
        *(each.tensor_split([HELD_OUT, 2 * HELD_OUT]) for each in (images, labels)), strict=True
    )
    return pool, val, test


def training_split(setup: Setup) -> Split:
    images, labels = (each.roll(200 * setup.sample, 0)[: setup.rows] for each in splits()[0])
    chance, guess = (
        torch.tensor(stream(0, name).random(setup.rows)) for name in ("wrong", "label")
    )
    return images, torch.where(chance < setup.wrong, (10 * guess).long(), labels)


def network(setup: Setup) -> nn.Sequential:
    widths = [64, *[setup.width] * setup.depth]
    hidden = (part for pair in pairwise(widths) for part in (nn.Linear(*pair), nn.ReLU()))
    return nn.Sequential(nn.Flatten(), *hidden, nn.Linear(widths[-1], 10)).double()


def on_test(model: nn.Module) -> tuple[float, float | None]:
    """The loss and the error."""
    scores = fitgap.evaluate(model, train=splits()[2], val=splits()[2])
    return scores.val_loss, scores.val_error


@cache
def trained(setup: Setup) -> Run:
    with own_randomness(setup.seed):
        model = network(setup)
        if setup.dropout:
            fitgap.add_dropout(model, setup.dropout, example_input=splits()[1][0][:2])
        return train(model, training_split(setup), splits()[1], setup)


def train(model: nn.Module, training: Split, val: Split, setup: Setup) -> Run:
    """An epoch is one step on every training image. In float64, so that machines agree."""
    groups = fitgap.weight_decay_groups(model, setup.weight_decay)
    optimiser = torch.optim.AdamW(groups, setup.rate, fused=True)
    (images, labels), vary = training, augment.Pipeline(setup.transforms, setup.seed)
    stopper = fitgap.EarlyStopping(model, PATIENCE)
    checks: list[dict[str, Any]] = []
    for epoch in range(setup.epochs + 1):
        if epoch:
            seen = vary(images.float()).double() if setup.transforms else images
            optimiser.zero_grad()
            nn.functional.cross_entropy(model(seen), labels).backward()
            optimiser.step()
        if not epoch % (setup.epochs // CHECKS):
            scores = fitgap.evaluate(model, training, val).to_dict()
            norm = fitgap.l2_penalty(model, 1).item() ** 0.5
            checks.append(scores | {"epoch": epoch, "norm": norm})
            if not stopper.stopped:
                stopper.step(scores["val_loss"], epoch=epoch)
    last = copy.deepcopy(model)
    stopper.restore()
    history = {name: [each[name] for each in checks] for name in checks[0]}
    return Run(last, model, stopper.best_epoch, history)
