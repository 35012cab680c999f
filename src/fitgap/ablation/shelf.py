"""Finished trainings on disk, a folder each."""

import hashlib
import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fitgap.errors import InputError
from fitgap.output import check_writable, write_files

_TRAININGS, _RECORD = "trainings", "training.json"


@dataclass(frozen=True)
class Shelf:
    """A training is known by a `key` of plain values, which holds all that decides its result."""

    root: Path

    def __post_init__(self) -> None:
        check_writable(self.root)
        if self.root.is_dir() and any(self.root.iterdir()) and not self.holds_a_study:
            raise InputError(f"{self.root} holds other files and is not a study. Choose another.")

    @property
    def holds_a_study(self) -> bool:
        return (self.root / _TRAININGS).is_dir()

    def folder(self, key: object) -> Path:
        return self.root / _TRAININGS / hashlib.sha256(json.dumps(key).encode()).hexdigest()[:16]

    def read(self, key: object) -> dict[str, Any]:
        """Empty if there is no whole record."""
        with suppress(OSError, ValueError, TypeError):
            return dict(json.loads((self.folder(key) / _RECORD).read_bytes()))
        return {}

    def forget(self, key: object) -> None:
        (self.folder(key) / _RECORD).unlink(missing_ok=True)

    def write(self, key: object, record: dict[str, Any]) -> None:
        write_files(self.folder(key), {_RECORD: json.dumps(record, indent=1).encode()})
