"""Numbers in the spellings that spreadsheets and people use."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow
import pyarrow.compute as pc
from numpy.typing import NDArray

from fitgap.sheets.text import as_arrow

Mark = Literal[".", ","]

_PLAIN = r"[-+]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?|(?i:inf(?:inity)?))"
_CURRENCY = r"(?:(?:US|R|CA?|AU?|NZ|HK)?\$|[€£¥₹₩₽₺]|USD|EUR|GBP|CHF|JPY|INR)"
_CLOCK = r"^(-?)([0-9]{1,4}):([0-5][0-9])(?::([0-5][0-9](?:\.[0-9]+)?))? ?([aApP][mM])?$"
_DURATION = r"-?[0-9]+ days? \+?[0-9]{2}:[0-9]{2}:[0-9]{2}(?:\.[0-9]+)?"  # as pandas writes one
_WORD = r"^$|^\pL\p{Ll}"  # as no currency's code begins; of numbers, only infinity does
_FIGURE = re.compile(rf"(?:{_CURRENCY}|[-+(., \u2212])*\d")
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
        return np.flatnonzero((self.point < self.comma) | (self.point > self.comma))

    def with_mark(self, mark: Mark | None) -> NDArray[np.float64]:
        """If no cell is in dispute, each may have its own mark, as when people type them."""
        if len(self.disputed):
            return self.comma if mark == "," else self.point
        return np.fmax(self.point, self.comma)


def starts_with_figure(cell: str) -> bool:
    """A quick sign of a number or a date."""
    return bool(_FIGURE.match(cell))


def mostly_figures(cells: Iterable[str]) -> bool:
    figures = [starts_with_figure(cell) for cell in cells if cell]
    return sum(figures) > len(figures) / 2


def read_numbers(text: pd.Series) -> Readings:
    cells = as_arrow(text)  # on a short column, pandas costs more than the work
    pointed = pc.match_substring(cells, ".")
    if not _could_be_thousands(cells.filter(pointed)):
        with suppress(ValueError):  # unless every cell is a plain number
            point = _floats(pc.if_else(pc.equal(cells, ""), None, cells))
            return Readings(point, np.where(pointed, np.nan, point))
    codes, spellings = text.factorize()
    if _are_words(as_arrow(pd.Series(spellings))):
        return Readings(*np.full((2, len(text)), np.nan))
    bare = _without_ornament(pd.Series(spellings))
    times = _times(bare)
    divisor = np.where(bare.str.endswith("%"), 100, 1)
    bare = bare.str.removesuffix("%").str.strip()
    point, comma = _with_mark(bare, "."), _with_mark(bare, ",")
    return Readings(*(np.fmax(each / divisor, times)[codes] for each in (point, comma)))


def _are_words(cells: pyarrow.ChunkedArray) -> bool:
    """Then the many steps that find a number in a spelling can be spared."""
    infinite = pc.match_substring_regex(cells, f"^{_PLAIN}")
    return bool(pc.all(pc.and_not(pc.match_substring_regex(cells, _WORD), infinite)).as_py())


def _could_be_thousands(pointed: pyarrow.ChunkedArray) -> bool:
    """Whether there are points, and each could part thousands."""
    if not len(pointed) or not re.fullmatch(_GROUPED[","], pointed[0].as_py()):
        return False
    return bool(pc.all(pc.match_substring_regex(pointed, f"^{_GROUPED[',']}$")).as_py())


def _times(text: pd.Series) -> NDArray[np.float64]:
    """Clock times in hours, and durations in the seconds that a data frame's column gives."""
    times = np.full(len(text), np.nan)
    if (clocks := text.str.fullmatch(_CLOCK).to_numpy(bool)).any():
        parts = text[clocks].str.extract(_CLOCK).fillna("")
        hours, minutes, seconds = parts[[1, 2, 3]].replace("", "0").to_numpy(float).T
        half = parts[4].str.lower().to_numpy(str)
        hours = np.select([half == "am", half == "pm"], [hours % 12, hours % 12 + 12], hours)
        times[clocks] = np.where(parts[0] == "", 1, -1) * (hours + minutes / 60 + seconds / 3600)
    if (durations := text.str.fullmatch(_DURATION).to_numpy(bool)).any():
        times[durations] = pd.to_timedelta(text[durations], errors="coerce").dt.total_seconds()
    return times


def _without_ornament(text: pd.Series) -> pd.Series:
    """Drop currency signs, and turn every way of writing a negative into a leading hyphen."""
    text = text.str.replace("[²³¹⁰-₉]", "^", regex=True)  # or 10² would become 102
    text = text.str.normalize("NFKC").astype(text.dtype)
    for pattern, replacement in (
        (rf"^{_CURRENCY} *-$|^- *{_CURRENCY}$", "0"),  # the accountant's zero
        (rf"\s*{_CURRENCY}\s*", ""),
        ("[\u2212\u2013]", "-"),
        ("\u2019", "'"),
        (r"^\(([\d.,' ]+%?)\)$", r"-\1"),
        (r"^([\d.,' ]+)-$", r"-\1"),
    ):
        text = text.str.replace(pattern, replacement, regex=True)
    return text


def _with_mark(text: pd.Series, mark: Mark) -> NDArray[np.float64]:
    other = "," if mark == "." else "."
    ungrouped = text.str.replace(f"[{other} ']", "", regex=True)
    text = text.mask(text.str.fullmatch(_GROUPED[mark]), ungrouped)
    plain = text.str.replace(mark, ".", regex=False)
    is_number = plain.str.fullmatch(_PLAIN) & ~text.str.contains(other, regex=False)
    return _floats(as_arrow(plain.where(is_number)))


def _floats(cells: pyarrow.ChunkedArray) -> NDArray[np.float64]:
    return np.asarray(cells.cast(pyarrow.float64()), np.float64)
