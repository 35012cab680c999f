"""Some of the rows of a table, and the ways to read them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fitgap.data.checks import unseen_classes
from fitgap.data.columns import Column, Rows
from fitgap.data.levels import level_hashes
from fitgap.data.target import Target
from fitgap.data.units import copy_labels, grouped_labels
from fitgap.errors import InputError
from fitgap.findings import Finding
from fitgap.sheets.table import Table
from fitgap.sheets.text import means_missing


@dataclass(frozen=True)
class Part:
    table: Table
    rows: Rows

    @property
    def places(self) -> Rows:
        """Each row's number, as its owner sees it."""
        return np.asarray(self.table.cells.index[self.rows])

    def take(self, chosen: NDArray[np.bool_]) -> "Part":
        return Part(self.table, self.rows[chosen])

    def values(self, columns: Sequence[Column]) -> list[NDArray[np.float64]]:
        return [column.values(self.table)[self.rows] for column in columns]

    def labels(self, target: Target) -> NDArray[np.float64]:
        return target.values(self.table)[self.rows]

    def ids(self, name: str) -> NDArray[np.float64]:
        """A number per row that is equal for equal IDs, in any table. NaN where there is none."""
        if not self.table.has(name):
            return np.full(len(self.rows), np.nan)
        text = self.table.text(self.table.find(name)).iloc[self.rows]
        return np.where(means_missing(text), np.nan, level_hashes(text))

    def times(self, time: Column) -> NDArray[np.float64]:
        (times,) = self.values([time])
        if len(missing := self.rows[np.isnan(times)]):
            raise InputError(
                f"--time needs a time in every row, but {time.name!r} has none in "
                f"{self.table.where(missing)}. Fill it in, or remove the row."
            )
        return times

    def units(self, columns: Sequence[Column], group: str | None) -> Rows:
        copies = copy_labels(self.values(columns))
        return copies if group is None else grouped_labels(copies, self.group_labels(group))

    def group_labels(self, group: str) -> Rows:
        """A row without a group is one of its own."""
        codes = pd.factorize(self.ids(group))[0]
        return np.where(codes < 0, len(codes) + np.arange(len(codes)), codes)

    def of_known_classes(self, target: Target) -> tuple["Part", list[Finding]]:
        """The test rows that can be scored, and a finding for the others."""
        known = ~np.isnan(self.labels(target))
        if known.sum() < 2:
            raise InputError(
                f"Fewer than two test rows have a value of {target.name!r} that training knows. "
                "Check the test rows' labels."
            )
        if known.all():
            return self, []
        unseen = self.rows[~known]
        spelt = self.table.text(self.table.find(target.name)).iloc[unseen].tolist()
        return self.take(known), list(unseen_classes(spelt, self.table.where(unseen)))

    def strata(self, target: Target) -> Rows:
        labels = self.labels(target)
        if target.classes:
            return labels.astype(np.intp)
        bins = min(10, len(labels) // 10)
        return np.searchsorted(np.quantile(labels, np.arange(1, bins) / bins), labels)
