"""`ridge_path` against scikit-learn's `RidgeCV`, at 100 penalties. The best of five timings."""

import timeit

import numpy as np
from sklearn.linear_model import RidgeCV

from fitgap import linear

PENALTIES = np.logspace(-3, 3, 100)
SHAPES = [
    (20_000, 20, 0),
    (20_000, 100, 0),
    (5000, 500, 0),
    (20_000, 100, 7),
    (500, 5000, 0),
    (1000, 3000, 0),
    (200, 20_000, 0),
    (500, 5000, 7),
]


def compare(rows, columns, decades):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, columns))
    y = x[:, :10].sum(axis=1) + 3 * rng.normal(size=rows)
    x *= np.logspace(decades / 2, -decades / 2, columns)
    sides = lambda: linear.ridge_path(x, y, PENALTIES), lambda: RidgeCV(PENALTIES).fit(x, y)
    ours, theirs = (min(timeit.repeat(side, number=1, repeat=5)) for side in sides)
    apart = np.abs(sides[0]().predict(x) - sides[1]().predict(x)).max()
    print(
        f"| {rows:,} by {columns:,} | {decades} | {ours * 1e3:.0f} ms | {theirs * 1e3:.0f} ms "
        f"| {theirs / ours:.1f}x | {apart:.0e} |"
    )


if __name__ == "__main__":
    print("| Shape | Decades of scale | fitgap | RidgeCV | Speed-up | Predictions differ by |")
    print("| --- " * 6 + "|")
    for shape in SHAPES:
        compare(*shape)
