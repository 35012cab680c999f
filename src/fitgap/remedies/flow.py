"""Run a model once, as Python would, and see where its hidden activations go."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, NamedTuple

from torch import Tensor, nn
from torch.overrides import TorchFunctionMode
from torch.utils.weak import WeakIdKeyDictionary

from fitgap.remedies import operations
from fitgap.remedies.modules import NORMS, call, evaluating, main_output, tensors_in


class Stage(IntEnum):
    """How far a value is from the last layer. A mix of values is as far as the furthest."""

    WEIGHT = 0
    INPUT = 1
    WEIGHED = 2
    DROPPED = 3
    ACTIVATED = 4


class Mark(NamedTuple):
    stage: Stage
    made_by: str = ""
    dropout: "Drop | None" = None


class Drop(NamedTuple):
    """One call of dropout, by a dropout module or else from within `module`."""

    module: nn.Module
    function: str
    rate: float
    shape: tuple[int, ...]


@dataclass
class Flow:
    """`readers` are the layers that read a hidden activation, with any dropout that came between.

    `bare` are modules that weigh one with no layer to do it. `last` made the `output`.
    """

    readers: dict[nn.Module, Drop | None] = field(default_factory=dict)
    bare: list[nn.Module] = field(default_factory=list)
    drops: list[Drop] = field(default_factory=list)
    returned: dict[nn.Module, Tensor | None] = field(default_factory=dict)
    activations: int = 0
    products: int = 0
    last: str = ""
    bounded: bool = False  # whether the output cannot take every value
    output: Any = None


def follow(model: nn.Module, example: Any, training: bool = False) -> Flow:
    """In eval mode, or in training mode but for batch norm. Either way the model is unchanged."""
    follower = _Follower(model)
    buffers = [(b, b.clone()) for b in model.buffers() if training and not nn.parameter.is_lazy(b)]
    with evaluating(model), follower.hooked():
        for module in model.modules() if training else ():
            module.training = not isinstance(module, nn.modules.batchnorm._BatchNorm)
        with follower:
            follower.flow.output = call(model, example)
        for buffer, before in buffers:
            buffer.copy_(before)
    mark = follower.mark(main_output(follower.flow.output))
    follower.flow.last = mark.made_by
    follower.flow.bounded = mark.stage == Stage.ACTIVATED or mark.made_by in (
        "exp",
        "abs",
        "square",
    )
    return follower.flow


class _Follower(TorchFunctionMode):
    def __init__(self, model: nn.Module) -> None:
        self.flow, self._model, self._inside = Flow(), model, [model]
        self._marks = WeakIdKeyDictionary()

    def mark(self, tensor: Tensor) -> Mark:
        stage = Stage.WEIGHT if isinstance(tensor, nn.Parameter) else Stage.INPUT
        mark: Mark = self._marks.get(tensor, Mark(stage))
        return mark

    @contextmanager
    def hooked(self) -> Iterator[None]:
        with ExitStack() as hooks:
            for module in self._model.modules():
                hooks.enter_context(module.register_forward_pre_hook(self._enter))
                hooks.enter_context(module.register_forward_hook(self._leave))
            yield

    def __torch_function__(
        self, function: Callable[..., Any], _: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        result = function(*args, **(kwargs := kwargs or {}))
        given, made = list(tensors_in([args, kwargs])), list(tensors_in(result))
        if not (given and made):
            return result
        marks, name = [self.mark(each) for each in given], operations.name_of(function)
        mark, inside = max(marks, key=lambda each: each.stage), self._inside[-1]
        kind = operations.kind_of(function)
        has_weights = any(each.stage == Stage.WEIGHT for each in marks)
        if kind in ("weighing", "attention") and mark.stage != Stage.WEIGHT:
            unread = mark.stage == Stage.ACTIVATED and inside not in self.flow.readers
            self.flow.bare += [inside] * (kind == "weighing" and has_weights and unread)
            self.flow.activations += made[0].numel()
            if kind == "weighing" and has_weights and name.startswith(("conv", "linear")):
                self.flow.products += made[0].numel() * given[1][0].numel()
            if rate := kwargs.get("dropout_p"):
                self.flow.drops.append(Drop(inside, name, rate, ()))
            mark = Mark(Stage.WEIGHED)
        elif kind == "activation" and (mark.stage > Stage.INPUT or has_weights):
            mark = Mark(Stage.ACTIVATED) if mark.stage != Stage.WEIGHT else mark
        elif kind == "dropout":
            rate = operations.dropping(args, kwargs).rate
            self.flow.drops.append(drop := Drop(inside, name, rate, tuple(made[0].shape)))
            if mark.stage == Stage.ACTIVATED and (rate or is_dropout(inside)):
                mark = Mark(Stage.DROPPED, mark.made_by, drop)
            result = made[0] = made[0].clone()  # in eval mode it gave back its very input
        keeps = kind == "reshaping" or name.startswith(("clamp", "clip"))
        for each in made:
            self._marks[each] = mark if keeps else mark._replace(made_by=name)
        return result

    def _enter(self, module: nn.Module, args: tuple[Any, ...]) -> None:
        self._inside.append(module)
        if args and isinstance(args[0], Tensor) and _is_layer(module):
            mark = self.mark(args[0])
            if mark.stage > Stage.WEIGHED and args[0].is_floating_point():
                self.flow.readers[module] = mark.dropout

    def _leave(self, module: nn.Module, _: Any, output: Any) -> None:
        self._inside.pop()
        self.flow.returned[module] = output if isinstance(output, Tensor) else None


def is_dropout(module: nn.Module) -> bool:
    return isinstance(module, nn.modules.dropout._DropoutNd)


def _is_layer(module: nn.Module) -> bool:
    """A module that weighs its input itself."""
    if isinstance(module, nn.Linear | nn.modules.conv._ConvNd | nn.RNNBase | nn.RNNCellBase):
        return True
    matrices = any(each.ndim == 2 for each in module.parameters(recurse=False))
    is_leaf = all(map(is_dropout, module.children()))
    return matrices and is_leaf and not isinstance(module, NORMS)
