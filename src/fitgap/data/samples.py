"""Arrays that a user's model reads just as they are."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fitgap import limits
from fitgap.data import checks, splits
from fitgap.data.columns import Rows
from fitgap.data.dataset import Dataset, Examples, check_enough_rows
from fitgap.data.part import Part
from fitgap.data.target import Task, describe_target, labelled_rows
from fitgap.data.units import copy_labels, grouped_labels
from fitgap.errors import InputError
from fitgap.findings import Finding
from fitgap.seeding import stream
from fitgap.sheets.files import read_table
from fitgap.wording import counted

GROUP = "group"

_SMALLEST_IMAGE = 8


@dataclass(frozen=True)
class Samples:
    """float32, or int64 for tokens, with a row per example."""

    values: NDArray[Any]

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: Rows | slice) -> "Samples":
        return Samples(self.values[rows])

    def joined(self, other: "Samples") -> "Samples":
        return Samples(np.concatenate([self.values, other.values]))

    @property
    def are_images(self) -> bool:
        """Floats of shape (rows, 1 or 3, height, width)."""
        shape = self.values.shape
        planes = len(shape) == 4 and shape[1] in (1, 3) and min(shape[2:]) >= _SMALLEST_IMAGE
        return planes and self.values.dtype.kind == "f"


@dataclass(frozen=True)
class SampleEncoder:
    shape: tuple[int, ...]  # of one row
    whole_numbers: bool

    @property
    def kinds(self) -> dict[str, str]:
        return {}

    def encode(self, values: NDArray[Any], name: str) -> Samples:
        if values.dtype.kind not in ("biu" if self.whole_numbers else "biuf"):
            kind = "whole numbers" if self.whole_numbers else "numbers"
            raise InputError(f"The inputs of {name} must be {kind}, not {values.dtype}.")
        if values.shape[1:] != self.shape or not values.size:
            wanted = ", ".join(["rows", *map(str, self.shape)])
            raise InputError(f"The inputs of {name} have shape {values.shape}, not ({wanted}).")
        values = np.require(values, np.int64 if self.whole_numbers else np.float32, ["C", "W"])
        if len(bad := np.flatnonzero(~np.isfinite(values.reshape(len(values), -1)).all(axis=1))):
            raise InputError(
                f"Row {bad[0]} of {name} has a missing or infinite value, and arrays reach the "
                "model as they are. Fill it in, or give a data frame."
            )
        return Samples(values)


@dataclass(frozen=True)
class Labelled:
    """`about` has the target as its last column, and may have a GROUP before it."""

    name: str
    inputs: NDArray[Any]
    about: pd.DataFrame


def prepare_samples(
    given: Labelled, apart: Labelled | None, task: Task | None, whole_numbers: bool, seed: int
) -> Dataset[Samples]:
    limits.check_count("rows", len(given.inputs), given.name, "Take a sample.")
    limits.check_memory(12 * given.inputs.size, f"Splitting {given.name}")
    encoder = SampleEncoder(given.inputs.shape[1:], whole_numbers)
    samples = other = encoder.encode(given.inputs, given.name)
    table = read_table(given.about, name=given.name)
    name = table.columns[-1]
    train = Part(table, labelled_rows(table, name))
    check_enough_rows(train, name)
    findings = list(checks.unlabelled_rows(table, name, train.rows))
    target = describe_target(table, name, train.rows, task)
    if apart is None:
        rng = stream(seed, "test rows")
        held = splits.random_test_rows(_units(train, samples), train.strata(target), rng)
        train, test = train.take(~held), train.take(held)
        target = describe_target(table, name, train.rows, task)
    else:
        other = encoder.encode(apart.inputs, apart.name)
        tests = read_table(apart.about.set_axis([name], axis=1), name=apart.name)
        test = Part(tests, target.labelled_rows(tests))
        findings += _overlap(train, samples, test, other)
    test, unseen = test.of_known_classes(target)

    labels = train.labels(target)
    folds = splits.random_folds(_units(train, samples), train.strata(target), stream(seed, "folds"))
    split = "a stratified sample" + ", in whole groups" * table.has(GROUP)
    return Dataset(
        given.name,
        target,
        encoder,
        Examples(samples.take(train.rows), labels, train.places),
        folds,
        Examples(other.take(test.rows), test.labels(target), test.places),
        _units(test, other),
        f"from {apart.name}" if apart else split,
        (*unseen, *findings, *checks.rare_classes(target, labels)),
    )


def _hashes(part: Part, samples: Samples) -> NDArray[Any]:
    return np.array([hash(samples.values[row].tobytes()) for row in part.rows])


def _units(part: Part, samples: Samples) -> Rows:
    copies = copy_labels([_hashes(part, samples)])
    return grouped_labels(copies, part.group_labels(GROUP)) if part.table.has(GROUP) else copies


def _overlap(train: Part, samples: Samples, test: Part, other: Samples) -> list[Finding]:
    """Where training rows are often alike, so may a test row be by chance."""
    known = _hashes(train, samples)
    rows = test.rows[np.isin(_hashes(test, other), known)]
    if len(rows) <= 2 * len(test.rows) * (1 - len(np.unique(known)) / len(known)):
        return []
    message = f"The scores are flattered: {counted(len(rows), 'test row')} are training rows too."
    fix = "Remove these rows from one side."
    return [Finding("train_test_overlap", "fault", message, fix, test.table.where(rows))]
