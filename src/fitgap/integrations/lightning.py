"""A callback for Lightning, imported as `lightning` or as `pytorch_lightning`."""

import sys
from collections.abc import Mapping
from typing import Any

from fitgap.curves.logs.names import read_name
from fitgap.integrations.callback import Watcher, needs

# Each of the two names accepts only callbacks of its own.
if "pytorch_lightning" in sys.modules and "lightning" not in sys.modules:
    from pytorch_lightning import Callback
else:
    with needs("lightning"):
        from lightning.pytorch import Callback


class StopAndDiagnose(Watcher, Callback):  # type: ignore[misc]
    __doc__ = Watcher.__doc__
    framework = "lightning"

    @property
    def state_key(self) -> str:
        return f"fitgap.StopAndDiagnose({self.monitor})"

    def setup(self, trainer: Any, module: Any, stage: str) -> None:
        if stage == "fit":  # before a checkpoint's state is loaded
            self._begin_with_module(module)
            self._loss_sum: Any = 0.0
            self._batches = 0

    def on_train_batch_end(self, trainer: Any, module: Any, outputs: Any, *_: Any) -> None:
        # What is logged is often only the last batch's loss. Lightning divides this one.
        if isinstance(outputs, Mapping) and (loss := outputs.get("loss")) is not None:
            self._loss_sum += loss.detach().float().mean() * trainer.accumulate_grad_batches
            self._batches += 1

    def on_validation_end(self, trainer: Any, module: Any) -> None:
        if trainer.sanity_checking or trainer.state.fn != "fit":
            return
        logs = dict(trainer.callback_metrics)
        if self._batches:
            logs = {
                key: value
                for key, value in logs.items()
                if key == self.monitor or read_name(key).side in ("val", "test")
            } | {"train_loss": self._loss_sum / self._batches}
            logs = logs if self.monitor in logs else dict(trainer.callback_metrics)
        done = trainer.fit_loop.epoch_loop.batch_progress.current.processed
        epoch = trainer.current_epoch + (round(done / trainer.num_training_batches, 4) or 1)
        self._loss_sum, self._batches = 0.0, 0
        trainer.should_stop |= self._check(logs, epoch)

    def on_train_end(self, trainer: Any, module: Any) -> None:
        self._end(speaks=trainer.is_global_zero)

    def on_exception(self, trainer: Any, module: Any, error: BaseException) -> None:
        if self.stopper and trainer.state.fn == "fit":
            self.stopper.finish(failed=True)

    def state_dict(self) -> dict[str, Any]:
        return self.stopper.state_dict() if self.stopper else {}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        if self.stopper:
            self.stopper.load_state_dict(state)
