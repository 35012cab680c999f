"""A callback for the Hugging Face Trainer. It needs no saved checkpoints."""

from typing import Any

from fitgap.errors import InputError
from fitgap.integrations.callback import Watcher, needs

with needs("transformers"):
    from transformers import TrainerCallback


class StopAndDiagnose(Watcher, TrainerCallback):  # type: ignore[misc]
    __doc__ = Watcher.__doc__
    framework = "transformers"
    usual_monitor = "eval_loss"
    _training = False

    def on_train_begin(self, args: Any, state: Any, control: Any, **parts: Any) -> None:
        if args.eval_strategy == "no":
            raise InputError('Early stopping needs validation: set eval_strategy to "epoch".')
        self.monitor = f"eval_{self.monitor.removeprefix('eval_')}"
        self._pending: dict[str, Any] = {}
        self._pending_at = self._checked_at = -1
        self._begin_with_module(parts["model"])
        self._training = True
        self._losses: list[tuple[int, float]] = []
        self._logged_at = state.global_step

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        control.should_log |= control.should_evaluate  # so that each check has a training loss

    def on_epoch_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        control.should_log |= control.should_evaluate

    def on_log(self, args: Any, state: Any, control: Any, logs: Any, **_: Any) -> None:
        if self._training and "loss" in logs:
            self._losses.append((state.global_step - self._logged_at, float(logs["loss"])))
            self._logged_at = state.global_step

    def on_evaluate(self, args: Any, state: Any, control: Any, metrics: Any, **_: Any) -> None:
        if not self._training:
            return
        if self._pending and self._pending_at != state.global_step:
            self._check(self._pending, 0)  # which says that the monitor never came
        # With several validation sets, each comes by itself.
        self._pending, self._pending_at = self._pending | metrics, state.global_step
        if self.monitor in self._pending:
            if steps := sum(count for count, _ in self._losses):
                self._pending["loss"] = sum(count * loss for count, loss in self._losses) / steps
            stops = self._check(self._pending, round(state.epoch or 0, 4))
            control.should_training_stop |= stops
            self._losses, self._checked_at = [], state.global_step
        if self._checked_at == state.global_step:
            self._pending = {}

    def on_train_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self._training = False
        self._end(speaks=state.is_world_process_zero)
