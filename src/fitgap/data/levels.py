"""Which spellings in a text column mean the same level."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fitgap.sheets.text import spellings_of


def level_key(spelling: str) -> str:
    """'New  York.' is 'new york' and '1.0' is '1', but short codes such as Aa and AA stay apart."""
    plain = " ".join(unicodedata.normalize("NFKC", spelling).split())
    plain = re.sub(r"^(-?\d+)[.,]0{1,2}$", r"\1", plain)
    folded = plain.casefold().rstrip(".")
    return folded if len(plain) > 2 or folded == "no" else plain


def count_levels(text: pd.Series) -> dict[str, int]:
    """Rows per level, commonest first. A level goes by its commonest spelling."""
    names: dict[str, str] = {}
    counts: Counter[str] = Counter()
    spellings = text.value_counts().sort_index().sort_values(ascending=False, kind="stable")
    for spelling, count in zip(spellings.index, spellings.tolist(), strict=True):
        counts[names.setdefault(level_key(spelling), spelling)] += count
    return dict(sorted(counts.items(), key=lambda item: (-item[1], level_key(item[0]))))


def level_hashes(text: pd.Series) -> NDArray[np.float64]:
    """A number per cell that is equal for equal levels, in any table."""
    spellings, cells = spellings_of(text)
    keys = np.array([level_key(spelling) for spelling in spellings], object)
    return np.asarray(pd.util.hash_array(keys)[cells], np.float64)


def level_codes(text: pd.Series, levels: Sequence[str]) -> NDArray[np.intp]:
    """Each cell's position in `levels`, or -1."""
    (keys, loose), (spellings, cells) = _lookups(tuple(levels)), spellings_of(text)
    codes = [keys.get(key, loose.get(_loose(key), -1)) for key in map(level_key, spellings)]
    return np.take(np.array(codes, np.intp), cells)


@lru_cache(256)
def _lookups(levels: tuple[str, ...]) -> tuple[dict[str, int], dict[str, int]]:
    keys = {level_key(level): code for code, level in enumerate(levels)}
    return keys, {_loose(key): code for key, code in keys.items()}


def _loose(key: str) -> str:
    """What survives other programs: they drop leading zeros, and save true as 1."""
    return {"true": "1", "false": "0"}.get(key) or re.sub(r"^0+(?=\d+$)", "", key.casefold())
