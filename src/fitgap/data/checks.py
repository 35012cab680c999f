"""Findings about the rows and columns: overlap, leaks and thin classes."""

from collections.abc import Iterator, Mapping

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


def copied_rows(test: Table, rows: Rows) -> Iterator[Finding]:
    if len(rows):
        yield Finding(
            "train_test_overlap",
            "fault",
            f"The training data also holds {counted(len(rows), 'test row')}, "
            "so the test scores flatter the model.",
            "Remove these rows from one of the two tables.",
            test.where(rows),
        )


def shared_groups(test: Table, group: str, rows: Rows) -> Iterator[Finding]:
    if len(rows):
        yield Finding(
            "group_overlap",
            "fault",
            f"In {counted(len(rows), 'test row')}, {group!r} has a value that was trained on, "
            "so the test scores flatter the model on new groups.",
            "Split the tables by group, or join them and leave out --test.",
            test.where(rows),
        )


def early_rows(test: Table, time: str, rows: Rows) -> Iterator[Finding]:
    if len(rows):
        yield Finding(
            "time_overlap",
            "fault",
            f"In {counted(len(rows), 'test row')}, {time!r} is no later than the last training "
            "row, so the model has seen their future.",
            "Split the tables at one point in time, or join them and leave out --test.",
            test.where(rows),
        )


def unlabelled_rows(table: Table, target: str, labelled: Rows) -> Iterator[Finding]:
    rows = np.setdiff1d(np.arange(len(table)), labelled)
    if len(rows):
        yield Finding(
            "missing_target",
            "advice",
            f"Left out {counted(len(rows), 'row')} with no {target!r}.",
            "Fill in the target to use them.",
            table.where(rows),
        )


def unseen_classes(test: Table, target: str, rows: Rows) -> Iterator[Finding]:
    if len(rows):
        labels = sorted(set(test.text(test.find(target)).iloc[rows]))
        yield Finding(
            "unseen_class",
            "fault",
            f"The scores leave out {counted(len(rows), 'test row')} whose class is in no "
            f"training row: {listed([repr(label) for label in labels])}.",
            "Check the spelling of these labels, or add training rows for them.",
            test.where(rows),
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
