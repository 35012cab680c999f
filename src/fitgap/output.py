"""Write files without harming what is already on disk."""

import errno
import json
import os
import tempfile
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from fitgap.errors import InputError


class Unwritable(InputError):
    """The disk is full, or the place is not the user's to write in."""


def check_output_file(path: Path, suffix: str, data: Path, option: str = "--out") -> None:
    if path.suffix.lower() != suffix or path.is_dir():
        kind = suffix[1:].upper()
        raise InputError(
            f"The output is written as {kind}, not to {path}. Give {option} FILE{suffix}."
        )
    check_writable(path.parent)
    if path.exists() and data.exists() and path.samefile(data):
        raise InputError(f"{path} is the input. Choose another {option}.")


def check_output_folder(folder: Path, is_ours: Callable[[Path], bool], refusal: str) -> None:
    """Results may go to a new or empty folder, or over earlier ones of their kind."""
    check_writable(folder)
    if folder.is_dir() and not is_ours(folder) and any(folder.iterdir()):
        raise InputError(f"{folder} holds other files and {refusal}")


def json_values(record: Mapping[str, Any]) -> dict[str, Any]:
    """As JSON would give it back, with None for any value that is not finite."""
    plain: dict[str, Any] = json.loads(
        json.dumps(record, default=str), parse_constant=lambda _: None
    )
    return plain


def write_files(folder: Path, files: Mapping[str, bytes | Iterable[bytes]]) -> None:
    """Nothing is replaced until every file is safely on disk."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder, prefix=".fitgap-") as scratch:
            for name, content in files.items():
                with Path(scratch, name).open("wb") as file:
                    file.writelines([content] if isinstance(content, bytes) else content)
                    file.flush()
                    os.fsync(file.fileno())
            for name in files:
                Path(scratch, name).replace(folder / name)
    except OSError as error:
        raise unwritable(folder, error) from error


def check_writable(folder: Path) -> None:
    try:
        nearest = next(path for path in (folder, *folder.parents) if path.exists())
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise unwritable(folder, error) from error


def unwritable(folder: Path, error: OSError) -> Unwritable:
    is_full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
    fix = "Free some space and run the same command again." if is_full else "Choose another place."
    return Unwritable(f"Cannot write to {folder}: {error.strerror}. {fix}")
