"""How predictions are written."""

from pathlib import Path

import pandas as pd
from pandas.api.types import is_numeric_dtype

from fitgap.output import write_files

_FORMULA = r"^\s*(?:[=@\t\r]|[-+](?![\d.,]*(?:[eE][-+]?\d+)?$))"


def write_predictions(frame: pd.DataFrame, path: Path) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    safe = frame.apply(lambda cells: cells if is_numeric_dtype(cells) else _inert(cells))
    text = safe.to_csv(index=False, header=_inert(frame.columns.to_series()).tolist())
    write_files(path.parent, {path.name: text.encode(errors="surrogateescape")})


def _inert(cells: pd.Series) -> pd.Series:
    text = cells.astype("string[python]").fillna("")
    return text.mask(text.str.contains(_FORMULA), "'" + text)
