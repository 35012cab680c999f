"""Where runs go, and how predictions are written."""

import os
from itertools import count
from pathlib import Path

import pandas as pd
from pandas.api.types import is_numeric_dtype

from fitgap.api.model_files import format_version
from fitgap.output import check_output_folder, write_files

_FORMULA = r"^\s*(?:[=@\t\r]|[-+](?![\d.,]*(?:[eE][-+]?\d+)?$))"


def unused_folder(name: str) -> Path:
    """NAME, or NAME-2 and so on if that is taken."""
    folders = (Path(name + (f"-{number}" if number > 1 else "")) for number in count(1))
    return next(folder for folder in folders if not os.path.lexists(folder))


def check_run_folder(folder: Path) -> None:
    refusal = "is not a fitgap run. Choose another --out."
    check_output_folder(folder, lambda each: format_version(each) is not None, refusal)


def write_predictions(frame: pd.DataFrame, path: Path) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    safe = frame.apply(lambda cells: cells if is_numeric_dtype(cells) else _inert(cells))
    text = safe.to_csv(index=False, header=_inert(frame.columns.to_series()).tolist())
    write_files(path.parent, {path.name: text.encode(errors="surrogateescape")})


def _inert(cells: pd.Series) -> pd.Series:
    text = cells.astype("string[python]").fillna("")
    return text.mask(text.str.contains(_FORMULA), "'" + text)
