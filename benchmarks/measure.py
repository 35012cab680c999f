"""Run a whole command and measure it from outside."""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

FITGAP = Path(sys.executable).with_name("fitgap")


@dataclass(frozen=True)
class Measured:
    seconds: float
    peak_gb: float
    output: str


def measure(*command):
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            raise SystemExit(f"{command} failed:\n{errors.read()}")
        return Measured(seconds, usage.ru_maxrss * 1024 / 1e9, output.read())  # Linux counts KiB
