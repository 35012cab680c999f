"""Run `child` to its end. This process outlives it, so that the files are always put back."""

import json
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, BinaryIO

from fitgap.auditing import child
from fitgap.auditing.records import Ending, Outcome

_MOMENT = 0.2  # seconds within which a signal that was sent to the script is noted


def watch_script(
    script: Path, arguments: Sequence[str], steps: int | None, folder: Path, quiet: bool
) -> tuple[Ending, list[Outcome], str, str]:
    """How it ended, then the three results of `checks.every.outcomes`."""
    words = ["-P", "-m", child.__name__, str(folder), str(steps or 0), str(script), *arguments]
    with (folder / child.SIGNALS).open("w+b", buffering=0) as heard:
        process = subprocess.Popen([sys.executable, *words], stdout=2 if quiet else None)
        status = _wait(process, heard)
    if not (folder / child.RESULT).exists():
        return "crashed", [], f"The script died with status {status}.", "nothing"
    ended, found, otherwise, watched = json.loads((folder / child.RESULT).read_text())
    return ended, [Outcome(*each) for each in found], otherwise, watched


def _wait(process: subprocess.Popen[bytes], heard: BinaryIO) -> int:
    def interrupt(*_: object) -> None:
        """A terminal interrupts the script too, and a second interrupt would cut its cleanup."""
        time.sleep(_MOMENT)
        if sys.platform != "win32" and signal.SIGINT not in heard.read():
            process.send_signal(signal.SIGINT)
            time.sleep(_MOMENT)
            heard.read()

    names = [name for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    handlers: dict[int, Any] = {getattr(signal, n): lambda *_: process.terminate() for n in names}
    handlers[signal.SIGINT] = interrupt
    before = {number: signal.signal(number, handler) for number, handler in handlers.items()}
    try:
        return process.wait()
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
