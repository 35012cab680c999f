"""Test error and wall time of `fitgap fit` on images, at the default effort.

The folder holds mnist_train.npz, mnist_test.npz, the same for cifar10, and flowers/CLASS/*.jpg.
"""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np

from measure import FITGAP, measure

FIRST = {"mnist": 1000, "cifar10": 2000}
BACKBONE = "vit_small_patch14_dinov2.lvd142m"


def fit(name, data, *options):
    with tempfile.TemporaryDirectory() as scratch:
        run = Path(scratch) / "run"
        seconds = measure(FITGAP, "fit", data, *options, "--out", run).seconds
        result = json.loads((run / "result.json").read_text())
    before, after = (result[model]["test"]["error"] for model in ("baseline", "final"))
    found = {"baseline": before, "error": after, "loss": result["final"]["test"]["loss"]}
    print(json.dumps({"images": name, "seconds": round(seconds), **found}), flush=True)
    return after


def from_scratch(folder, name):
    with tempfile.TemporaryDirectory() as scratch, np.load(folder / f"{name}_train.npz") as every:
        first = Path(scratch) / f"{name}.npz"
        np.savez(first, **{key: every[key][: FIRST[name]] for key in ("images", "labels")})
        fit(name, first, "--test", folder / f"{name}_test.npz")


def on_a_backbone(folder):
    options = folder / "flowers", "--backbone", BACKBONE, "--seed"
    errors = [fit(f"flowers, split {seed}", *options, seed) for seed in range(5)]
    print(json.dumps({"images": "flowers, mean", "error": np.mean(errors)}))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    names = [*FIRST, "flowers"]
    parser.add_argument("--sets", nargs="+", choices=names, default=names)
    options = parser.parse_args()
    for name in options.sets:
        if name in FIRST:
            from_scratch(options.folder, name)
        else:
            on_a_backbone(options.folder)


if __name__ == "__main__":
    main()
