"""Run a whole command and measure it from outside."""

import contextlib
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

FITGAP = Path(sys.executable).with_name("fitgap")
PEERS_PYTHON = Path(__file__).parents[1] / ".venv-peers/bin/python"


@dataclass(frozen=True)
class Measured:
    seconds: float
    peak_gb: float


def measure(*command, watch_memory=False):
    """Memory is the resident size of the process and its children, read ten times a second."""
    with tempfile.TemporaryFile("w+") as errors:
        start, peak = time.perf_counter(), 0
        process = psutil.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=errors)
        while watch_memory and process.poll() is None:
            with contextlib.suppress(psutil.NoSuchProcess):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
            time.sleep(0.1)
        process.communicate()
        seconds = time.perf_counter() - start
        errors.seek(0)
        if process.returncode:
            raise SystemExit(f"{command} failed:\n{errors.read()}")
        return Measured(seconds, peak / 1e9)
