"""What the three frameworks' callbacks share."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from rich.console import Console

from fitgap.api.diagnosing import LogDiagnosis, diagnose, prescribe
from fitgap.curves.logs.names import read_name, rises_when_better
from fitgap.curves.logs.series import Framework
from fitgap.curves.stopper import Stopper, as_number
from fitgap.curves.stopping import Mode, Rule
from fitgap.errors import InputError
from fitgap.report.logs.terminal import show_one
from fitgap.report.plain import plain
from fitgap.wording import listed


class Watcher:
    """Stop when validation stops improving, restore the best weights, and print the diagnosis.

    Afterwards `stopper` has the history and the best epoch, and `diagnosis` the verdict.

    Args:
        monitor: The logged value to watch. By default, the framework's validation loss.
        patience: Checks in a row without progress before it stops.
        min_delta: An absolute gain that progress must exceed.
        mode: "min" or "max". By default, as the monitor's name implies.
        warmup: Checks at the start that use up no patience.
        restore_best: If false, training ends with the last weights.
        verbose: If false, nothing is printed.
    """

    framework: Framework
    usual_monitor = "val_loss"

    def __init__(
        self,
        monitor: str | None = None,
        patience: int = 10,
        *,
        min_delta: float = 0.0,
        mode: Mode | None = None,
        warmup: int = 0,
        restore_best: bool = True,
        verbose: bool = True,
    ) -> None:
        super().__init__()
        self.monitor = monitor or self.usual_monitor
        if not isinstance(self.monitor, str):
            raise InputError(f"The monitor is a name, not {monitor!r}. Did you mean patience=?")
        if mode is None and (rises := rises_when_better(self.monitor)) is None:
            raise InputError(
                f"Say whether {self.monitor!r} should fall or rise: mode='min' or 'max'."
            )
        self._rule = Rule(patience, min_delta, mode or ("max" if rises else "min"), warmup)
        self._restore_best, self._verbose = restore_best, verbose
        self.stopper: Stopper | None = None
        self.diagnosis: LogDiagnosis | None = None

    def _begin(self, copy: Callable[[], Any], put_back: Callable[[Any], object]) -> None:
        self._watch(Stopper(self._rule, copy, put_back, self.monitor, self._restore_best))

    def _begin_with_module(self, model: Any) -> None:
        from fitgap.remedies.early_stopping import EarlyStopping

        rule, restores = vars(self._rule), self._restore_best
        self._watch(EarlyStopping(model, **rule, restore_best=restores, name=self.monitor))

    def _watch(self, stopper: Stopper) -> None:
        self.stopper, self.diagnosis = stopper, None

    def _check(self, logs: Mapping[str, Any], epoch: float) -> bool:
        assert self.stopper
        if self.monitor not in logs:
            raise InputError(
                f"No {self.monitor!r} was logged, only {listed(sorted(logs)) or 'nothing'}. "
                "Validate during training, or name another with monitor=."
            )
        measures = {
            key: as_number(value, key)
            for key, value in logs.items()
            if key != self.monitor and read_name(key).measure and not getattr(value, "ndim", 0)
        }
        return self.stopper.step(logs[self.monitor], epoch=epoch, **measures)

    def _end(self, speaks: bool = True) -> None:
        assert self.stopper
        self.stopper.finish()
        if not self.stopper.history:
            return
        named = read_name(self.monitor).measure or self._rule.mode == "max"
        try:
            self.diagnosis = diagnose(self.stopper.history, val=None if named else self.monitor)
        except InputError as error:  # a finished training must not be lost over its report
            why = f"No diagnosis: {error}"
        if self._verbose and speaks:
            console = Console(highlight=False)
            console.print(plain(f"fitgap: {self.stopper}", "bold"))
            if self.diagnosis:
                steps = prescribe(self.diagnosis, framework=self.framework)
                show_one(
                    console, self.diagnosis, [s for s in steps if s.remedy != "early_stopping"]
                )
            else:
                console.print(plain(why))


@contextmanager
def needs(extra: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        if error.name != extra:
            raise
        message = f"This callback needs {extra}. Install it with: pip install {extra}"
        raise ModuleNotFoundError(message, name=extra) from None
