"""Where runs go, and how predictions are written."""

import os
from itertools import count
from pathlib import Path

import pandas as pd
from pandas.api.types import is_numeric_dtype

from fitgap.api.model_files import format_version
from fitgap.errors import InputError
from fitgap.output import check_writable, write_files

_FORMULA = r"^\s*(?:[=@\t\r]|[-+](?![\d.,]*(?:[eE][-+]?\d+)?$))"


def unused_folder(name: str) -> Path:
    """NAME, or NAME-2 and so on if that is taken."""
    folders = (Path(name + (f"-{number}" if number > 1 else "")) for number in count(1))
    return next(folder for folder in folders if not os.path.lexists(folder))


def check_run_folder(folder: Path) -> None:
    """A run may go to a new or empty folder, or over an earlier run."""
    check_writable(folder)
    if folder.is_dir() and format_version(folder) is None and any(folder.iterdir()):
        raise InputError(
            f"{folder} holds other files and is not a fitgap run. Choose another --out."
        )


def write_predictions(frame: pd.DataFrame, path: Path) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    safe = frame.apply(lambda cells: cells if is_numeric_dtype(cells) else _inert(cells))
    text = safe.to_csv(index=False, header=_inert(frame.columns.to_series()).tolist())
    write_files(path.parent, {path.name: text.encode(errors="surrogateescape")})


def _inert(cells: pd.Series) -> pd.Series:
    text = cells.astype("string[python]").fillna("")
    return text.mask(text.str.contains(_FORMULA), "'" + text)
