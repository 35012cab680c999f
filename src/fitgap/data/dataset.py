"""Turn a user's table into training rows, folds and test rows that choose nothing."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np
import pyarrow
from numpy.typing import NDArray

from fitgap.data import checks, splits
from fitgap.data.columns import Rows, describe_column
from fitgap.data.encoding import Inputs, fit_encoder
from fitgap.data.overlap import overlap_findings
from fitgap.data.part import Part
from fitgap.data.roles import NO_GROUP, assign_roles, find_group, grouped_finding, time_column
from fitgap.data.target import Target, Task, describe_target, labelled_rows
from fitgap.errors import InputError
from fitgap.findings import Finding
from fitgap.seeding import stream
from fitgap.sheets.files import Source, read_table
from fitgap.sheets.table import Table

FEWEST_ROWS = 20

Read = TypeVar("Read")


@dataclass(frozen=True)
class Request:
    """What the user said about the table."""

    target: str | None = None
    task: Task | None = None
    group: str | None = None
    time: str | None = None
    drop: tuple[str, ...] = ()


@dataclass(frozen=True)
class Examples(Generic[Read]):
    """`labels` are positions among the classes, or numbers in the target's own units."""

    inputs: Read
    labels: NDArray[np.float64]
    places: Sequence[Any] | Rows = ()  # the number of each row in its file, or an image's name


@dataclass(frozen=True)
class Dataset(Generic[Read]):
    """Test rows with the same label in `test_units` are not independent of each other."""

    name: str
    target: Target
    encoder: Any  # what made the inputs: an Encoder or an ImageEncoder
    train: Examples[Read]
    folds: splits.Folds
    test: Examples[Read]
    test_units: Rows
    split: str
    findings: tuple[Finding, ...]


def prepare(data: Source, test_data: Source | None, request: Request, seed: int) -> Dataset[Inputs]:
    try:
        return _prepare(data, test_data, request, seed)
    finally:
        pyarrow.default_memory_pool().release_unused()  # it would hoard the text's gigabytes


def _prepare(
    data: Source, test_data: Source | None, request: Request, seed: int
) -> Dataset[Inputs]:
    named = [name for name in (request.target, request.time, *request.drop) if name]
    table = read_table(data, named)
    name, group, time_name, dropped = _resolve(table, request)
    whole = Part(table, labelled_rows(table, name))
    check_enough_rows(whole, name)
    findings = list(checks.unlabelled_rows(table, name, whole.rows))

    # Drawing the split takes a first look at every row; training rows then decide all else again.
    special = [name, time_name] if time_name else [name]
    if request.group is None and (group := find_group(table, whole.rows, special)):
        findings.append(grouped_finding(group))
    target = describe_target(table, name, whole.rows, request.task)
    roles = assign_roles(table, whole.rows, special + dropped, group)
    time = time_column(table, time_name, whole.rows) if time_name else None
    identity = [*roles.features, *([time] if time else [])]
    if not identity:
        raise _no_features(table)
    units = whole.units(identity, group)
    if test_data is None:
        if time:
            held = splits.latest_test_rows(units, whole.times(time))
        else:
            held = splits.random_test_rows(units, whole.strata(target), stream(seed, "test rows"))
        train, test, units = whole.take(~held), whole.take(held), units[~held]
        target = describe_target(table, name, train.rows, request.task)
        roles = assign_roles(table, train.rows, special + dropped, group)
    else:
        other = read_table(test_data, table.columns, "the test data frame")
        train, test = whole, Part(other, target.labelled_rows(other))
        findings += checks.unlabelled_rows(other, name, test.rows)
        findings += overlap_findings(train, test, target, roles, time)

    test, unseen = test.of_known_classes(target)
    findings += unseen
    encoder = fit_encoder(table, train.rows, roles.features, time)
    if not encoder.features:
        raise _no_features(table)

    labels = train.labels(target)
    by_name = {column.name: column.values(table)[train.rows] for column in roles.features}
    findings += checks.leaking_columns(by_name, target, labels, units, stream(seed, "leaks"))
    findings += [*checks.rare_classes(target, labels), *roles.findings]
    test_units = test.units(identity, group)
    findings += checks.dominant_group(group, units)
    findings += checks.few_test_groups(group, len(np.unique(test_units)))
    if time:
        folds = splits.time_folds(units, train.times(time))
        test_units = splits.time_blocks(test_units, test.times(time))
    else:
        folds = splits.random_folds(units, train.strata(target), stream(seed, "folds"))
    return Dataset(
        table.name,
        target,
        encoder,
        Examples(encoder.encode(table, train.rows), labels, train.places),
        folds,
        Examples(encoder.encode(test.table, test.rows), test.labels(target), test.places),
        test_units,
        _describe_split(None if test_data is None else test.table.name, group, time_name),
        tuple(sorted(findings, key=lambda finding: finding.severity != "fault")),
    )


def prepare_whole(frame: Source, task: Task, seed: int) -> Dataset[Inputs]:
    """With no test rows, for a caller that scores the model itself. The target comes last."""
    table = read_table(frame)
    name, whole = table.columns[-1], Part(table, np.arange(len(table)))
    group, target = (
        find_group(table, whole.rows, [name]),
        describe_target(table, name, whole.rows, task),
    )
    roles = assign_roles(table, whole.rows, [name], group)
    # The caller chose these columns, and would not be told of one that was left out.
    left_out = (describe_column(table, each, whole.rows) for each in roles.ids)
    features = [*roles.features, *(column for column in left_out if column.kind == "number")]
    if not (encoder := fit_encoder(table, whole.rows, features, None)).features:
        raise _no_features(table)
    units = whole.units(features, group)
    folds = splits.random_folds(units, whole.strata(target), stream(seed, "folds"))
    train = Examples(encoder.encode(table, whole.rows), whole.labels(target))
    none = Examples(train.inputs.take(slice(0)), train.labels[:0])
    return Dataset(table.name, target, encoder, train, folds, none, units[:0], "none", ())


def check_enough_rows(labelled: Part, target: str) -> None:
    if len(labelled.rows) < FEWEST_ROWS:
        raise InputError(
            f"{labelled.table.name} has {len(labelled.rows)} rows with a value for {target!r}; "
            f"at least {FEWEST_ROWS} are needed to train and test."
        )


def _resolve(table: Table, request: Request) -> tuple[str, str | None, str | None, list[str]]:
    """The target, group, time and dropped columns, as the table spells them."""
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
    return target, group, time, dropped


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
