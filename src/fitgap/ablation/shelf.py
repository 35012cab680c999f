"""Finished trainings on disk, a folder each."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fitgap.jobs.folders import Kind, locked
from fitgap.jobs.inputs import digest
from fitgap.output import write_files

_TRAININGS, _RECORD = "trainings", "training.json"
_VERSION = version("fitgap")  # a training may well use it
_STUDY = Kind("a study", lambda folder: (folder / _TRAININGS).is_dir())


@dataclass(frozen=True)
class Shelf:
    """A training is known by a `key` of plain values, which holds all that decides its result."""

    root: Path

    @staticmethod
    @contextmanager
    def claimed(root: Path) -> Iterator["Shelf"]:
        _STUDY.check(root)
        with locked(root):
            yield Shelf(root)

    def folder(self, key: object) -> Path:
        return self.root / _TRAININGS / digest(json.dumps([_VERSION, key]).encode())

    def read(self, key: object) -> dict[str, Any]:
        """Empty if there is no whole record."""
        with suppress(OSError, ValueError, TypeError):
            return dict(json.loads((self.folder(key) / _RECORD).read_bytes()))
        return {}

    def forget(self, key: object) -> None:
        (self.folder(key) / _RECORD).unlink(missing_ok=True)

    def write(self, key: object, record: dict[str, Any]) -> None:
        write_files(self.folder(key), {_RECORD: json.dumps(record, indent=1).encode()})
