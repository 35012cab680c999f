"""From albums to a data set whose test images choose nothing."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from fitgap import limits
from fitgap.data import checks as row_checks
from fitgap.data import splits
from fitgap.data.columns import Rows
from fitgap.data.dataset import FEWEST_ROWS, Dataset, Examples
from fitgap.data.images import checks, kinship
from fitgap.data.images.inputs import ImageEncoder, Pictures
from fitgap.data.roles import NO_GROUP
from fitgap.data.target import Label, Target
from fitgap.data.units import join_labels
from fitgap.errors import InputError
from fitgap.findings import Finding
from fitgap.pictures.album import Album, Entry
from fitgap.seeding import stream
from fitgap.wording import counted, listed

_FOLDS = 4  # a convolution is costly, and four trainings share evenly among cores
_MOST_VAL, _ENOUGH_TO_TEST = 1500, 4000  # each test image is read by some forty networks


@dataclass(frozen=True)
class Sides:
    """`test` is empty if fitgap is to set test images aside itself."""

    name: str
    train: Sequence[Entry]
    test: Sequence[Entry]
    test_name: str | None
    strays: Sequence[str]


def take_sides(album: Album, test: Album | None) -> Sides:
    """A validation folder is the test set if there is no other, and else joins training."""
    found = {entry.side for entry in album.entries}
    held = "test" if "test" in found else "val" if test is None else None
    if test is not None and (held or any(entry.side != "train" for entry in test.entries)):
        raise InputError(
            "--test does not go with a folder that is already split into train and test. "
            "Leave it out, or name the two folders that hold the classes."
        )
    train = [entry for entry in album.entries if entry.side != held]
    if test is not None:
        known = _as_in_training(album, test)
        named = [
            replace(each, name=f"{test.name}/{each.name}", label=known.get(each.label, each.label))
            for each in test.entries
        ]
        return Sides(album.name, train, named, test.name, [*album.strays, *test.strays])
    own = [entry for entry in album.entries if entry.side == held]
    folder = f"the {held} folder" if own else None
    return Sides(album.name, train, own, folder, album.strays)


def _as_in_training(train: Album, test: Album) -> dict[Label | None, Label]:
    """Test labels in training's terms, where only one side names its class numbers."""
    if train.classes and not test.classes:
        return {number: name for number, name in enumerate(train.classes) if isinstance(name, str)}
    if all(isinstance(entry.label, int) for entry in train.entries) and not train.classes:
        return {name: number for number, name in enumerate(test.classes) if isinstance(name, str)}
    return {}


def prepare_images(
    sides: Sides,
    encoder: ImageEncoder,
    group: str | None,
    seed: int,
    advance: Callable[[float], None],
) -> Dataset[Pictures]:
    _target(sides.name, sides.train)  # to refuse before decoding
    every = [*sides.train, *sides.test]
    limits.check_count("images", len(every), sides.name, "Take a sample.")
    findings: list[Finding] = []
    if group is None and kinship.names_subjects(sides.train):
        group, groups = "the subject", kinship.subject_labels(every)
        findings.append(checks.grouped())
    elif group and group.lower() != NO_GROUP:
        groups = kinship.group_labels([entry.name for entry in every], group)
    else:
        group, groups = None, np.arange(len(every))

    pictures, failures = encoder.encode(every, advance)
    unread = {every[row].name: why for row, why in failures.items()}
    findings[:0] = checks.passed_over(sides.strays, unread)
    readable = np.setdiff1d(pictures.rows, list(failures))
    train, test = readable[readable < len(sides.train)], readable[readable >= len(sides.train)]
    target = _target(sides.name, [every[row] for row in train], list(unread))
    labels = _labels(target, every)

    # Training images are compared on their own, so that test images cannot move a fold.
    copies = kinship.copy_labels(pictures.take(train), labels[train], stream(seed, "copies"))
    findings += checks.copies([every[row] for row in train], copies)
    units = join_labels(copies, groups[train])
    if sides.test:
        unknown = test[np.isnan(labels[test])]
        names = listed([every[row].name for row in unknown])
        findings += row_checks.unseen_classes([every[row].label for row in unknown], names)
        test = np.setdiff1d(test, unknown)
        rows = np.append(train, test)
        both = kinship.copy_labels(pictures.take(rows), labels[rows], stream(seed, "copies"))
        train_copies, test_copies = np.split(both, [len(train)])
        for code, problem, shared in (
            ("train_test_overlap", "a copy of", np.isin(test_copies, train_copies)),
            ("group_overlap", "the group of", np.isin(groups[test], groups[train])),
        ):
            leaked = [every[row].name for row in test[shared]]
            findings += checks.overlap(code, problem, leaked, len(test))
        test_units = join_labels(test_copies, groups[test])
    else:
        held = splits.random_test_rows(
            units, labels[train].astype(np.intp), stream(seed, "test"), _ENOUGH_TO_TEST
        )
        train, test, units, test_units = train[~held], train[held], units[~held], units[held]
    if len(test) < 2:
        raise InputError(
            "Fewer than two test images can be read and have a class that training knows. "
            "Check that the classes are named alike on both sides."
        )

    findings += checks.joined_validation(sum(entry.side == "val" for entry in sides.train))
    findings += row_checks.rare_classes(target, labels[train])
    findings += row_checks.few_test_groups(group, len(np.unique(test_units)))
    dealt = splits.random_folds(units, labels[train].astype(np.intp), stream(seed, "folds"))
    folds = tuple(
        replace(f, val=f.val[:: 1 + len(f.val) // _MOST_VAL]) for f in dealt.final[:_FOLDS]
    )

    def examples(rows: Rows) -> Examples[Pictures]:
        return Examples(pictures.take(rows), labels[rows], [every[row].name for row in rows])

    split = "a stratified sample" + ", in whole groups" * bool(group)
    return Dataset(
        sides.name,
        target,
        encoder,
        examples(train),
        splits.Folds(units, folds, folds),
        examples(test),
        test_units,
        f"from {sides.test_name}" if sides.test else split,
        tuple(findings),
    )


def _target(name: str, entries: Sequence[Entry], unread: Sequence[str] = ()) -> Target:
    classes = sorted({entry.label for entry in entries if entry.label is not None}, key=_order)
    damaged = f" These could not be read: {listed(unread, 5)}." if unread else ""
    if len(entries) < FEWEST_ROWS:
        raise InputError(
            f"{name} has {counted(len(entries), 'training image')}; at least {FEWEST_ROWS} are "
            f"needed to train and test.{damaged}"
        )
    if len(classes) < 2:
        raise InputError(
            f"Every training image of {name} is of the class {classes[0]!r}, so there is nothing "
            f"to learn. Add images of another.{damaged}"
        )
    limits.check_count("classes", len(classes), name, "Check its folders or labels.")
    return Target("class", "images are fitted to classes", tuple(classes))


def _labels(target: Target, entries: Sequence[Entry]) -> NDArray[np.float64]:
    """Positions among the classes, or NaN. The number 3 is the folder named 3."""
    places = {str(label): place for place, label in enumerate(target.classes)}
    return np.array([places.get(str(entry.label), np.nan) for entry in entries], float)


def _order(label: Label) -> tuple[float, str]:
    """Numbered folders sort as their numbers do."""
    return float(label) if not isinstance(label, str) or label.isdecimal() else np.inf, str(label)
