"""Back-test `explain`'s forecast: make it from a quarter of the training rows, then fit them all.

Both are scored on the same test rows. The folder is as for tables.py.
"""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import fitgap
from fitgap import probes
from tables import split

MOST_ROWS = 4000


def case(path, about, seed):
    with tempfile.TemporaryDirectory() as folder:
        train, test = split(path, Path(folder), seed)
        rows = pd.read_csv(train, dtype=str, keep_default_na=False)[:MOST_ROWS]
        options = {"task": about["task"], "test": test, "seed": seed}
        found = probes.more_data(rows[: len(rows) // 4], about["target"], **options).to_dict()
        real = fitgap.fit(rows, about["target"], **options).study.final.test["loss"]
    return {"table": path.stem, "seed": seed, "real": real, **found}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, nargs="+", default=[2, 3])
    options = parser.parse_args()
    index, cases = json.loads((options.folder / "index.json").read_text()), []
    for seed in options.seeds:
        for name, about in index.items():
            cases.append(case(options.folder / f"{Path(name).stem}.csv", about, seed))
            print(json.dumps(cases[-1]), flush=True)
    made = [each for each in cases if each["4x"]["loss"]]
    misses = np.abs([np.array([c["4x"]["loss"], c["loss"]]) / c["real"] - 1 for c in made]).mean(0)
    covered = sum(c["4x"]["interval"][0] <= c["real"] <= c["4x"]["interval"][1] for c in made)
    print(f"Forecasts in {len(made)} of {len(cases)} cases; {covered} intervals cover.")
    print(f"Mean miss {misses[0]:.1%}; for no change {misses[1]:.1%}: {np.divide(*misses):.2f}")


if __name__ == "__main__":
    main()
