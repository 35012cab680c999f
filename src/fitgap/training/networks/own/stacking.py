"""Run one `forward` for a whole population, whose members' rows lie one after another.

Whatever works row by row then needs no change. Only a call that reads a weight is redirected, to
each member's own. That is quicker than putting the whole `forward` under vmap.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode
from torch.utils import _pytree

from fitgap.remedies import operations
from fitgap.remedies.modules import tensors_in

_DESCRIPTIONS = ("get", "size", "dim", "len", "numel", "is_floating_point")


class Stacking(TorchFunctionMode):
    """`stacks` has the members' values of each of the model's tensors, by its id."""

    def __init__(self, stacks: dict[int, Tensor], members: int, masks: Sequence[Tensor]) -> None:
        self._stacks, self._members, self._masks = stacks, members, iter(masks) if masks else None
        self._derived: list[Tensor] = []  # kept alive, so that no other tensor gets their ids

    def __torch_function__(
        self, function: Callable[..., Any], _: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if operations.kind_of(function) == "dropout":
            return args[0] * next(self._masks).reshape_as(args[0]) if self._masks else args[0]
        if function is functional.linear and id(args[1]) in self._stacks:
            return self._linear(*args, **kwargs)
        if function is functional.batch_norm:
            return self._batch_norm(*args, **kwargs)
        if not any(id(each) in self._stacks for each in tensors_in([args, kwargs])):
            return function(*args, **kwargs)
        if operations.name_of(function) in _DESCRIPTIONS:
            described = function(*args, **kwargs)
            if not isinstance(described, Tensor):
                return described
        return self._any(function, args, kwargs)

    def _linear(self, x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
        weights = self._stacks[id(weight)]
        biases = weights.new_zeros(weights.shape[:2]) if bias is None else self._stacks[id(bias)]
        parts = x.reshape(self._members, -1, x.shape[-1]), weights, biases
        rounds = torch.is_autocast_enabled(x.device.type)
        rows: Tensor = _Linear.apply(*(each.bfloat16() if rounds else each for each in parts))  # type: ignore[no-untyped-call]
        return rows.view(*x.shape[:-1], -1)

    def _batch_norm(self, x: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        """Every member's channels, side by side, make one wide batch norm."""
        wide = x.unflatten(0, (self._members, -1)).transpose(0, 1).flatten(1, 2)
        args, kwargs = _pytree.tree_map_only(
            Tensor, lambda each: self._stacks[id(each)].view(-1), (args, kwargs)
        )
        normed = functional.batch_norm(wide, *args, **kwargs)
        return (
            normed.reshape(len(normed), self._members, *x.shape[1:]).transpose(0, 1).flatten(0, 1)
        )

    def _any(self, function: Callable[..., Any], args: Any, kwargs: Any) -> Tensor:
        """Under vmap. A result of weights alone is a weight in its turn."""
        leaves, layout = _pytree.tree_flatten((args, kwargs))
        tensors = [each for each in leaves if isinstance(each, Tensor)]

        def of_one(*own: Tensor) -> Any:
            given = iter(own)
            parts = [next(given) if isinstance(each, Tensor) else each for each in leaves]
            its_args, its_kwargs = _pytree.tree_unflatten(parts, layout)
            return function(*its_args, **its_kwargs)

        stacked: Tensor = torch.vmap(of_one)(*map(self._by_member, tensors))
        if not all(id(each) in self._stacks for each in tensors):
            return stacked.flatten(0, 1)
        self._derived.append(stand_in := stacked[0])
        self._stacks[id(stand_in)] = stacked
        return stand_in

    def _by_member(self, tensor: Tensor) -> Tensor:
        stack = self._stacks.get(id(tensor))
        return tensor.unflatten(0, (self._members, -1)) if stack is None else stack


class _Linear(torch.autograd.Function):
    """Autograd's own gradient of the weights would have to be transposed."""

    @staticmethod
    def forward(context: Any, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        context.save_for_backward(x, weight)
        return torch.baddbmm(bias[:, None], x, weight.mT)

    @staticmethod
    def backward(context: Any, *pulls: Tensor) -> tuple[Tensor | None, Tensor, Tensor]:
        (x, weight), pull = context.saved_tensors, pulls[0].contiguous()
        return pull @ weight if context.needs_input_grad[0] else None, pull.mT @ x, pull.sum(1)
