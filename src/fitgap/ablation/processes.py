"""A training's process, here or on a node. What it prints goes to files in its folder."""

import os
import subprocess
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

OUTPUT, ERRORS, OWN_FOLDER = "stdout", "stderr", "dir"

_PROCESS = "process"
_READ_AT_MOST = 4_000_000  # bytes at the end of an output


def run(
    words: Sequence[str],
    folder: Path,
    threads: int | None = None,
    started: Callable[[psutil.Process], None] = lambda _: None,
) -> int:
    """The exit status. An interrupt kills the process."""
    shared = {"OMP_NUM_THREADS": str(threads)} if threads else {}
    with (folder / OUTPUT).open("wb") as out, (folder / ERRORS).open("wb") as errors:
        process = psutil.Popen(
            words, stdin=subprocess.DEVNULL, stdout=out, stderr=errors, env=shared | os.environ
        )
    try:
        started(process)
        process.communicate()
    except BaseException:
        kill(process)
        raise
    return int(process.returncode)


def kill(process: psutil.Process) -> None:
    with suppress(psutil.NoSuchProcess):
        for each in [*process.children(recursive=True), process]:
            each.kill()


def note(process: psutil.Process, folder: Path) -> None:
    """So that `end_any_orphan` can find it."""
    with suppress(psutil.Error, OSError):
        (folder / _PROCESS).write_text(f"{process.pid} {process.create_time()}")


def end_any_orphan(folder: Path) -> None:
    """This same training may still be running, from a command that was killed."""
    with suppress(psutil.Error, OSError, ValueError):
        number, started = (folder / _PROCESS).read_text().split()
        if (process := psutil.Process(int(number))).create_time() == float(started):
            kill(process)


def tail(file: Path) -> bytes:
    with file.open("rb") as opened:
        opened.seek(max(0, file.stat().st_size - _READ_AT_MOST))
        return opened.read()
