"""How often `overfitting` is right on labelled curves, and how often it is wrong on level noise.

The folder holds curves.csv.gz (run, epoch, loss, val_loss) and labels.csv (run, overfit).
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import precision_recall_fscore_support

import fitgap

DRAWS = 1000
NOISES = {
    "normal": lambda rng, size: rng.normal(size=size),
    "Student, 3": lambda rng, size: rng.standard_t(3, size),
    "Student, 2": lambda rng, size: rng.standard_t(2, size),
    "log-normal": lambda rng, size: rng.lognormal(size=size),
}


def overfits(history):
    return fitgap.diagnose(history).verdict == "overfitting"


def against_labels(folder):
    labels = pd.read_csv(folder / "labels.csv", index_col="run")["overfit"]
    runs = pd.read_csv(folder / "curves.csv.gz").groupby("run")
    found = pd.Series({run: overfits(curves) for run, curves in runs})[labels.index]
    precision, recall, f1, _ = precision_recall_fscore_support(labels, found, average="binary")
    print(f"{len(labels)} curves: F1 {f1:.3f}, precision {precision:.3f}, recall {recall:.3f}")


def on_level_noise():
    """Training loss falls throughout, which is the harder case."""
    rng, rates = np.random.default_rng(1), {}
    for count in (12, 20, 50, 200, 1000):
        train = np.exp(-3 * np.arange(count) / count)
        for name, noise in NOISES.items():
            for spread in (0.03, 0.1):
                draws = 1 + spread * noise(rng, (DRAWS, count))
                called = [overfits({"loss": train, "val_loss": val}) for val in draws]
                rates.setdefault(count, {})[name, spread] = 100 * np.mean(called)
    print(f"Per cent called overfitting, by points:\n{pd.DataFrame(rates).round(1)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    against_labels(parser.parse_args().folder)
    on_level_noise()
