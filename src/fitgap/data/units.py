"""Which rows must stay on one side of every split."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fitgap.data.columns import Rows


def copy_labels(columns: Sequence[NDArray[np.float64]]) -> Rows:
    """A label per row, shared by rows that are copies of each other.

    With a few coarse columns many rows are alike by chance. Those are separate observations, so
    only rows that would seldom meet their twin if the columns were independent count as copies.
    """
    rows = len(columns[0])
    labels, log_chance = np.zeros(rows, np.intp), np.zeros(rows)
    for values in columns:
        codes, distinct = pd.factorize(values, use_na_sentinel=False)
        labels = pd.factorize(labels * len(distinct) + codes)[0]
        log_chance += np.log(np.bincount(codes) / rows)[codes]
    twins = np.bincount(labels)[labels]
    by_chance = (rows * np.exp(log_chance) > 0.1) | (twins > max(5, rows / 20))
    return np.where(by_chance, rows + np.arange(rows), labels)


def join_labels(first: Rows, second: Rows) -> Rows:
    """A label per row, shared by rows that either labelling links, directly or through others."""
    from scipy.sparse import coo_array, csgraph  # slow to import, and only groups need it

    rows, left, right = len(first), pd.factorize(first)[0], pd.factorize(second)[0]
    links = coo_array((np.ones(rows), (left, rows + right)), shape=(2 * rows, 2 * rows))
    labels: Rows = csgraph.connected_components(links, directed=False)[1].astype(np.intp)[left]
    return labels
