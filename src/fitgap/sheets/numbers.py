"""Numbers in the spellings that spreadsheets and people use."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow
from numpy.typing import NDArray

Mark = Literal[".", ","]

_PLAIN = r"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|[iI]nf(?:inity)?)"
_CURRENCY = "(?:[$€£¥₹]|USD|EUR|GBP|CHF|JPY|INR)"
_CLOCK = r"^(\d\d?):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?$"
_GROUPED = {
    ".": r"[-+]?[1-9]\d{0,2}(?:(?:,\d\d)*(?:,\d{3})+|(?:[ ']\d{3})+)(?:\.\d*)?",
    ",": r"[-+]?[1-9]\d{0,2}(?:[. ']\d{3})+(?:,\d*)?",
}


@dataclass(frozen=True)
class Readings:
    """A column read with each decimal mark. NaN marks a cell that is no number."""

    point: NDArray[np.float64]
    comma: NDArray[np.float64]

    @property
    def mark(self) -> Mark | None:
        """The mark that reads more cells, if either does."""
        lead = int(np.isnan(self.comma).sum() - np.isnan(self.point).sum())
        return None if lead == 0 else "." if lead > 0 else ","

    @property
    def disputed(self) -> NDArray[np.intp]:
        """The rows that the two marks read differently."""
        return np.flatnonzero((self.point != self.comma) & ~np.isnan(self.point))


def read_numbers(text: pd.Series) -> Readings:
    if not _could_be_thousands(text):
        with suppress(ValueError):  # unless every cell is a plain number
            point = _floats(text.where(text != "") if (text == "").any() else text)
            return Readings(point, np.where(text.str.contains(".", regex=False), np.nan, point))
    codes, spellings = text.factorize()
    bare = _without_ornament(pd.Series(spellings))
    if (clocks := bare.str.fullmatch(_CLOCK)).any():
        hours = bare[clocks].str.extract(_CLOCK).fillna("0").astype(float) @ [1, 1 / 60, 1 / 3600]
        bare = bare.mask(clocks, hours.astype(bare.dtype))
    divisor = np.where(bare.str.endswith("%"), 100, 1)
    bare = bare.str.removesuffix("%").str.strip()
    return Readings(*((_with_mark(bare, mark) / divisor)[codes] for mark in (".", ",")))


def _could_be_thousands(text: pd.Series) -> bool:
    """Whether there are points, and each could part thousands."""
    pointed = text[text.str.contains(".", regex=False)]
    parts = (each.str.fullmatch(_GROUPED[","]) for each in (pointed[:100], pointed))
    return len(pointed) > 0 and all(each.all() for each in parts)


def _without_ornament(text: pd.Series) -> pd.Series:
    """Drop currency signs, and turn every way of writing a negative into a leading hyphen."""
    text = text.str.normalize("NFKC").astype(text.dtype)
    for pattern, replacement in (
        (rf"\s*{_CURRENCY}\s*", ""),
        ("[\u2212\u2013]", "-"),
        ("\u2019", "'"),
        (r"^\(([\d.,' ]+)\)$", r"-\1"),
        (r"^([\d.,' ]+)-$", r"-\1"),
    ):
        text = text.str.replace(pattern, replacement, regex=True)
    return text


def _with_mark(text: pd.Series, mark: Mark) -> NDArray[np.float64]:
    other = "," if mark == "." else "."
    ungrouped = text.str.replace(f"[{other} ']", "", regex=True)
    text = text.mask(text.str.fullmatch(_GROUPED[mark]), ungrouped)
    plain = text.str.replace(mark, ".", regex=False)
    return _floats(
        plain.where(plain.str.fullmatch(_PLAIN) & ~text.str.contains(other, regex=False))
    )


def _floats(text: pd.Series) -> NDArray[np.float64]:
    return np.asarray(pyarrow.chunked_array(text).cast(pyarrow.float64()), np.float64)
