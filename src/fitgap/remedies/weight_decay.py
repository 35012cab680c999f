"""Decoupled weight decay for a population."""

from collections.abc import Iterable

from torch import Tensor


def decay_weights(parameters: Iterable[Tensor], strengths: Tensor, learning_rate: float) -> None:
    """Shrink each member's matrices in place. Axis 0 is the member; `strengths` is (members,).

    Shape decides, not name: a member's vectors (biases, scales, norms) are left alone.
    """
    kept = 1 - learning_rate * strengths
    for parameter in parameters:
        if parameter.ndim >= 3:
            parameter.mul_(kept.view(-1, *[1] * (parameter.ndim - 1)))
