"""Findings about a set of images."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from fitgap.data.columns import Rows
from fitgap.findings import Finding
from fitgap.pictures.album import Entry
from fitgap.wording import counted, listed

_TELLING_SHARE = 0.001  # of the test images: fewer move no error rate by a digit that is shown


def passed_over(strays: Sequence[str], failures: Mapping[str, str]) -> Iterator[Finding]:
    if failures:
        named = [f"{name} ({why})" for name, why in failures.items()]
        yield Finding(
            "corrupt_image",
            "advice",
            f"Left out {counted(len(named), 'image')} that could not be read: {listed(named, 5)}.",
            "Replace them, or save them again as JPEG or PNG.",
            listed(list(failures), 100),
        )
    if strays:
        yield Finding(
            "stray_files",
            "advice",
            f"Skipped {counted(len(strays), 'file')}: not an image, or in no class folder.",
            "Move any that should count into the folder of their class.",
            listed(strays),
        )


def copies(entries: Sequence[Entry], labels: Rows) -> Iterator[Finding]:
    """`labels` are shared by copies."""
    classes = pd.Series([entry.label for entry in entries]).groupby(labels).transform("nunique")
    if len(disputed := np.flatnonzero(classes > 1)):
        yield Finding(
            "conflicting_labels",
            "advice",
            f"{len(disputed):,} images have a copy or mirror image in another class.",
            "Check their labels.",
            _together(entries, labels, disputed),
        )
    if len(repeated := np.flatnonzero(np.bincount(labels)[labels] > 1)):
        yield Finding(
            "near_duplicates",
            "advice",
            f"{len(repeated):,} images are copies or near copies of each other. Each set stays on "
            "one side of every split that fitgap makes.",
            "Keep one of each set, unless the repeats are meant.",
            _together(entries, labels, repeated),
        )


def overlap(code: str, problem: str, names: Sequence[str], tested: int) -> Iterator[Finding]:
    if names:
        matters = len(names) >= _TELLING_SHARE * tested
        opening = "The scores are flattered: training" if matters else "Training"
        yield Finding(
            code,
            "fault" if matters else "advice",
            f"{opening} has {problem} {len(names):,} of the {tested:,} test images.",
            "Remove them from one side, or put all images together and let fitgap split them.",
            listed(names),
        )


def grouped() -> Finding:
    return Finding(
        "group_column",
        "advice",
        "The file names say which subject each image is of, so each subject stays on one side of "
        "every split (--group none overrides).",
        "Override this only if you will predict for subjects already seen.",
    )


def joined_validation(count: int) -> Iterator[Finding]:
    if count:
        yield Finding(
            "validation_folder",
            "advice",
            f"The validation folder's {counted(count, 'image')} joined the training images.",
            "Nothing to do: fitgap validates on folds, and the test images choose nothing.",
        )


def _together(entries: Sequence[Entry], labels: Rows, rows: Rows) -> str:
    return listed([entries[row].name for row in rows[np.argsort(labels[rows], kind="stable")]])
