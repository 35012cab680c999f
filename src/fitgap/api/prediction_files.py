"""Predictions as CSV. Text that a spreadsheet would run as a formula gets a leading apostrophe."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import pandas as pd
import pyarrow
import pyarrow.compute as pc
import pyarrow.csv
from pandas.api.types import is_bool_dtype, is_numeric_dtype

from fitgap.output import write_files

_FORMULA = r"^\s*(?:[=@\t\r]|[-+](?![\d.,]*(?:[eE][-+]?\d+)?$))"


def write_predictions(frames: Iterable[pd.DataFrame], path: Path) -> int:
    """Returns how many there were. The file is replaced only once all are written."""
    counts = []

    def counted(frame: pd.DataFrame) -> pd.DataFrame:
        counts.append(frame["prediction"].count())
        return frame

    write_files(path.parent, {path.name: as_csv(map(counted, frames))})
    return int(sum(counts))


def as_csv(frames: Iterable[pd.DataFrame]) -> Iterator[bytes]:
    for index, frame in enumerate(frames):
        if not index:
            yield _lines([pd.Series([name]) for name in frame.columns])
        yield _lines([cells for _, cells in frame.items()])


def _lines(columns: list[pd.Series]) -> bytes:
    """Arrow writes numbers many times faster than pandas, but quotes all text or none."""
    arrays = [
        pyarrow.array(c) if is_numeric_dtype(c) and not is_bool_dtype(c) else _inert(c)
        for c in columns
    ]
    texts = (each for each in arrays if pyarrow.types.is_large_string(each.type))
    quotes = any(pc.any(pc.match_substring_regex(each, '[",\r\n]')).as_py() for each in texts)
    options = pyarrow.csv.WriteOptions(
        include_header=False, quoting_style="needed" if quotes else "none"
    )
    table = pyarrow.table(arrays, [*map(str, range(len(arrays)))])
    pyarrow.csv.write_csv(table, sink := pyarrow.BufferOutputStream(), options)
    return bytes(sink.getvalue())


def _inert(cells: pd.Series) -> pyarrow.Array:
    codes, values = cells.astype("string[python]").factorize()
    text = pd.Series(values, dtype="string[python]")
    text = text.mask(text.str.contains(_FORMULA), "'" + text)
    # The name of a file may hold bytes that are no text.
    spelt = [each.encode(errors="backslashreplace").decode() for each in text]
    return pyarrow.array(spelt, pyarrow.large_string()).take(pyarrow.array(codes, mask=codes < 0))
