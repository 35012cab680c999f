"""Write runs and predictions without harming what is already on disk."""

import os
import tempfile
from collections.abc import Mapping
from itertools import count
from pathlib import Path

import pandas as pd
from pandas.api.types import is_numeric_dtype

from fitgap.api.model_files import format_version
from fitgap.errors import InputError

_FORMULA = r"^\s*(?:[=@\t\r]|[-+](?![\d.,]*(?:[eE][-+]?\d+)?$))"


def unused_folder(name: str) -> Path:
    """NAME-run, or NAME-run-2 and so on if that is taken."""
    folders = (Path(f"{name}-run" + (f"-{number}" if number > 1 else "")) for number in count(1))
    return next(folder for folder in folders if not os.path.lexists(folder))


def check_run_folder(folder: Path) -> None:
    """A run may go to a new or empty folder, or over an earlier run."""
    _check_writable(folder)
    if folder.is_dir() and format_version(folder) is None and any(folder.iterdir()):
        raise InputError(
            f"{folder} holds other files and is not a fitgap run. Choose another --out."
        )


def check_output_file(path: Path, suffix: str, data: Path) -> None:
    if path.suffix.lower() != suffix or path.is_dir():
        kind = suffix[1:].upper()
        raise InputError(
            f"The output is written as {kind}, not to {path}. Give --out FILE{suffix}."
        )
    _check_writable(path.parent)
    if path.exists() and data.exists() and path.samefile(data):
        raise InputError(f"{path} is the input. Choose another --out.")


def write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    """Nothing is replaced until every file is safely on disk."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder, prefix=".fitgap-") as scratch:
            for name, content in files.items():
                with Path(scratch, name).open("wb") as file:
                    file.write(content)
                    file.flush()
                    os.fsync(file.fileno())
            for name in files:
                Path(scratch, name).replace(folder / name)
    except OSError as error:
        raise InputError(
            f"Cannot write to {folder}: {error.strerror}. Choose another --out."
        ) from error


def write_predictions(frame: pd.DataFrame, path: Path) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    safe = frame.apply(lambda cells: cells if is_numeric_dtype(cells) else _inert(cells))
    text = safe.to_csv(index=False, header=_inert(frame.columns.to_series()).tolist())
    write_files(path.parent, {path.name: text.encode(errors="surrogateescape")})


def _inert(cells: pd.Series) -> pd.Series:
    text = cells.astype("string[python]").fillna("")
    return text.mask(text.str.contains(_FORMULA), "'" + text)


def _check_writable(folder: Path) -> None:
    try:
        nearest = next(path for path in (folder, *folder.parents) if path.exists())
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise InputError(
            f"Cannot write to {folder}: {error.strerror}. Choose another --out."
        ) from error
