"""Cells and column names as text."""

import re
import unicodedata

import numpy as np
import pandas as pd
import pyarrow

TEXT = pd.StringDtype("pyarrow")

# These mean "missing" among numbers and dates only. In a text column they are levels.
MISSING = {"", "?", "-", "--", ".", "..", "\u2013", "\u2014", "na", "n/a", "n.a.", "nan", "nat"}
MISSING |= {"<na>", "none", "null", "nil", "missing", "unknown", "\\n"}
MISSING |= {"#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
MISSING |= {"#spill!", "#calc!", "#error!", "#nv", "#n/d", "#wert!", "#zahl!", "#valeur!"}


def as_text(cells: pd.Series) -> pd.Series:
    """One spelling per cell: trimmed, accents composed, and "" where empty."""
    text = cells.astype(TEXT).fillna("")
    if not _is_plain_ascii(text):
        text = (
            text.str.normalize("NFC").astype(TEXT).str.replace("[\0\u200b\ufeff]", "", regex=True)
        )
    return text.str.strip()


def as_arrow(text: pd.Series) -> pyarrow.ChunkedArray:
    """Without a copy. Given a pandas 2 column, `chunked_array` would take each cell for a chunk."""
    cells = pyarrow.array(text.array, pyarrow.large_string())
    return cells if isinstance(cells, pyarrow.ChunkedArray) else pyarrow.chunked_array([cells])


def means_missing(text: pd.Series) -> pd.Series:
    return text.str.lower().isin(MISSING)


def name_key(name: object) -> str:
    """What two spellings of a column name share: 'Sale Price' and 'sale_price' are one name."""
    return re.sub(r"[\s_]+", "", unicodedata.normalize("NFKC", str(name)).casefold())


def _is_plain_ascii(text: pd.Series) -> bool:
    """From the bytes that hold the cells, which is many times quicker than a pattern."""
    held = (chunk.buffers()[2] or b"" for chunk in as_arrow(text).chunks)
    return all((np.frombuffer(each, np.int8) > 0).all() for each in held)
