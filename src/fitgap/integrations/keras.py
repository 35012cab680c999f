"""A callback for Keras 3, on any backend."""

from typing import Any

from fitgap.integrations.callback import Watcher, needs

with needs("keras"):
    from keras.callbacks import Callback


class StopAndDiagnose(Watcher, Callback):  # type: ignore[misc]
    __doc__ = Watcher.__doc__
    framework = "keras"

    def on_train_begin(self, logs: Any = None) -> None:
        # Through `self.model` each time: on JAX, reading it brings the weights up to date.
        self._begin(lambda: self.model.get_weights(), lambda kept: self.model.set_weights(kept))
        self._validated = False

    def on_test_end(self, logs: Any = None) -> None:
        self._validated = True

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        if self.monitor in logs or self._validated:  # with validation_freq, not every epoch
            self.model.stop_training |= self._check(logs, epoch + 1)
        self._validated = False

    def on_train_end(self, logs: Any = None) -> None:
        self._end()
