"""One call of a model, from outside any other."""

from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.modules.batchnorm import _BatchNorm
from torch.nn.modules.dropout import _DropoutNd

from fitgap.auditing.data.fingerprints import NONE, Prints
from fitgap.auditing.watching.loaders import Reading
from fitgap.auditing.watching.places import Side, Site
from fitgap.remedies.flow import is_dropout
from fitgap.remedies.modules import is_compiled, unwrapped

DROPOUT, BATCH_NORM = "dropout", "batch norm"
BY_MODE = _DropoutNd, _BatchNorm, nn.MultiheadAttention, nn.RNNBase
SAMPLE = 32  # rows of a batch that are kept whole


@dataclass(eq=False)
class Model:
    """A module that the script calls itself. `whole` is the outermost one that it is part of."""

    module: nn.Module
    whole: nn.Module
    shapes: int  # equal for copies, such as an average of the weights
    marker: Tensor | None  # a weight that training changes
    compiled: bool = False
    updated: int = 0  # the count of optimisers' steps when one last moved its weights
    by_mode: dict[nn.Module, None] = field(default_factory=dict)  # those it was seen to call

    @staticmethod
    def of(module: nn.Module, whole: nn.Module) -> "Model":
        weights = [each for each in module.parameters() if not nn.parameter.is_lazy(each)]
        marker = next((each for each in reversed(weights) if each.ndim > 1), None)
        shapes = hash(tuple(each.shape for each in weights))
        return Model(module, whole, shapes, marker, any(map(_hides_its_calls, module.modules())))

    @property
    def name(self) -> str:
        return type(unwrapped(self.module)).__name__


@dataclass(eq=False, slots=True)
class Pass:
    """`on` and `off` say which of DROPOUT and BATCH_NORM acted as in training, and not."""

    model: Model
    site: Site
    step: int  # backward passes before it
    update: int  # optimisers' steps before it
    reading: Reading | None
    training: bool
    on: set[str] = field(default_factory=set)
    off: set[str] = field(default_factory=set)
    rows: Prints = field(default_factory=lambda: NONE)
    sample: NDArray[Any] | None = None
    side: Side | None = None  # by the name of its input
    derived: bool = False  # its input came from weights
    weights: int = 0
    loss: float | None = None
    may_learn: bool = False
    learnt: bool = False

    def note_mode(self, module: nn.Module) -> None:
        if kind := _mode_dependence(module):
            (self.on if module.training else self.off).add(kind)


def _mode_dependence(module: nn.Module) -> str | None:
    """What the module does only in training mode."""
    if is_dropout(module):
        return DROPOUT if module.p else None
    if isinstance(module, _BatchNorm):
        return BATCH_NORM if module.track_running_stats else None
    if isinstance(module, nn.MultiheadAttention | nn.RNNBase):
        return DROPOUT if module.dropout and getattr(module, "num_layers", 2) > 1 else None
    return None


def _hides_its_calls(module: nn.Module) -> bool:
    scripted = hasattr(module, "_c")
    return scripted or is_compiled(module) or bool(module._compiled_call_impl)
