"""The part of `fit` that plans for a user's model."""

import math
from dataclasses import dataclass, replace
from functools import partial
from numbers import Integral, Real
from typing import Any

import torch
from torch import nn
from torch.nn import functional

from fitgap.data.dataset import Dataset
from fitgap.data.samples import Labelled, prepare_samples
from fitgap.data.target import Task
from fitgap.errors import InputError
from fitgap.findings import Finding
from fitgap.remedies.evaluation import Loss
from fitgap.study.images.planning import with_a_short_search
from fitgap.study.own_plan import Pacing, plan_for_own
from fitgap.study.plan import PlanAt
from fitgap.training.networks.own.code import MakeOptimiser
from fitgap.training.networks.own.factory import Factory
from fitgap.training.networks.own.probing import own_network, reads_tokens

_NO_DROPOUT = Finding(
    "no_place_for_dropout",
    "advice",
    "Dropout was not tried: the model has none, and no layer of it reads a hidden activation.",
    "Put an nn.Dropout where it belongs; fit then chooses its rate.",
)


@dataclass(frozen=True)
class OwnRequest:
    """What the user said about their model."""

    factory: Factory
    loss: Loss | None
    optimiser: MakeOptimiser | None
    pacing: Pacing

    def __post_init__(self) -> None:
        for name, value in vars(self.pacing).items():
            kind, least = (Integral, 1) if name == "batch_size" else (Real, 0)
            if value is not None and not (
                isinstance(value, kind) and least < float(value) < math.inf
            ):
                raise InputError(
                    f"The {name.replace('_', ' ')} must be above {least}, not {value!r}."
                )
        if self.optimiser is not None and not callable(self.optimiser):
            raise InputError(
                "Each training needs a new optimiser, so give a function of the parameters, such "
                "as lambda parameters: torch.optim.SGD(parameters, lr=0.1)."
            )
        if isinstance(self.loss, nn.PoissonNLLLoss) and self.loss.log_input:
            raise InputError(
                "The model must predict the target itself, not its logarithm. End it in "
                "nn.Softplus(), and use nn.PoissonNLLLoss(log_input=False)."
            )
        if self.optimiser and self.pacing.learning_rate:
            raise InputError("The optimiser has its own learning rate. Leave out learning_rate.")

    @property
    def task(self) -> Task | None:
        """If the loss tells."""
        of_classes = nn.CrossEntropyLoss, nn.NLLLoss, nn.BCELoss, nn.BCEWithLogitsLoss
        functions = functional.cross_entropy, functional.nll_loss
        return (
            "classification"
            if isinstance(self.loss, of_classes) or self.loss in functions
            else None
        )


def read_samples(
    train: Labelled, test: object, task: Task | None, request: OwnRequest, seed: int
) -> Dataset[Any]:
    if not isinstance(test, Labelled | None):
        raise InputError("The test data must be arrays or a Dataset too.")
    tokens = train.inputs.dtype.kind in "iu" and reads_tokens(request.factory, train.inputs)
    return prepare_samples(train, test, task, tokens, seed)


def plan_own(
    dataset: Dataset[Any],
    request: OwnRequest,
    preset: str | None,
    device: torch.device,
) -> tuple[Dataset[Any], PlanAt]:
    network, rate = own_network(request.factory, dataset, request.loss, request.optimiser, device)
    pacing = replace(request.pacing, learning_rate=rate or request.pacing.learning_rate)
    dataset = dataset if network.batched else with_a_short_search(dataset)
    plan_at = partial(plan_for_own, dataset, network, preset=preset, pacing=pacing)
    if "dropout" not in plan_at("quick").strengths:
        dataset = replace(dataset, findings=(*dataset.findings, _NO_DROPOUT))
    return dataset, plan_at
