"""Which rows must stay on one side of every split."""

import operator
from collections.abc import Sequence
from itertools import accumulate

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fitgap.data.columns import Rows


def twin_labels(columns: Sequence[NDArray[np.float64]]) -> Rows:
    """A label per row, shared by rows that are equal in every column."""
    labels = np.zeros(len(columns[0]), np.intp)
    for values in columns:
        codes, distinct = pd.factorize(values, use_na_sentinel=False)
        labels, kinds = pd.factorize(labels * len(distinct) + codes)
        if len(kinds) == len(labels):
            break
    return labels


def copy_labels(columns: Sequence[NDArray[np.float64]]) -> Rows:
    """As `twin_labels`, but rows that cannot help being alike count as separate observations.

    That is so when the columns allow few different rows, or a fifth of the table is one row.
    """
    labels = twin_labels(columns)
    rows = len(labels)
    possible = accumulate((len(pd.unique(values)) for values in columns), operator.mul)
    coarse = all(count <= rows / 5 for count in possible)
    common = np.bincount(labels)[labels] > max(5, rows / 5)
    return np.where(coarse | common, rows + np.arange(rows), labels)


def join_labels(first: Rows, second: Rows) -> Rows:
    """A label per row, shared by rows that either labelling links, directly or through others."""
    rows, left, right = len(first), pd.factorize(first)[0], pd.factorize(second)[0]
    return linked_labels(2 * rows, left, rows + right)[left]


def grouped_labels(copies: Rows, groups: Rows) -> Rows:
    """Both together, unless rows that are alike by chance chain many groups into one."""
    joined = join_labels(copies, groups)
    together, alone = (np.unique(each, return_counts=True)[1].max() for each in (joined, groups))
    return groups if together > max(4 * alone, len(groups) / 10) else joined


def linked_labels(count: int, starts: Rows, ends: Rows) -> Rows:
    """A label for each of `count` things, shared by those that a chain of links connects."""
    from scipy.sparse import coo_array, csgraph  # slow to import, and only groups need it

    links = coo_array((np.ones(len(starts)), (starts, ends)), shape=(count, count))
    labels: Rows = csgraph.connected_components(links, directed=False)[1].astype(np.intp)
    return labels
