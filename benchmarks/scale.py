"""Wall time and peak memory of `fitgap fit` on adult.csv, and on ten times its rows."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from measure import FITGAP, measure


def main(tables):
    adult = pd.read_csv(tables / "adult.csv")
    tenfold = pd.concat([adult] * 10)
    # New weights make the rows distinct, as ten times the people would be.
    tenfold["fnlwgt"] += np.random.default_rng(0).integers(5000, size=len(tenfold))
    print("| Rows | Seconds | Peak GB |\n| --- | --- | --- |")
    for frame in (adult, tenfold):
        with tempfile.TemporaryDirectory() as scratch:
            frame.to_csv(Path(scratch, "adult.csv"), index=False)
            measured = measure(
                FITGAP,
                "fit",
                Path(scratch, "adult.csv"),
                "--out",
                Path(scratch, "run"),
                watch_memory=True,
            )
        print(f"| {len(frame):,} | {measured.seconds:.0f} | {measured.peak_gb:.2f} |", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
