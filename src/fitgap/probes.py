"""Each question of `explain`, alone. All take what `fit` does, your own `model` included.

Each runs a fit first, so for several at once use `explain`.
"""

from collections.abc import Callable
from functools import partial
from itertools import islice
from typing import Any, TypeVar

import torch
from torch import Tensor, nn
from torch.utils import _pytree

from fitgap.api.explaining import Probed, check_goal
from fitgap.api.fitting import Data, fitted
from fitgap.errors import InputError
from fitgap.remedies.batches import model_arguments, plain_batches
from fitgap.remedies.evaluation import as_logits, is_one_hot
from fitgap.remedies.flow import follow
from fitgap.remedies.modules import call, evaluating, main_output, tensors_in, unwrapped
from fitgap.study.probes import bias_variance as _bias_variance
from fitgap.study.probes import capacity as _capacity
from fitgap.study.probes import co_adaptation as _units
from fitgap.study.probes import memorising as _memorising
from fitgap.study.probes import more_data as _more_data
from fitgap.study.probes import weights as _weights
from fitgap.study.probes.subject import Subject

__all__ = [
    "bias_variance",
    "capacity",
    "co_adaptation",
    "memorising",
    "more_data",
    "reliance",
    "stop_or_decay",
    "weights",
]

Found = TypeVar("Found")

_FEWEST_ROWS = 10


def more_data(
    data: Data, target: str | None = None, *, goal: float | None = None, **options: Any
) -> Probed[_more_data.MoreData]:
    """Forecast `fit`'s test loss with two and four times the rows, and the rows for a `goal`."""
    check_goal(goal)
    return _run(partial(_more_data.more_data, goal=goal), data, target, options)


def capacity(data: Data, target: str | None = None, **options: Any) -> Probed[_capacity.Capacity]:
    """Training and validation loss over width and depth, with and without the remedies."""
    return _run(_capacity.capacity, data, target, options)


def bias_variance(
    data: Data, target: str | None = None, **options: Any
) -> Probed[_bias_variance.BiasVariance]:
    """Split the test loss into what other training rows would change, and the rest."""
    return _run(_bias_variance.bias_variance, data, target, options)


def memorising(
    data: Data, target: str | None = None, **options: Any
) -> Probed[_memorising.Memorising]:
    """Train on shuffled targets."""
    return _run(_memorising.memorising, data, target, options)


def co_adaptation(
    data: Data, target: str | None = None, **options: Any
) -> Probed[_units.CoAdaptation]:
    """Remove hidden units, singly and in pairs, from networks trained with and without dropout."""
    return _run(_units.co_adaptation, data, target, options)


def weights(data: Data, target: str | None = None, **options: Any) -> Probed[_weights.WeightSizes]:
    """The norm of the weights over training, and how sensitive the outputs are to the inputs."""
    return _run(_weights.weight_sizes, data, target, options)


def stop_or_decay(
    data: Data, target: str | None = None, **options: Any
) -> Probed[_weights.StopOrDecay]:
    """A sweep of decay, trained to the end, beside one early-stopped training."""
    return _run(_weights.stop_or_decay, data, target, options)


def reliance(model: nn.Module, held_out: Any) -> Probed[_units.Reliance]:
    """Co-adaptation in a model that is already trained. `held_out` is as for `evaluate`."""
    with evaluating(model := unwrapped(model)):
        inputs, targets = _first_rows(model, held_out)
        flow, rows = follow(model, inputs), len(targets)
        targets = (targets.argmax(1) if is_one_hot(targets) else targets).cpu()
        is_binary = bool(((targets == 0) | (targets == 1)).all())
        classifies = targets.numel() == rows and (
            is_binary or main_output(flow.output).numel() > rows
        )

        def run() -> Tensor:
            outputs = main_output(call(model, inputs)).reshape(rows, -1)
            return as_logits(outputs, flow.last) if classifies else outputs

        def costs(outputs: Tensor) -> Tensor:
            if classifies:
                return -outputs.log_softmax(-1)[..., torch.arange(rows), targets.flatten().long()]
            return torch.square(outputs - targets.reshape(rows, -1)).mean(-1)

        if (removals := _units.remove_units(run, costs)) is None:
            raise InputError(
                "The model must end in a linear layer, or its softmax, after a hidden one."
            )
    return Probed(removals.as_reliance())


def _first_rows(model: nn.Module, held_out: Any) -> tuple[Any, Tensor]:
    """As one batch, so only from batches that are shaped like the first."""
    batches = [
        model_arguments(each, model) for each in islice(plain_batches(held_out, "held-out"), 100)
    ]
    shapes = [[each.shape[1:] for each in tensors_in(batch)] for batch in batches]
    alike = (batch for batch, shape in zip(batches, shapes, strict=True) if shape == shapes[0])
    joined = _pytree.tree_map(lambda *parts: torch.cat(parts)[: _units.MOST_ROWS], *alike)
    if len(joined[1]) < _FEWEST_ROWS:
        raise InputError(f"Give at least {_FEWEST_ROWS} held-out rows of one shape.")
    return joined[0], joined[1]


def _run(
    probe: Callable[[Subject], Found], data: Data, target: str | None, options: dict[str, Any]
) -> Probed[Found]:
    with fitted(data, target, **options) as (_, subject):
        return Probed(probe(subject))
