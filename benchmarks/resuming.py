"""The share of a fit that `kill -9` loses: its two parts together, less an unbroken run."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from measure import FITGAP, measure

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        command = FITGAP, "fit", Path(sys.argv[1]) / "phoneme.csv", "--out", folder
        whole = measure(*command).seconds
        print(f"Unbroken: {whole:.1f} s")
        for share in 0.3, 0.7:
            with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
                time.sleep(share * whole)
                process.kill()
            lost = share + measure(*command).seconds / whole - 1
            print(f"Killed at {share:.0%}: {lost:.0%} lost, a second start-up included", flush=True)
