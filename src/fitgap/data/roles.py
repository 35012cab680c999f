"""Settle what each column is for: target, group, time, feature or nothing."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from fitgap.data.columns import Column, Rows, as_category, describe_column
from fitgap.data.identifiers import identifier_role, may_name_subject, subject_rank
from fitgap.findings import Finding
from fitgap.sheets.table import Table
from fitgap.sheets.text import name_key

NO_GROUP = "none"


@dataclass(frozen=True)
class Roles:
    """`features` are sorted by name, so the order of a file's columns changes nothing."""

    features: tuple[Column, ...]
    ids: tuple[str, ...]
    group: str | None
    findings: tuple[Finding, ...]


def find_group(table: Table, rows: Rows, taken: Sequence[str]) -> str | None:
    """The repeating ID to keep together. A dropped one counts: its rows are still related."""
    named = (describe_column(table, n, rows) for n in _sorted(table, taken) if may_name_subject(n))
    subjects = [each.name for each in named if identifier_role(table, each, rows) == "subject"]
    return min(subjects, key=lambda n: (subject_rank(n), table.text(n).nunique()), default=None)


def assign_roles(table: Table, rows: Rows, taken: Sequence[str], group: str | None) -> Roles:
    """Sort the columns that are not `taken` by what `rows` show of them."""
    features, ids, findings = [], [], []
    for name in _sorted(table, [*taken, *([group] if group else [])]):
        column = describe_column(table, name, rows)
        role = identifier_role(table, column, rows)
        if role == "row" or (role == "subject" and group and _nested(table, name, group, rows)):
            ids.append(name)
            findings.append(_left_out(name))
            continue
        features.append(as_category(table, name, rows) if role == "subject" else column)
        if role != "feature":
            findings.append(_possible_group(name))
    return Roles(tuple(features), tuple(ids), group, tuple(findings))


def time_column(table: Table, name: str, rows: Rows) -> Column:
    column = describe_column(table, name, rows)
    if column.kind == "category":
        raise table.bad_cell(
            name,
            rows[0],
            "is no date or number, so --time cannot order it. Write it as 2024-01-31.",
        )
    return column


def _sorted(table: Table, taken: Sequence[str]) -> list[str]:
    return sorted(set(table.columns) - set(taken), key=lambda name: (name_key(name), name))


def _nested(table: Table, name: str, group: str, rows: Rows) -> bool:
    """An ID that never recurs across groups, as a visit's, says nothing about a new group."""
    pairs = pd.DataFrame({0: table.text(name), 1: table.text(group)}).iloc[rows].drop_duplicates()
    return pairs[0].is_unique


def grouped_finding(name: str) -> Finding:
    return Finding(
        "group_column",
        "advice",
        f"Column {name!r} is a repeating ID, so each of its groups stays on one side "
        "of every split and it is not a feature (--group none overrides).",
        "Override this only if you will predict for groups already seen.",
        f"column {name!r}",
    )


def _left_out(name: str) -> Finding:
    return Finding(
        "id_column",
        "advice",
        f"Left out column {name!r}: like an ID or free text, it differs on nearly every row.",
        "If it hides something useful, put that in a column of its own.",
        f"column {name!r}",
    )


def _possible_group(name: str) -> Finding:
    return Finding(
        "possible_group",
        "advice",
        f"Column {name!r} is a feature, but it might mark groups of related rows.",
        "If you will predict for new values of it, pass it as --group.",
        f"column {name!r}",
    )
