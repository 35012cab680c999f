"""Which weights decay, and three ways to make them."""

import math
from collections.abc import Iterable
from numbers import Real
from typing import Any

import torch
from torch import Tensor, nn

from fitgap.errors import InputError
from fitgap.remedies.modules import NORMS, check_module


def weight_decay_groups(model: nn.Module, strength: float) -> list[dict[str, Any]]:
    """Two parameter groups for an optimiser: weights with this `weight_decay`, the rest with 0.

    Frozen parameters are included, so that they train if they are unfrozen later.
    """
    _check(strength)
    decaying = decaying_weights(model)
    rest = [each for name, each in model.named_parameters() if name not in decaying]
    return [
        {"params": list(decaying.values()), "weight_decay": float(strength)},
        {"params": rest, "weight_decay": 0.0},
    ]


def l2_penalty(model: nn.Module, strength: float) -> Tensor:
    """`strength` times the sum of squares of the weights that decay and are not frozen.

    There is no factor of a half, so under plain SGD this equals a `weight_decay` of twice as much.
    """
    _check(strength)
    weights = (each for each in decaying_weights(model).values() if each.requires_grad)
    wide = (each.to(torch.promote_types(each.dtype, torch.float32)) for each in weights)
    return strength * sum((each.square().sum() for each in wide), torch.zeros(()))


def decaying_weights(model: nn.Module) -> dict[str, nn.Parameter]:
    """Matrices, kernels and embeddings, by name. Shape and kind of layer decide, never names."""
    check_module(model)
    if any(map(nn.parameter.is_lazy, model.parameters())):
        raise InputError("The model has lazy layers with no shape yet. Call it on a batch first.")
    decays = {
        id(each)
        for module in model.modules()
        for each in module.parameters(recurse=False)
        if _decays(each, module)
    }
    return {name: each for name, each in model.named_parameters() if id(each) in decays}


def decay_weights(weights: Iterable[Tensor], strengths: Tensor, learning_rate: float) -> None:
    """Shrink a population's matrices in place. Axis 0 is the member; `strengths` is (members,)."""
    kept = 1 - learning_rate * strengths
    for weight in weights:
        if weight.ndim >= 3:
            weight.mul_(kept.view(-1, *[1] * (weight.ndim - 1)))


def _decays(parameter: Tensor, owner: nn.Module) -> bool:
    if parameter.ndim < 2 or isinstance(owner, NORMS):
        return False
    # A scale or shift that is shaped to broadcast, as (1, C, 1, 1), is still only a vector.
    is_vector = parameter.ndim > 2 and max(parameter.shape) == parameter.numel()
    return not is_vector or isinstance(owner, nn.modules.conv._ConvNd | nn.Bilinear)


def _check(strength: object) -> None:
    if not (isinstance(strength, Real) and 0 <= float(strength) < math.inf):
        raise InputError(f"The strength of weight decay must be 0 or more, not {strength!r}.")
