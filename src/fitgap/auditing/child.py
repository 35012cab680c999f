"""Run a script as `python` would, under watch. The arguments are FOLDER STEPS SCRIPT ...

It leaves its outcomes in FOLDER, and a byte for each signal that it gets.
With STEPS of 0 the script runs to its end.
"""

import builtins
import json
import os
import signal
import sys
import traceback
from collections.abc import Callable
from contextlib import ExitStack, suppress
from importlib import machinery, util
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from fitgap.auditing.safekeeping import Keeper

if TYPE_CHECKING:
    from fitgap.auditing.watching.watcher import Watcher

RESULT, SIGNALS = "outcomes.json", "signals"

_FEWEST_STEPS = 10  # with a loader, to compare its batches


class Session:
    def __init__(self, folder: Path, most_steps: int) -> None:
        self._folder, self._most_steps, self._process = folder, most_steps, os.getpid()
        self._keeper, self._hooks, self._is_enough = Keeper(folder), ExitStack(), False
        self._watcher: Watcher | None = None
        self._next_look = 0.0
        if most_steps:
            self._keeper.watch()

    def begin(self) -> None:
        from fitgap.auditing.watching.hooks import hooked
        from fitgap.auditing.watching.watcher import Watcher

        self._watcher = (
            Watcher(self._stepped, self._keeper.before_writing) if self._most_steps else Watcher()
        )
        self._hooks.enter_context(hooked(self._watcher))

    def end(self, how: str) -> None:
        if os.getpid() != self._process:
            return
        result: list[Any] = [[], "The script never imported torch.", "no training"]
        if self._watcher:
            from fitgap.auditing.checks.every import outcomes

            self._hooks.close()
            result = list(outcomes(self._watcher, ended=how == "finished"))
        (self._folder / RESULT).write_text(json.dumps([how, *result]))

    def _stepped(self, round_began: bool) -> None:
        assert self._watcher
        steps = self._watcher.steps
        self._keeper.training = self._keeper.training or steps > 0
        if round_began and not self._is_enough and steps >= self._next_look:
            from fitgap.auditing.checks.every import has_seen_enough

            self._is_enough, self._next_look = has_seen_enough(self._watcher), steps * 1.25
        enough = self._is_enough and (steps >= _FEWEST_STEPS or not self._watcher.feeds.loaders)
        if enough or steps >= self._most_steps:
            self._cut("cut short" if enough else "capped")

    def _cut(self, how: str) -> None:
        """At once: no `finally` or exit handler gets to save a half-trained model."""
        import psutil

        try:
            self.end(how)
            for stream in (sys.stdout, sys.stderr, sys.__stdout__):
                with suppress(Exception):
                    stream.flush()  # type: ignore[union-attr]
            signal.signal(getattr(signal, "SIGCHLD", signal.SIGTERM), signal.SIG_DFL)
            for worker in psutil.Process().children(recursive=True):
                with suppress(psutil.Error):
                    worker.kill()
        except BaseException:
            traceback.print_exc()
        os._exit(0)


class _AfterImport:
    """The script imports torch itself, since what it sets before that can change its results."""

    def __init__(self, then: Callable[[], None]) -> None:
        self._then = then

    def find_spec(self, name: str, *_: Any) -> machinery.ModuleSpec | None:
        if name != "torch" or self not in sys.meta_path or getattr(self, "_asking", False):
            return None
        self._asking = True
        spec, self._asking = util.find_spec(name), False
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def then_watch(module: ModuleType) -> None:
                sys.meta_path.remove(self)
                execute(module)
                self._then()

            spec.loader.exec_module = then_watch  # type: ignore[method-assign]
        return spec


def main() -> None:
    folder, steps, *sys.argv = sys.argv[1:]
    session, path, how = Session(Path(folder), int(steps)), Path(sys.argv[0]).absolute(), "crashed"
    if sys.platform != "win32":
        signal.set_wakeup_fd(os.open(Path(folder, SIGNALS), os.O_WRONLY | os.O_NONBLOCK))
    script = sys.modules["__main__"] = ModuleType("__main__")
    vars(script).update(__file__=str(path), __builtins__=builtins, __cached__=None)
    sys.path.insert(0, str(path.resolve().parent))
    sys.meta_path.insert(0, _AfterImport(session.begin))
    try:
        exec(compile(path.read_bytes(), str(path), "exec", dont_inherit=True), vars(script))
        how = "finished"
    except SystemExit as error:
        how = "crashed" if error.code else "finished"
        raise
    except BaseException as error:
        how = "interrupted" if isinstance(error, KeyboardInterrupt) else how
        error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next
        sys.excepthook(type(error), error, error.__traceback__)
        sys.exit(1)
    finally:
        session.end(how)


if __name__ == "__main__":
    own = sys.modules["__main__"]  # kept alive while the script takes its name
    main()
