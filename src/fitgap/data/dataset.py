"""Turn a user's table into training rows, folds and test rows that choose nothing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fitgap.data import checks, splits
from fitgap.data.columns import Column, Rows
from fitgap.data.encoding import Encoder, Inputs, fit_encoder
from fitgap.data.roles import NO_GROUP, assign_roles, group_labels, time_column, times_of
from fitgap.data.target import Target, Task, describe_target, labelled_rows
from fitgap.data.units import copy_labels, join_labels
from fitgap.errors import InputError
from fitgap.findings import Finding
from fitgap.seeding import stream
from fitgap.sheets.files import Source, read_table
from fitgap.sheets.table import Table

_FEWEST_ROWS = 20


@dataclass(frozen=True)
class Request:
    """What the user said about the table."""

    target: str | None = None
    task: Task | None = None
    group: str | None = None
    time: str | None = None
    drop: tuple[str, ...] = ()


@dataclass(frozen=True)
class Examples:
    """`labels` are positions among the classes, or numbers in the target's own units."""

    inputs: Inputs
    labels: NDArray[np.float64]


@dataclass(frozen=True)
class Dataset:
    """Test rows with the same label in `test_units` are not independent of each other."""

    name: str
    target: Target
    encoder: Encoder
    train: Examples
    folds: splits.Folds
    test: Examples
    test_units: Rows
    split: str
    findings: tuple[Finding, ...]


@dataclass(frozen=True)
class _Part:
    table: Table
    rows: Rows

    def take(self, chosen: NDArray[np.bool_]) -> "_Part":
        return _Part(self.table, self.rows[chosen])

    def values(self, columns: Sequence[Column]) -> list[NDArray[np.float64]]:
        return [column.values(self.table)[self.rows] for column in columns]

    def labels(self, target: Target) -> NDArray[np.float64]:
        return target.values(self.table)[self.rows]

    def groups(self, group: str) -> NDArray[np.float64]:
        return group_labels(self.table, group)[self.rows]

    def times(self, time: Column) -> NDArray[np.float64]:
        return times_of(self.table, time, self.rows)

    def units(self, columns: Sequence[Column], group: str | None) -> Rows:
        copies = copy_labels(self.values(columns))
        if group is None:
            return copies
        codes = pd.factorize(self.groups(group))[0]
        return join_labels(copies, np.where(codes < 0, len(codes) + np.arange(len(codes)), codes))


def prepare(data: Source, test_data: Source | None, request: Request, seed: int) -> Dataset:
    named = [name for name in (request.target, request.time, *request.drop) if name]
    table = read_table(data, named)
    name, group, time_name, taken = _resolve(table, request)
    whole = _Part(table, labelled_rows(table, name))
    if len(whole.rows) < _FEWEST_ROWS:
        raise InputError(
            f"{table.name} has {len(whole.rows)} rows with a value for {name!r}; "
            f"at least {_FEWEST_ROWS} are needed to train and test."
        )
    findings = list(checks.unlabelled_rows(table, name, whole.rows))

    # Drawing the split needs a first look at every row; all else is decided again on training rows.
    target = describe_target(table, name, whole.rows, request.task)
    roles = assign_roles(table, whole.rows, taken, group, find_group=request.group is None)
    group, time = roles.group, time_column(table, time_name, whole.rows) if time_name else None
    identity = [*roles.features, *([time] if time else [])]
    if not identity:
        raise _no_features(table)
    units = whole.units(identity, group)
    if test_data is None:
        if time:
            held = splits.latest_test_rows(units, whole.times(time))
        else:
            held = splits.random_test_rows(units, _strata(whole, target), stream(seed, "test rows"))
        train, test, units = whole.take(~held), whole.take(held), units[~held]
        findings += [finding for finding in roles.findings if finding.code == "group_column"]
        target = describe_target(table, name, train.rows, request.task)
        roles = assign_roles(table, train.rows, taken, group, find_group=False)
    else:
        other = read_table(test_data, table.columns, "the test data frame")
        numeric = not target.classes or type(target.classes[0]) in (int, float)
        train, test = whole, _Part(other, labelled_rows(other, other.find(name), numeric))
        findings += checks.unlabelled_rows(other, name, test.rows)
        findings += _overlap(train, test, identity, group, time)

    known = ~np.isnan(test.labels(target))
    findings += checks.unseen_classes(test.table, name, test.rows[~known])
    test = test.take(known)
    if len(test.rows) < 2:
        raise InputError(
            f"Fewer than two test rows have a value of {name!r} that training knows. "
            "Check the test rows' labels."
        )
    encoder = fit_encoder(table, train.rows, roles.features, time)
    if not encoder.features:
        raise _no_features(table)

    labels = train.labels(target)
    by_name = {column.name: column.values(table)[train.rows] for column in roles.features}
    findings += checks.leaking_columns(by_name, target, labels, units, stream(seed, "leaks"))
    findings += [*checks.rare_classes(target, labels), *roles.findings]
    test_units = test.units(identity, group)
    if time:
        folds = splits.time_folds(units, train.times(time))
        test_units = splits.time_blocks(test_units, test.times(time))
    else:
        folds = splits.random_folds(units, _strata(train, target), stream(seed, "folds"))
    return Dataset(
        table.name,
        target,
        encoder,
        Examples(encoder.encode(table, train.rows), labels),
        folds,
        Examples(encoder.encode(test.table, test.rows), test.labels(target)),
        test_units,
        _describe_split(None if test_data is None else test.table.name, group, time_name),
        tuple(sorted(findings, key=lambda finding: finding.severity != "fault")),
    )


def _resolve(table: Table, request: Request) -> tuple[str, str | None, str | None, list[str]]:
    """The target, group and time as the table spells them, and all that cannot be features."""
    dropped = [table.find(name) for name in request.drop]
    wants_group = request.group is not None and request.group.lower() != NO_GROUP
    group = table.find(request.group) if wants_group else None
    time = None if request.time is None else table.find(request.time)
    target = table.columns[-1] if request.target is None else table.find(request.target)
    if target in (group, time, *dropped):
        raise InputError(
            f"Column {target!r} is the target, so it cannot also be --group, --time or --drop. "
            "Name another column with --target."
        )
    return target, group, time, [target, *dropped, *([time] if time else [])]


def _strata(part: _Part, target: Target) -> Rows:
    labels = part.labels(target)
    if target.classes:
        return labels.astype(np.intp)
    bins = min(10, len(labels) // 10)
    return np.searchsorted(np.quantile(labels, np.arange(1, bins) / bins), labels)


def _overlap(
    train: _Part, test: _Part, identity: Sequence[Column], group: str | None, time: Column | None
) -> Iterator[Finding]:
    joined = zip(train.values(identity), test.values(identity), strict=True)
    trained, tested = np.split(copy_labels([np.hstack(both) for both in joined]), [len(train.rows)])
    yield from checks.copied_rows(test.table, test.rows[np.isin(tested, trained)])
    if group:
        seen = np.isin(test.groups(group), train.groups(group))
        yield from checks.shared_groups(test.table, group, test.rows[seen])
    if time:
        early = test.times(time) <= train.times(time).max()
        yield from checks.early_rows(test.table, time.name, test.rows[early])


def _no_features(table: Table) -> InputError:
    return InputError(
        f"{table.name} has no column to predict from: all but the target are dropped, IDs, "
        "constant or empty. Check --drop, and that the file's cells are split into columns."
    )


def _describe_split(test_name: str | None, group: str | None, time: str | None) -> str:
    if test_name:
        return f"from {test_name}"
    how = f"the latest by {time!r}" if time else "a stratified sample"
    return f"{how}, in whole {group!r} groups" if group else how
