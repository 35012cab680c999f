"""Findings about the rows and columns: leaks, gaps and thin classes."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fitgap.data.columns import Rows
from fitgap.data.target import Target
from fitgap.findings import Finding
from fitgap.sheets.table import Table
from fitgap.wording import counted, listed

_LEAK = 0.02
_RANK_LEAK = 0.06  # about a rank correlation of 0.998
_FEW_ROWS = 5


def unlabelled_rows(table: Table, target: str, labelled: Rows) -> Iterator[Finding]:
    rows = np.delete(np.arange(len(table)), labelled)
    if len(rows):
        yield Finding(
            "missing_target",
            "advice",
            f"Left out {counted(len(rows), 'row')} with no {target!r}.",
            "Fill in the target to use them.",
            table.where(rows),
        )


def unseen_classes(labels: Sequence[object], where: str) -> Iterator[Finding]:
    """`labels` has an entry for each test row that was left out."""
    if labels:
        yield Finding(
            "unseen_class",
            "fault",
            f"The scores leave out {counted(len(labels), 'test row')} whose class is in no "
            f"training row: {listed(sorted(set(map(repr, labels))))}.",
            "Check the spelling of these labels, or add training rows for them.",
            where,
        )


def rare_classes(target: Target, labels: NDArray[np.float64]) -> Iterator[Finding]:
    counts = np.bincount(labels.astype(np.intp)) if target.classes else np.zeros(0, np.intp)
    rare = [
        f"{label!r} ({counted(count, 'row')})"
        for label, count in zip(target.classes, counts.tolist(), strict=True)
        if count < _FEW_ROWS
    ]
    if rare:
        yield Finding(
            "rare_class",
            "advice",
            f"Too few training rows to learn or score these classes well: {listed(rare)}.",
            "Collect more of them, or merge them with another class.",
        )


def few_test_groups(group: str | None, count: int) -> Iterator[Finding]:
    if group and count < _FEW_ROWS:
        reach = "hold for it alone, not for new groups" if count == 1 else "are very wide"
        yield Finding(
            "few_test_groups",
            "advice",
            f"The test rows form only {counted(count, 'group')}, so the intervals {reach}.",
            f"Collect rows for more values of {group!r}.",
        )


def dominant_group(group: str | None, units: Rows) -> Iterator[Finding]:
    if group and (share := np.unique(units, return_counts=True)[1].max() / len(units)) > 0.5:
        yield Finding(
            "dominant_group",
            "fault",
            f"One group of {group!r} holds {share:.0%} of the training rows and is never held out, "
            "so every choice is made on the other rows alone.",
            "If its value means that there is no group, empty those cells. Or give --group none.",
        )


def leaking_columns(
    columns: Mapping[str, NDArray[np.float64]],
    target: Target,
    labels: NDArray[np.float64],
    units: Rows,
    rng: np.random.Generator,
) -> Iterator[Finding]:
    """Sort by a column: if neighbours from different units all but always agree, it leaks."""
    ranks = labels if target.classes else pd.Series(labels).rank().to_numpy()
    shuffled = rng.permutation(len(labels))[:20_000]

    def disagreement(order: Rows) -> float:
        steps = np.diff(ranks[order])[np.diff(units[order]) != 0]
        if target.classes:  # even a perfect column changes class once per class
            return (np.count_nonzero(steps) - len(target.classes) + 1) / max(len(steps), 1)
        return float(np.abs(steps).sum()) / max(len(steps), 1)

    allowed = _LEAK if target.classes else _RANK_LEAK
    by_chance = disagreement(shuffled)
    for name, values in columns.items():
        order = shuffled[np.argsort(values[shuffled], kind="stable")]
        if by_chance > 0 and disagreement(order) < allowed * by_chance:
            yield Finding(
                "target_leak",
                "fault",
                f"Column {name!r} alone predicts {target.name!r} almost perfectly.",
                "If it is not known when predictions are made, leave it out with --drop.",
                f"column {name!r}",
            )
