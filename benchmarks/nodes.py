"""Two one-core Ray nodes against one, on loopback. Workers are started before the clock is."""

import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification

import fitgap
from fitgap.jobs.cluster import connected

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from clusters import cluster_of


def train(seed, size):
    """About two seconds of arithmetic."""
    matrix = np.random.default_rng(seed).random((300, 300))
    return sum(float(np.linalg.eigvalsh(matrix @ matrix.T + size).sum()) for _ in range(400))


def main():
    x, y = make_classification(6000, 20, n_informative=10, random_state=0)
    table, seconds = pd.DataFrame(x).assign(y=y), {}
    for nodes in 1, 2:
        with cluster_of(nodes) as address, connected(address):
            fitgap.fit(table[:300], effort="quick", ray=address)
            for name, study in {
                "`attribute`, 16 trainings": lambda: fitgap.attribute(
                    train, {"size": (0, 1)}, 8, ray=address
                ),
                "`fit`, 6,000 rows": lambda: fitgap.fit(table, ray=address, lanes=2),
            }.items():
                start = time.perf_counter()
                study()
                seconds.setdefault(name, []).append(time.perf_counter() - start)
    print("| Study | One node | Two nodes | Speed-up |\n" + "| --- " * 4 + "|")
    for name, (one, two) in seconds.items():
        print(f"| {name} | {one:.1f} s | {two:.1f} s | {one / two:.2f}x |")


if __name__ == "__main__":
    main()
