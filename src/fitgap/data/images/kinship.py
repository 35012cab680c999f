"""Which images must stay on one side of every split: copies, and those of one subject."""

import hashlib
import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from fitgap.data.columns import Rows
from fitgap.data.images.inputs import Pictures
from fitgap.data.units import linked_labels
from fitgap.errors import InputError
from fitgap.pictures.likeness import copy_pairs
from fitgap.wording import counted, listed

SUBJECT = r"(?i)(?<![a-z])(?:patient|subject|subj|sub|person|participant|donor|case)[-_ ]?(\d+)"


def copy_labels(pictures: Pictures, rng: np.random.Generator) -> Rows:
    """A label per image, shared by exact and near copies."""
    pixels = pictures.cache.pixels
    digests = np.array([hashlib.sha256(pixels[row]).hexdigest() for row in pictures.rows], object)
    _, firsts, distinct = np.unique(pd.factorize(digests)[0], True, True)
    pairs = copy_pairs(pictures.thumbnails[pictures.rows[firsts]], rng)
    return linked_labels(len(firsts), *pairs.T)[distinct]


def names_subjects(names: Sequence[str]) -> bool:
    """Whether most names say whose image it is, and some subjects have several."""
    found = [int(match[1]) for name in names if (match := re.search(SUBJECT, name))]
    return len(found) > len(names) / 2 and len(set(found)) < len(found)


def group_labels(names: Sequence[str], pattern: str) -> Rows:
    """A label per image, shared by names in which `pattern` finds the same text."""
    try:
        expression = re.compile(pattern)
    except re.error as error:
        raise _bad_pattern(f"{pattern!r} is not one ({error})") from error
    keys = [_key(expression, name) for name in names]
    unmatched = [name for name, key in zip(names, keys, strict=True) if not key]
    if unmatched and pattern != SUBJECT:
        count = counted(len(unmatched), "name")
        raise _bad_pattern(f"{pattern!r} finds nothing in {count}: {listed(unmatched, 3)}")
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
