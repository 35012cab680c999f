"""The time of `explain` against that of `fit`, each as a whole command."""

import sys
import tempfile
from pathlib import Path

from measure import FITGAP, measure

if __name__ == "__main__":
    print("| Table | fit | explain | Ratio |\n| --- | --- | --- | --- |")
    for name in ("vehicle", "concrete", "phoneme"):
        with tempfile.TemporaryDirectory() as out:
            table = Path(sys.argv[1], f"{name}.csv")
            runs = (measure(FITGAP, c, table, "--out", Path(out, c)) for c in ("fit", "explain"))
            fit, explain = (run.seconds for run in runs)
        print(f"| {name} | {fit:.1f} s | {explain:.1f} s | {explain / fit:.1f}x |")
