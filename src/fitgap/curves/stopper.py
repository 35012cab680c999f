"""The stopping rule with a memory: of the checks so far, and of the best weights."""

import math
import warnings
from collections.abc import Callable, Mapping
from contextlib import suppress
from types import TracebackType
from typing import Any, Self, SupportsFloat

from fitgap.curves.stopping import Rule, Standing
from fitgap.errors import InputError
from fitgap.wording import counted


class Stopper:
    """`copy` takes a copy of a model's weights, in any framework, and `put_back` restores one.

    `history` has a dict per check, which `diagnose` reads. It holds the watched value as `name`.
    """

    def __init__(
        self,
        rule: Rule,
        copy: Callable[[], Any],
        put_back: Callable[[Any], object],
        name: str | None = None,
        restore_best: bool = True,
    ) -> None:
        self.rule, self._copy, self._put_back = rule, copy, put_back
        self.name = name or ("val_loss" if rule.mode == "min" else "val_score")
        self._restore_best = restore_best
        self.reset()

    def reset(self) -> None:
        """Forget every check."""
        self.history: list[dict[str, float]] = []
        self._standing, self._weights = Standing(), None
        self._restored = self._ended = False

    def step(
        self,
        value: SupportsFloat,
        train_loss: SupportsFloat | None = None,
        *,
        epoch: float | None = None,
        **logged: SupportsFloat,
    ) -> bool:
        """Record one validation, and say whether to stop.

        `epoch` is by default the number of the check, from 1. `logged` joins the history.
        """
        if self._ended:
            self.reset()
        given = logged | {"train_loss": train_loss, self.name: value}
        record = {"epoch": len(self.history) + 1 if epoch is None else as_number(epoch, "epoch")}
        record |= {key: as_number(each, key) for key, each in given.items() if each is not None}
        standing = self.rule.after(self._standing, as_number(value, self.name))
        improved = standing.best != self._standing.best
        # Copied first, so that an interrupt cannot leave a best check without its weights.
        weights = self._copy() if improved else self._weights
        self._standing, self._weights, self._restored = standing, weights, False
        self.history.append(record)
        if improved:
            self._on_best(weights)
        return standing.stopped

    @property
    def stopped(self) -> bool:
        return self._standing.stopped

    @property
    def diverged(self) -> bool:
        return bool(self.history) and not math.isfinite(self.history[-1][self.name])

    @property
    def best_check(self) -> int | None:
        """From 1. None, like the other two, until a value has been finite."""
        return None if self._standing.best is None else self._standing.best + 1

    @property
    def best_epoch(self) -> float | None:
        return None if self.best_check is None else self.history[self.best_check - 1]["epoch"]

    @property
    def best_value(self) -> float | None:
        return None if self.best_check is None else self.history[self.best_check - 1][self.name]

    def restore(self) -> None:
        """Put the best weights back now."""
        if self.best_check is None:
            fix = "Lower the learning rate, and check the inputs." * self.diverged
            raise InputError(f"{self} There are no best weights to restore. {fix}".strip())
        self._put_back(self._weights)
        self._restored = True

    def finish(self, failed: bool = False) -> None:
        """End a training; the next check begins another. If it `failed`, its own error speaks."""
        self._ended = True
        if failed and self.best_check is None:
            return
        if not self.history:
            warnings.warn("Early stopping saw no validation, so it did nothing.", stacklevel=3)
        elif self._restore_best or self.best_check is None:
            self.restore()
        if self.diverged and not failed:
            warnings.warn(str(self), stacklevel=3)

    def __enter__(self) -> Self:
        if self._ended:
            self.reset()
        return self

    def __exit__(self, kind: object, error: BaseException | None, _: TracebackType | None) -> None:
        self.finish(failed=error is not None)

    def state_dict(self) -> dict[str, Any]:
        """The checks and the best weights, as plain values that `torch.load` accepts."""
        history = [dict(record) for record in self.history]
        return {"name": self.name, "history": history, "weights": self._weights}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Carry on from `state_dict()`, under this stopper's own patience."""
        if not {"name", "history", "weights"} <= state.keys() or state["name"] != self.name:
            raise InputError(f"This is not the state_dict() of a stopper of {self.name}.")
        self.reset()
        self.history, self._weights = [dict(each) for each in state["history"]], state["weights"]
        for record in self.history:
            self._standing = self.rule.after(self._standing, record[self.name])

    def __str__(self) -> str:
        if not self.history:
            return f"No {self.name} was checked."
        checks, waited = len(self.history), self._standing.waited
        said = f"{'Stopped' if self.stopped else 'Last checked'} at {self._moment(checks)}"
        if self.diverged:
            said += f": training diverged, to a {self.name} of {self.history[-1][self.name]}"
        elif self.stopped:
            said += f", after {counted(waited, 'check')} without progress"
        if self.best_check is None:
            return f"{said}, and no check was finite."
        best = f"{self._moment(self.best_check)}, with {self.name} {self.best_value:.5g}"
        return f"{said}. {'Restored' if self._restored else 'The best is'} {best}."

    def __repr__(self) -> str:
        return f"<{type(self).__name__}. {self}>"

    def _moment(self, check: int) -> str:
        return f"check {check} (epoch {self.history[check - 1]['epoch']:.6g})"

    def _on_best(self, weights: Any) -> None:
        """For whatever else should keep them."""


def as_number(value: Any, name: str) -> float:
    with suppress(TypeError, ValueError, RuntimeError):
        if not isinstance(value, str):
            return float(value.item() if hasattr(value, "item") else value)
    raise InputError(f"The {name} must be one number, such as a mean, not {value!r:.60}.")
