"""Findings about a test table that the user split off: what it shares with the training rows."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fitgap.data.columns import Column
from fitgap.data.part import Part
from fitgap.data.roles import Roles
from fitgap.data.target import Target
from fitgap.data.units import twin_labels
from fitgap.findings import Finding
from fitgap.wording import counted

_REJOIN = "or join them and leave out --test"


def overlap_findings(
    train: Part, test: Part, target: Target, roles: Roles, time: Column | None
) -> Iterator[Finding]:
    def fault(code: str, found: NDArray[np.bool_], problem: str, fix: str) -> Iterator[Finding]:
        if len(rows := test.rows[found]):
            message = f"The scores are flattered: in {counted(len(rows), 'test row')}, {problem}."
            yield Finding(code, "fault", message, fix, test.table.where(rows))

    columns = [*roles.features, *([time] if time else [])]
    yield from fault(
        "train_test_overlap",
        _copies(train, test, target, columns, roles.ids),
        "every value is that of a training row",
        "Remove these rows from one of the two tables.",
    )
    if roles.group:
        yield from fault(
            "group_overlap",
            np.isin(test.ids(roles.group), train.ids(roles.group)),
            f"{roles.group!r} names a group that was trained on",
            f"Split the tables by group, {_REJOIN}.",
        )
    if time:
        yield from fault(
            "time_overlap",
            test.times(time) <= train.times(time).max(),
            f"{time.name!r} is no later than the last training row",
            f"Split the tables at one point in time, {_REJOIN}.",
        )


def _copies(
    train: Part, test: Part, target: Target, columns: Sequence[Column], ids: Sequence[str]
) -> NDArray[np.bool_]:
    sides = ([*part.values(columns), part.labels(target)] for part in (train, test))
    joined, count = [np.hstack(both) for both in zip(*sides, strict=True)], len(train.rows)
    twins = twin_labels(joined)
    # Where different subjects are alike even among the training rows, only an ID shows a copy.
    ids = [name for name in ids if test.table.has(name)]
    if ids and len(np.unique(twins[:count])) < count:
        joined += [np.hstack([train.ids(name), test.ids(name)]) for name in ids]
        twins = twin_labels(joined)
    copied = np.isin(twins[count:], twins[:count])
    by_chance = -np.expm1(-count * _probabilities(joined)[count:])
    # Coarse columns make rows alike by chance: then only an excess of matches is evidence.
    if copied.sum() > by_chance.sum() + 3 * np.sqrt(by_chance.sum()):
        return copied
    return copied & (by_chance < 1e-3)


def _probabilities(columns: Sequence[NDArray[np.float64]]) -> NDArray[np.float64]:
    """Of each row, if the columns were independent."""
    probabilities = np.ones(len(columns[0]))
    for values in columns:
        codes = pd.factorize(values, use_na_sentinel=False)[0]
        probabilities *= np.bincount(codes)[codes] / len(codes)
    return probabilities
