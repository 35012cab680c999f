"""Cells and column names as text."""

import re
import unicodedata

import numpy as np
import pandas as pd
import pyarrow
import pyarrow.compute as pc
from numpy.typing import NDArray

TEXT = pd.StringDtype("pyarrow")

# These mean "missing" among numbers and dates only. In a text column they are levels.
MISSING = {"", "?", "-", "--", ".", "..", "\u2013", "\u2014", "na", "n/a", "n.a.", "nan", "nat"}
MISSING |= {"<na>", "none", "null", "nil", "missing", "unknown", "\\n"}
MISSING |= {"#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
MISSING |= {"#spill!", "#calc!", "#error!", "#nv", "#n/d", "#wert!", "#zahl!", "#valeur!"}


def as_text(cells: pd.Series) -> pd.Series:
    """One spelling per cell: trimmed, accents composed, and "" where empty."""
    # In Arrow: on a short column, each of pandas' steps costs more than the work.
    text = as_arrow(cells if isinstance(cells.dtype, pd.StringDtype) else cells.astype(TEXT))
    text = text.fill_null("") if text.null_count else text
    if not _is_plain_ascii(text):
        text = pc.replace_substring_regex(_composed(text), "[\\x00\u200b\ufeff]", "")
    trimmed = pd.arrays.ArrowStringArray(pc.utf8_trim_whitespace(text))
    return pd.Series(trimmed, cells.index, name=cells.name, copy=False)


def spellings_of(text: pd.Series) -> tuple[list[str], NDArray[np.int32]]:
    """The distinct cells, and each cell's position among them."""
    coded = as_arrow(text).combine_chunks().dictionary_encode()
    return coded.dictionary.to_pylist(), coded.indices.to_numpy()


def as_arrow(text: pd.Series) -> pyarrow.ChunkedArray:
    """Without a copy. Given a pandas 2 column, `chunked_array` would take each cell for a chunk."""
    cells = pyarrow.array(text.array, pyarrow.large_string())
    return cells if isinstance(cells, pyarrow.ChunkedArray) else pyarrow.chunked_array([cells])


def means_missing(text: pd.Series) -> pd.Series:
    return text.str.lower().isin(MISSING)


def name_key(name: object) -> str:
    """What two spellings of a column name share: 'Sale Price' and 'sale_price' are one name."""
    return re.sub(r"[\s_]+", "", unicodedata.normalize("NFKC", str(name)).casefold())


def _composed(text: pyarrow.ChunkedArray) -> pyarrow.Array:
    """Arrow's own normalisation, in some releases, only takes accents apart."""
    coded = text.combine_chunks().dictionary_encode()
    spellings = [unicodedata.normalize("NFC", each) for each in coded.dictionary.to_pylist()]
    return pyarrow.array(spellings, text.type).take(coded.indices)


def _is_plain_ascii(text: pyarrow.ChunkedArray) -> bool:
    """From the bytes that hold the cells, which is many times quicker than a pattern."""
    held = (chunk.buffers()[2] or b"" for chunk in text.chunks)
    return all((np.frombuffer(each, np.int8) > 0).all() for each in held)
