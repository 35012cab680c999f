"""Follow the torch functions of a few passes: module hooks do not see functional dropout."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor, nn, overrides

from fitgap.auditing.watching.passes import DROPOUT, Pass
from fitgap.auditing.watching.places import Site, here
from fitgap.remedies import operations
from fitgap.remedies.flow import is_dropout
from fitgap.remedies.modules import tensors_in

_LOSSES = {"cross_entropy", "nll_loss", "mse_loss", "l1_loss", "smooth_l1_loss", "huber_loss"}
_LOSSES |= {"binary_cross_entropy", "binary_cross_entropy_with_logits", "kl_div"}
_KEEP_UNITS = {"softmax", "log_softmax", "log", "max_pool1d", "max_pool2d", "avg_pool2d"}
_SQUASHES = {"softmax", "sigmoid"}
_OF_LOGITS = {"cross_entropy", "binary_cross_entropy_with_logits"}
_BY_HAND = {"sub", "rsub", "gather"}  # how a loss that is written out meets its targets
_STOCK = nn.TransformerEncoder, nn.TransformerEncoderLayer, nn.MultiheadAttention
_MOST_DROPS = 2000


@dataclass(eq=False)
class Drop:
    """One call of dropout with a rate above 0. `module` is the one whose forward made it."""

    site: Site
    module: nn.Module
    rate: float
    acts: bool
    module_trains: bool
    during: Pass
    used: bool = False
    reaches: set[str] = field(default_factory=set)  # "loss" and "batch norm"


class Tracer(overrides.TorchFunctionMode):
    """When not `deep`, it only listens for the loss that follows a pass."""

    def __init__(self) -> None:
        self.drops: list[Drop] = []
        self.losses: dict[Site, str | None] = {}  # that squash, with any that was applied before
        self.inside: list[nn.Module] = []
        self.deep = self.active = False
        self._pass: Pass | None = None
        self._dropped: dict[int, tuple[Tensor, Drop]] = {}
        self._squashed: tuple[Tensor, str] | None = None
        self._paused_by: nn.Module | None = None
        self._last = ""

    def follow(self, current: Pass, deep: bool) -> None:
        self._pass, self.deep = current, deep and len(self.drops) < _MOST_DROPS
        self.resume()

    def resume(self) -> None:
        # Another mode might end while this one lies above it, and would then remove the wrong one.
        others = overrides._get_current_function_mode_stack()
        if not self.active and all(type(each).__name__ == "DeviceContext" for each in others):
            self.__enter__()  # type: ignore[no-untyped-call]
            self.active = True

    def pause(self) -> None:
        if self.active and overrides._get_current_function_mode() is self:
            self.__exit__(None, None, None)
            self.active = False

    def stop(self) -> None:
        self.pause()
        self.deep = False
        self._dropped.clear()
        self._squashed = None

    def descend(self, module: nn.Module, args: Any) -> None:
        self.inside.append(module)
        # Under a mode these take a slower path, whose results differ a little.
        if isinstance(module, _STOCK) and not module.training and self._paused_by is None:
            self._paused_by = module
            self.returned(args)
            self.pause()

    def ascend(self, module: nn.Module) -> None:
        if self.inside[-1] is module:
            self.inside.pop()
        if module is self._paused_by:
            self._paused_by = None
            self.resume()

    def returned(self, outputs: Any) -> list[Drop]:
        """The drops that these hold as they are; a model that returns one has used it."""
        drops = [self._dropped[id(t)][1] for t in tensors_in(outputs) if id(t) in self._dropped]
        for drop in drops:
            drop.used = True
        return drops

    def __torch_function__(
        self, function: Callable[..., Any], _: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        result = function(*args, **(kwargs := kwargs or {}))
        if torch.compiler.is_compiling() or self._pass is None:
            return result
        name = operations.name_of(function)
        if self.deep:
            self._trace(function, name, args, kwargs, result, self._pass)
        if self._pass.loss is None and not torch.is_grad_enabled() and not self.inside:
            if name in _LOSSES or (name == "mean" and self._last in ("pow", "square", "abs")):
                summed = kwargs.get("reduction") == "sum"
                self._pass.loss = float(result.float().mean()) / (len(args[0]) if summed else 1)
            self._last = name
        return result

    def _trace(
        self,
        function: Callable[..., Any],
        name: str,
        args: Any,
        kwargs: Any,
        result: Any,
        now: Pass,
    ) -> None:
        kind, module = (
            operations.kind_of(function),
            self.inside[-1] if self.inside else now.model.whole,
        )
        given = [t for t in tensors_in([args, kwargs]) if id(t) in self._dropped]
        if not isinstance(result, Tensor | tuple | list):
            return
        self._follow_squashing(name, kind, args, result)
        for drop in self.returned(given):
            is_first = bool(args) and args[0] is given[0]
            by_hand = name in _BY_HAND and not self.inside
            if (name in _LOSSES and is_first) or by_hand:
                drop.reaches.add("loss")
            elif name == "batch_norm":
                drop.reaches.add("batch norm")
            elif isinstance(result, Tensor) and (
                name in _KEEP_UNITS or kind in ("reshaping", "activation")
            ):
                self._dropped[id(result)] = result, drop
        if name == "scaled_dot_product_attention":
            rate = args[4] if args[4:] else kwargs.get("dropout_p")
            if rate:
                self.drops.append(Drop(here(), module, rate, True, module.training, now, used=True))
                now.on |= {DROPOUT} if module.training else set()
        if kind == "dropout" and (call := operations.dropping(args, kwargs)).rate:
            self.drops.append(
                drop := Drop(here(), module, call.rate, call.training, module.training, now)
            )
            self._dropped[id(result)] = result, drop
            if not is_dropout(module) and module.training == call.training:
                (now.on if call.training else now.off).add(DROPOUT)

    def _follow_squashing(self, name: str, kind: object, args: Any, result: Any) -> None:
        """Only the latest softmax or sigmoid that learns matters, through any reshaping."""
        squashed, by = self._squashed or (None, "")
        is_given = bool(args) and args[0] is squashed
        if name in _SQUASHES and result.requires_grad:
            self._squashed = result, name
        elif is_given and kind == "reshaping":
            self._squashed = result, by
        elif name in _OF_LOGITS and result.requires_grad:
            self.losses[here()] = by if is_given else None
