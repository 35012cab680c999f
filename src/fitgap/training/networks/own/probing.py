"""Try a user's model on a few rows, to learn how the engine can train it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from fitgap.data.dataset import Dataset
from fitgap.data.images.inputs import PLAIN, ImageEncoder
from fitgap.data.samples import SampleEncoder
from fitgap.errors import InputError
from fitgap.remedies.dropout import rate_holders
from fitgap.remedies.evaluation import Loss
from fitgap.remedies.flow import Flow, follow
from fitgap.remedies.modules import evaluating, main_output, own_randomness
from fitgap.training.hardware import training_dtype
from fitgap.training.networks.base import Network, Size, Weights
from fitgap.training.networks.own.code import Code, MakeOptimiser, tensors_of
from fitgap.training.networks.own.factory import Factory
from fitgap.training.networks.own.feeding import Fed, feed
from fitgap.training.networks.own.network import Own
from fitgap.training.networks.own.rehearsal import ROWS, Rehearsal

_MOST_STACKED_WEIGHTS = 300_000  # beyond this, a member's own products hide Python's overhead
_ELEMENTWISE = "SGD Adam AdamW Adamax NAdam RAdam RMSprop Adagrad Adadelta".split()  # noqa: SIM905
_TAKE = "Let the factory take (inputs, outputs), and size the model by them."
_CPU = torch.device("cpu")


def own_network(
    factory: Factory,
    data: Dataset[Any],
    loss: Loss | None,
    optimiser: MakeOptimiser | None,
    device: torch.device,
) -> tuple[Own, float | None]:
    """The network, and the rate of the user's optimiser if there is one."""
    shape, target = _input_shape(data), data.target
    source = feed(data.train.inputs, shape, _CPU, PLAIN, (), False)
    rows = torch.linspace(0, len(data.train.labels) - 1, 2 * ROWS).long()
    batches = source.take(rows[None]).x.unflatten(1, (2, ROWS))[0]
    x, rehearsal = batches[0], Rehearsal(data, batches)
    code = Code(factory, torch.zeros_like(x), len(target.classes) or 1, (), loss, optimiser)
    with _blamed_on(f"{factory.name}'s model, given a batch of shape {tuple(x.shape)},", _TAKE):
        model = code.new_model()
        flow, drops = follow(model, x), follow(model, x, training=True).drops
    _check_outputs(main_output(flow.output), code, factory.name)
    if not any(each.requires_grad for each in model.parameters()):
        raise InputError(f"{factory.name}'s model has no parameter that is not frozen.")

    hidden = nn.MultiheadAttention, nn.RNNBase
    rates = [drop.rate for drop in drops]
    rates += [getattr(m, name) for m, name in rate_holders(model) if isinstance(m, hidden)]
    code = replace(code, dropped=() if rates else _layers_to_drop_before(model, flow))
    in_units = flow.bounded and not target.classes  # such an output is meant as it is
    if loss and optimiser and not target.classes and not in_units:
        code = replace(code, loss_unit=_loss_unit(loss, data))
    weights = sum(each.numel() for each in tensors_of(model).values())
    is_dense = not any(isinstance(m, (*hidden, nn.modules.conv._ConvNd)) for m in model.modules())
    network = Own(
        factory.name,
        shape,
        whole_numbers=not x.is_floating_point(),
        outputs=code.outputs,
        last="sigmoid" if isinstance(loss, nn.BCELoss) else flow.last,
        counts=Size(weights, (flow.activations + x.numel()) // ROWS, flow.products // ROWS),
        added_dropout=code.dropped,
        own_dropout=max(rates, default=None),
        units=(target.centre, target.spread) if in_units else (0.0, 1.0),
        code=code,
    )
    with _blamed_on("A step of training", "Check the model, loss(outputs, targets) and optimiser."):
        start, _ = rehearsal.step(network, (0,))
        learning = {name: each for name, each in start.items() if network.pace(name).speed}
        if borrowed := network.update(learning):
            borrowed({name: torch.zeros_like(each) for name, each in learning.items()}, 0.0)
    stacks = is_dense and weights <= _MOST_STACKED_WEIGHTS and x.ndim < 4
    if borrowed:
        kinds = [getattr(torch.optim, name) for name in _ELEMENTWISE]
        stacks &= type(borrowed.optimiser) in kinds and len(borrowed.optimiser.param_groups) == 1
    network = (stacks and rehearsal.stacked(network)) or network
    if device != _CPU:
        with _blamed_on(
            f"A step on {device}", "Make new tensors on x.device, or use --device cpu."
        ):
            rehearsal.step(network, (0,), device=device)
    may_round = training_dtype(device) != torch.float32 and not in_units
    network = replace(network, rounds=may_round and rehearsal.rounds_well(network, device))
    return network, borrowed.rate if borrowed else None


def resized(network: Own, data: Dataset[Any]) -> dict[tuple[str, int], Network]:
    """The sizes that its factory offers and that run."""
    code, sizes = network.code, dict[tuple[str, int], Network]()
    for key, factory in code.factory.resized().items():
        with suppress(InputError):
            same = factory is code.factory
            other = (
                network if same else own_network(factory, data, code.loss, code.optimiser, _CPU)[0]
            )
            if other.rounds or not network.rounds:
                sizes[key] = replace(other, families=network.families)
    return sizes


def reads_tokens(factory: Factory, inputs: NDArray[Any]) -> bool:
    """Whether the model takes these whole numbers as they are, rather than as floats."""
    model = factory(inputs.shape[1:], 2, 0)
    try:
        with evaluating(model):
            model(torch.from_numpy(inputs[:ROWS].astype(np.int64)))
    except Exception:
        return any(isinstance(each, nn.Embedding | nn.EmbeddingBag) for each in model.modules())
    return True


def code_for(network: Own, factory: Factory, weights: Weights) -> Code:
    """What a saved network needs to run again."""
    example = torch.zeros(2, *network.shape, dtype=torch.long if network.whole_numbers else None)
    code = Code(factory, example, network.outputs)
    built = {name: tuple(each.shape) for name, each in tensors_of(code.skeleton.model).items()}
    saved = {name: tuple(each.shape[1:]) for name, each in weights.items()}
    for name, _ in sorted(built.items() ^ saved.items()):
        raise InputError(
            f"{factory.name} does not build the model of this run, which came from "
            f"{network.factory}: {name} is {built.get(name, 'absent')} in it, and "
            f"{saved.get(name, 'absent')} in the run."
        )
    return code


@torch.no_grad()
def sample_outputs(network: Own, weights: Weights) -> list[float]:
    """What the first member makes of fixed inputs: a sign that two models compute alike."""
    values = torch.from_numpy(np.random.default_rng(0).random((1, 3, *network.shape), np.float32))
    x = values.round().long() if network.whole_numbers else values
    first = {name: weight[:1] for name, weight in weights.items()}
    with own_randomness(0):
        return network.raw(first, Fed(x), torch.float32).flatten()[:24].nan_to_num().tolist()


def _loss_unit(loss: Loss, data: Dataset[Any]) -> float:
    """What being one spread off costs. Unlike Adam, a user's optimiser may mind that scale."""
    centre, spread = torch.full((2, 1), data.target.centre), data.target.spread
    with suppress(Exception):  # the rehearsal names what is wrong with a loss
        return abs(float(loss(centre + spread, centre).mean() - loss(centre, centre).mean())) or 1.0
    return 1.0


def _input_shape(data: Dataset[Any]) -> tuple[int, ...]:
    encoder, inputs = data.encoder, data.train.inputs
    if isinstance(encoder, SampleEncoder):
        return encoder.shape
    if isinstance(encoder, ImageEncoder):
        return encoder.stored.channels, encoder.size, encoder.size
    return (inputs.amounts.shape[1] + inputs.flags.shape[1] + encoder.vocabulary,)


def _check_outputs(outputs: Tensor, code: Code, name: str) -> None:
    allowed = {code.outputs, 1} if code.outputs == 2 else {code.outputs}
    if outputs.shape[:1] != (ROWS,) or outputs[0].numel() not in allowed:
        task = f"{code.outputs} classes" if code.outputs > 1 else "regression"
        raise InputError(
            f"{name}'s model gives shape {tuple(outputs.shape)} for {ROWS} rows, but {task} "
            f"needs {(ROWS, code.outputs)}. {_TAKE} Or check the task."
        )


def _layers_to_drop_before(model: nn.Module, flow: Flow) -> tuple[str, ...]:
    """Dropout upsets the batch norms of convolutions, so such a model gets it in its head."""
    names = {module: name for name, module in model.named_modules()}
    head = [layer for layer in flow.readers if isinstance(layer, nn.Linear)]
    normed = any(isinstance(each, nn.modules.batchnorm._BatchNorm) for each in model.modules())
    return tuple(names[layer] for layer in (head if normed and head else flow.readers))


@contextmanager
def _blamed_on(what: str, fix: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{what} ended in {type(error).__name__}: {error}. {fix}") from error
