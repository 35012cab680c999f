"""A user's model, loss and optimiser, called on weights that the engine holds."""

import copy
import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from fitgap.jobs import inputs
from fitgap.jobs.contents import marks_of
from fitgap.jobs.parcels import imported_files
from fitgap.remedies import operations
from fitgap.remedies.dropout import drop_before, rate_holders
from fitgap.remedies.evaluation import Loss
from fitgap.remedies.modules import evaluating, main_output
from fitgap.remedies.weight_decay import decaying_weights
from fitgap.training.networks.base import Pace, Weights
from fitgap.training.networks.own.factory import Factory
from fitgap.training.networks.own.stacking import Stacking

MakeOptimiser = Callable[[list[Tensor]], torch.optim.Optimizer]

PREFIX = "model."


@dataclass(frozen=True)
class Code:
    """`example` is a batch of zeros. Dropout is put before the layers named in `dropped`."""

    factory: Factory
    example: Tensor
    outputs: int
    dropped: tuple[str, ...] = ()
    loss: Loss | None = None
    optimiser: MakeOptimiser | None = None
    loss_unit: float = 1.0

    def build(self, seed: int) -> nn.Module:
        model = self.factory(tuple(self.example.shape[1:]), self.outputs, seed)
        if any(map(nn.parameter.is_lazy, model.parameters())):
            with evaluating(model, seed):
                model(self.example)
        return model

    @cached_property
    def skeleton(self) -> "Skeleton":
        return Skeleton(self.new_model(), self.dropped)

    def new_model(self) -> nn.Module:
        """One that may be altered, even if the factory hands out parts that its owner keeps."""
        first, second = self.build(0), self.build(1)
        shared = {*map(id, first.modules())} & {*map(id, second.modules())}
        return (copy.deepcopy(first) if shared else first).float().cpu()

    @property
    def fingerprint(self) -> object:
        """Its code and imports; and its starting weights and outputs, which other files may set."""
        files, model = inputs.fingerprints(inputs.stamps(imported_files())), self.new_model()
        start = {name: each.detach().float() for name, each in tensors_of(model).items()}
        ramp = torch.linspace(-1, 1, self.example.numel()).view_as(self.example)
        with evaluating(model, 0):
            outputs = main_output(model(ramp if self.example.is_floating_point() else self.example))
        code = marks_of((self.factory.function, self.loss, self.optimiser))
        return code, self.factory.text, files, repr(model), start, outputs

    def holding(self, weights: Weights) -> nn.Module:
        model = self.new_model()
        for name, tensor in tensors_of(model).items():
            tensor.detach().copy_(weights[name])
        return model.eval()

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "skeleton"}


def tensors_of(model: nn.Module) -> Weights:
    named = *model.named_parameters(), *model.named_buffers()
    return {PREFIX + name: tensor for name, tensor in named}


class Skeleton:
    """One module that lends its `forward` to every member's weights."""

    def __init__(self, model: nn.Module, dropped: Iterable[str]) -> None:
        self.model, self._lock = model.train(), threading.Lock()
        drop_before([model.get_submodule(name) for name in dropped])
        self._holders, self._state = list(rate_holders(model)), (True, -1.0)
        self._tensors = tensors_of(model)
        self._buffers = [name for name, _ in model.named_buffers()]
        every = [*model.named_parameters(remove_duplicate=False)]
        self._tied = len(every) > len([*model.parameters()])
        decaying = decaying_weights(model)
        self.paces = {
            PREFIX + name: Pace(exempt=name not in decaying)
            for name, each in model.named_parameters()
            if each.requires_grad
        }

    def together(self, weights: Weights, x: Tensor, masks: Sequence[Tensor] | None) -> Tensor:
        """Every member's outputs, from (members, rows, ...). Only training passes `masks`."""
        stacks = {id(tensor): weights[name] for name, tensor in self._tensors.items()}
        with self._lock:
            self._prepare(masks is not None, 0.0)
            with Stacking(stacks, len(x), masks or ()):
                outputs = self.model(x.flatten(0, 1))
        return torch.unflatten(main_output(outputs), 0, x.shape[:2])

    def alone(self, weights: Weights, x: Tensor, rate: float | None) -> Tensor:
        """One member's outputs. Only training passes a `rate` of dropout."""
        given = {name.removeprefix(PREFIX): weight for name, weight in weights.items()}
        used = dict(given)
        with self._lock:
            self._prepare(rate is not None, rate or 0.0)
            with _Dropping(rate or 0.0):
                outputs = torch.func.functional_call(self.model, used, x, tie_weights=self._tied)
        for name in self._buffers:
            if rate is not None and used[name] is not given[name]:  # assigned, not updated
                given[name].copy_(used[name].detach())
        return main_output(outputs)

    def _prepare(self, training: bool, rate: float) -> None:
        if self._state != (training, rate):
            self.model.train(training)
            for module, name in self._holders:
                setattr(module, name, rate)
            self._state = training, rate


class _Dropping(TorchFunctionMode):
    """Every dropout takes the recipe's rate, even one that is written into a `forward`."""

    def __init__(self, rate: float) -> None:
        self._rate = rate

    def __torch_function__(
        self, function: Callable[..., Any], _: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kind, kwargs = operations.kind_of(function), kwargs or {}
        if kind == "dropout":
            return function(args[0], self._rate, True) if self._rate else args[0]
        if kind == "attention" and kwargs.get("dropout_p"):
            kwargs = kwargs | {"dropout_p": self._rate}
        return function(*args, **kwargs)


class Borrowed:
    """The user's optimiser, on the engine's schedule and without any decay of its own."""

    def __init__(self, make: MakeOptimiser, weights: Weights) -> None:
        # A lone member's weights keep their own shapes, which some optimisers depend on.
        self._views = {n: w.detach().squeeze(0).requires_grad_() for n, w in weights.items()}
        self.optimiser = make(list(self._views.values()))
        groups = self.optimiser.param_groups
        self.rate = float(max(group["lr"] for group in groups))
        self._shares = [float(group["lr"]) / self.rate for group in groups]
        for group in groups:
            group |= {"weight_decay": 0.0} if "weight_decay" in group else {}

    def __call__(self, gradients: Weights, rate: float) -> None:
        for name, view in self._views.items():
            view.grad = gradients[name].squeeze(0)
        for group, share in zip(self.optimiser.param_groups, self._shares, strict=True):
            group["lr"] = rate * share
        self.optimiser.step()
