"""Settle what each column is for: target, group, time, feature or nothing."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fitgap.data.columns import Column, Rows, as_category, describe_column
from fitgap.data.identifiers import identifier_role, names_subjects
from fitgap.data.levels import level_hashes
from fitgap.errors import InputError
from fitgap.findings import Finding
from fitgap.sheets.table import Table
from fitgap.sheets.text import means_missing, name_key

NO_GROUP = "none"


@dataclass(frozen=True)
class Roles:
    """`features` are sorted by name, so the order of a file's columns changes nothing."""

    features: tuple[Column, ...]
    group: str | None
    findings: tuple[Finding, ...]


def assign_roles(
    table: Table, rows: Rows, taken: Sequence[str], group: str | None, find_group: bool
) -> Roles:
    """Sort the columns that are not `taken` by what `rows` show of them."""
    names = sorted(set(table.columns) - {*taken, group}, key=lambda name: (name_key(name), name))
    roles = {name: identifier_role(table, name, rows) for name in names}
    findings = []
    subjects = [name for name in names if roles[name] == "subject"]
    if find_group and subjects:
        sizes = {name: table.text(name).iloc[rows].nunique() for name in subjects}
        group = min(subjects, key=lambda name: (not names_subjects(name), sizes[name]))
        findings.append(_grouped(group, sizes[group]))
        del roles[group]

    features = []
    for name, role in roles.items():
        if role == "row" or (role == "subject" and group and _nested(table, name, group, rows)):
            findings.append(_left_out(name))
            continue
        features.append((as_category if role == "subject" else describe_column)(table, name, rows))
        if role != "feature":
            findings.append(_possible_group(name))
    return Roles(tuple(features), group, tuple(findings))


def group_labels(table: Table, group: str) -> NDArray[np.float64]:
    """A number per row that is equal within a group, in any table. NaN belongs to no group."""
    text = table.text(table.find(group))
    return np.where(means_missing(text), np.nan, level_hashes(text))


def time_column(table: Table, name: str, rows: Rows) -> Column:
    column = describe_column(table, name, rows)
    if column.kind == "category":
        raise table.bad_cell(
            name,
            rows[0],
            "is no date or number, so --time cannot order it. Write it as 2024-01-31.",
        )
    return column


def times_of(table: Table, column: Column, rows: Rows) -> NDArray[np.float64]:
    times = column.values(table)[rows]
    if len(missing := rows[np.isnan(times)]):
        raise InputError(
            f"--time needs a time in every row, but {column.name!r} has none in "
            f"{table.where(missing)}. Fill it in, or remove the row."
        )
    return times


def _nested(table: Table, name: str, group: str, rows: Rows) -> bool:
    """An ID that never recurs across groups, as a visit's, says nothing about a new group."""
    pairs = pd.DataFrame({0: table.text(name), 1: table.text(group)}).iloc[rows].drop_duplicates()
    return pairs[0].is_unique


def _grouped(name: str, groups: int) -> Finding:
    return Finding(
        "group_column",
        "advice",
        f"Column {name!r} is a repeating ID, so each of its {groups:,} groups stays on one side "
        "of every split and it is not a feature.",
        "If you will only predict for groups already seen, pass --group none.",
        f"column {name!r}",
    )


def _left_out(name: str) -> Finding:
    return Finding(
        "id_column",
        "advice",
        f"Left out column {name!r}: like an ID, it names rows instead of describing them.",
        "If it hides something useful, put that in a column of its own.",
        f"column {name!r}",
    )


def _possible_group(name: str) -> Finding:
    return Finding(
        "possible_group",
        "advice",
        f"Column {name!r} is used as a feature, but it might mark groups of related rows.",
        "If you will predict for new values of it, pass it as --group.",
        f"column {name!r}",
    )
