"""Which images must stay on one side of every split: copies, and those of one subject."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fitgap.data.columns import Rows
from fitgap.data.images.inputs import Pictures
from fitgap.data.units import linked_labels
from fitgap.errors import InputError
from fitgap.pictures.album import Entry
from fitgap.pictures.likeness import copy_pairs
from fitgap.wording import counted, listed

_FEW = 12
_SUBJECT = re.compile(
    r"(?i)(?<![a-z])(?:patient|subject|subj|sub|person|participant|donor|case)[-_ ]?(\d+)"
)


def copy_labels(pictures: Pictures, classes: NDArray[np.float64], rng: np.random.Generator) -> Rows:
    """A label per image, shared by exact and near copies."""
    digests = np.array(pictures.cache.digests, object)[pictures.rows]
    _, firsts, exact = np.unique(pd.factorize(digests)[0], True, True)
    pairs = copy_pairs(pictures.thumbnails[pictures.rows[firsts]], rng)
    near = linked_labels(len(firsts), *pairs.T)
    # If most of a large class looks alike, that is what the class looks like.
    found = pd.DataFrame({"set": near, "class": classes[firsts]})
    in_class, in_set = (found.groupby(by).transform("size") for by in ("class", ["class", "set"]))
    typical = np.isin(near, near[in_set > np.maximum(in_class / 2, _FEW)])
    return np.where(typical, len(firsts) + np.arange(len(firsts)), near)[exact]


def names_subjects(entries: Sequence[Entry]) -> bool:
    """Whether most names say whose image it is, and subjects repeat but are not the classes."""
    found = [(entry.label, subject) for entry in entries if (subject := _subject(entry))]
    classes = {label for label, _ in found}
    return len(found) > max(len(entries) / 2, len({s for _, s in found})) and len(set(found)) > len(
        classes
    )


def subject_labels(entries: Sequence[Entry]) -> Rows:
    """A label per image, shared by those of one subject."""
    return _labels([_subject(entry) for entry in entries])


def _subject(entry: Entry) -> str | None:
    """The outermost that is named, since a patient's folder may hold numbered cases."""
    parts = entry.name.split("/")
    below_class = (
        parts[parts.index(entry.label) + 1 :]
        if isinstance(entry.label, str) and entry.label in parts
        else parts
    )
    match = _SUBJECT.search("/".join(below_class))
    return str(int(match[1])) if match else None


def group_labels(names: Sequence[str], pattern: str) -> Rows:
    """A label per image, shared by names in which `pattern` finds the same text."""
    try:
        expression = re.compile(pattern)
    except re.error as error:
        raise _bad_pattern(f"{pattern!r} is not one ({error})") from error
    keys = [_key(expression, name) for name in names]
    unmatched = [name for name, key in zip(names, keys, strict=True) if not key]
    if unmatched:
        count = counted(len(unmatched), "name")
        raise _bad_pattern(f"{pattern!r} finds nothing in {count}: {listed(unmatched, 3)}")
    return _labels(keys)


def _labels(keys: Sequence[str | None]) -> Rows:
    codes = pd.factorize(np.array(keys, object))[0]
    return np.where(codes < 0, len(codes) + np.arange(len(codes)), codes)


def _key(expression: re.Pattern[str], name: str) -> str | None:
    """From the file's own name or, failing that, from the folders within its class."""
    match = expression.search(name.rpartition("/")[2]) or expression.search(name)
    return ("/".join(filter(None, match.groups())) or match[0] or None) if match else None


def _bad_pattern(problem: str) -> InputError:
    return InputError(
        f"For images, --group is a regular expression that finds the group in each file name, but "
        f"{problem}. For p07_left.png and the like, use '^([^_]+)_'."
    )
