"""The true gap of a user's model."""

from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from fitgap.errors import InputError
from fitgap.remedies.batches import model_arguments, plain_batches
from fitgap.remedies.flow import follow
from fitgap.remedies.modules import (
    call,
    check_module,
    device_of,
    evaluating,
    is_compiled,
    main_output,
    moved,
    tensors_in,
    unwrapped,
)
from fitgap.wording import readable

Loss = Callable[[Any, Any], Tensor]


@dataclass(frozen=True, repr=False)
class Gap:
    """Means over every row. An error is the share misclassified, if there are classes."""

    train_loss: float
    val_loss: float
    train_error: float | None
    val_error: float | None

    @property
    def gap(self) -> float:
        """Validation loss minus training loss."""
        return self.val_loss - self.train_loss

    def to_dict(self) -> dict[str, float | None]:
        return asdict(self) | {"gap": self.gap}

    def __repr__(self) -> str:
        train, val, gap = map(readable, (self.train_loss, self.val_loss, self.gap))
        return f"<fitgap gap of {gap}: training loss {train}, validation loss {val}>"


def evaluate(model: nn.Module, train: Any, val: Any, loss: Loss | None = None) -> Gap:
    """Score both splits alike: in eval mode, unaugmented, and over every row.

    Every submodule's mode and every global random generator is put back.

    Args:
        model: The model to score.
        train: A DataLoader, a Dataset, or (inputs, targets). If its items are random, it is read
            with `Pipeline.eval()`, or else with the transform of `val`.
        val: Likewise.
        loss: Of (outputs, targets), a mean over the batch. By default, cross-entropy for whole
            numbers, mean squared error for others, or the loss that the model itself returns.
    """
    check_module(model)
    model = model if is_compiled(model) else unwrapped(model)
    with evaluating(model):
        sides = plain_batches(train, "training", like=val), plain_batches(val, "validation")
        scorer = _Scorer(model, loss)
        (train_loss, train_error), (val_loss, val_error) = map(scorer.means, sides)
    return Gap(train_loss, val_loss, train_error, val_error)


def as_logits(outputs: Tensor, last: str) -> Tensor:
    """Class scores on axis -1, which the function named `last` made. One alone is yes or no."""
    tiny = torch.finfo(outputs.dtype).eps
    if outputs.shape[-1] == 1:
        logit = outputs.logit(tiny) if last == "sigmoid" else outputs
        return torch.cat([torch.zeros_like(logit), logit], dim=-1)
    return (outputs + tiny**4).log() if last in ("softmax", "sigmoid") else outputs


def is_one_hot(targets: Any) -> bool:
    """Of a tensor or an array."""
    has_columns = targets.ndim == 2 and targets.shape[1] > 1
    return bool(
        has_columns and ((targets == 0) | (targets == 1)).all() and (targets.sum(1) == 1).all()
    )


class _Total(NamedTuple):
    sum: float = 0.0
    over: float = 0.0


class _Scorer:
    """The first batch settles whether the targets are classes."""

    def __init__(self, model: nn.Module, loss: Loss | None) -> None:
        self._model, self._loss = model, loss
        self._last: str | None = None
        self._classifies = False

    def means(self, batches: Iterable[Any]) -> tuple[float, float | None]:
        totals = [self._totals(moved(batch, device_of(self._model))) for batch in batches]
        if not totals:
            raise InputError("One of the splits has no rows.")
        losses, misses = (
            _Total(*map(sum, zip(*each, strict=True))) for each in zip(*totals, strict=True)
        )
        return losses.sum / losses.over, misses.sum / misses.over if misses.over else None

    def _totals(self, batch: Any) -> tuple[_Total, _Total]:
        """Of the loss, and of the misses."""
        inputs, targets = model_arguments(batch, plain := unwrapped(self._model))
        returned, rows = call(self._model, inputs), len(targets)
        picks = self._loss and not isinstance(self._loss, nn.modules.loss._Loss)
        if (
            self._loss
            and picks
            and not (isinstance(returned, Tensor) or hasattr(returned, "logits"))
        ):
            return _Total(float(self._loss(returned, targets).mean()) * rows, rows), _Total()
        if is_several(returned):
            raise InputError("The model returns several tensors. Give a loss= that picks one.")
        outputs, own = main_output(returned), getattr(returned, "loss", None)
        if outputs.numel() == targets.numel() and (
            self._loss is None or targets.is_floating_point()
        ):
            targets = targets.reshape(outputs.shape)
        labels = targets.argmax(1) if is_one_hot(targets) else targets
        if self._last is None:
            scripted = isinstance(plain, torch.jit.ScriptModule)
            self._last = "" if scripted else follow(plain, inputs).last
            # Over tokens, a model with a loss of its own may also shift its labels.
            self._classifies = (own is None or outputs.ndim == 2) and self._has_classes(
                outputs, labels
            )
        misses = _Total()
        if self._classifies:
            logits, classes = self._logits(outputs, labels), labels.flatten().long()
            known = classes >= 0
            misses = _Total(float((logits.argmax(1) != classes)[known].sum()), float(known.sum()))
        if self._loss:
            return _by_loss(self._loss, outputs, targets), misses
        if own is not None:
            return _Total(float(own) * rows, rows), misses
        if self._classifies:
            if classes.max() >= logits.shape[1]:
                raise InputError(
                    f"The model has no class {classes.max()}. For amounts, give loss=."
                )
            loss = functional.cross_entropy(logits, classes, reduction="sum")
            return _Total(float(loss), misses.over), misses
        squares = (outputs.double() - targets).square()
        return _Total(float(squares.sum()), squares.numel()), misses

    def _has_classes(self, outputs: Tensor, targets: Tensor) -> bool:
        whole, alike = not targets.is_floating_point(), outputs.numel() == targets.numel()
        binary = alike and bool(((targets == 0) | (targets == 1)).all())
        if self._loss:
            by_loss = isinstance(self._loss, nn.BCELoss | nn.BCEWithLogitsLoss)
            return (binary and by_loss) or (whole and _class_axis(outputs, targets) is not None)
        if binary and not (whole or self._last == "sigmoid"):
            raise InputError(
                "The targets are 0.0 and 1.0, which may be classes or not. Give loss=."
            )
        if not (alike or (whole and _class_axis(outputs, targets))):
            raise InputError(
                f"Outputs of shape {tuple(outputs.shape)} do not match {targets.dtype} targets of "
                f"shape {tuple(targets.shape)}. Give loss=."
            )
        return binary or not alike

    def _logits(self, outputs: Tensor, targets: Tensor) -> Tensor:
        """(targets, classes)."""
        axis = _class_axis(outputs, targets) or -1
        return as_logits(
            outputs.float().movedim(axis, -1).reshape(targets.numel(), -1), str(self._last)
        )


def _by_loss(loss: Loss, outputs: Tensor, targets: Tensor) -> _Total:
    """Summed over what the loss divides by: for classes, the weights of those not ignored."""
    over = float(len(targets))
    if isinstance(loss, nn.CrossEntropyLoss | nn.NLLLoss) and not targets.is_floating_point():
        counted = targets[targets != loss.ignore_index]
        over = float(len(counted) if loss.weight is None else loss.weight[counted].sum())
    value, reduction = loss(outputs, targets), getattr(loss, "reduction", "mean")
    return _Total(
        float(value.sum() if reduction == "sum" else value.mean() * over) if over else 0, over
    )


def is_several(returned: Any) -> bool:
    is_named = hasattr(returned, "logits") or (isinstance(returned, dict) and "logits" in returned)
    return not is_named and len(list(tensors_in(returned))) > 1


def _class_axis(outputs: Tensor, targets: Tensor) -> int | None:
    if outputs.numel() == targets.numel() or outputs.ndim < 2:
        return None
    if outputs.shape[:1] + outputs.shape[2:] == targets.shape:
        return 1
    return -1 if outputs[..., 0].numel() == targets.numel() else None
