"""Finished trainings on disk, a folder each."""

import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fitgap.ablation.inputs import digest
from fitgap.output import check_output_folder, write_files

_TRAININGS, _RECORD = "trainings", "training.json"


@dataclass(frozen=True)
class Shelf:
    """A training is known by a `key` of plain values, which holds all that decides its result."""

    root: Path

    def __post_init__(self) -> None:
        refusal = "is not a study. Choose another."
        check_output_folder(self.root, lambda _: self.holds_a_study, refusal)

    @property
    def holds_a_study(self) -> bool:
        return (self.root / _TRAININGS).is_dir()

    def folder(self, key: object) -> Path:
        return self.root / _TRAININGS / digest(json.dumps(key).encode())

    def read(self, key: object) -> dict[str, Any]:
        """Empty if there is no whole record."""
        with suppress(OSError, ValueError, TypeError):
            return dict(json.loads((self.folder(key) / _RECORD).read_bytes()))
        return {}

    def forget(self, key: object) -> None:
        (self.folder(key) / _RECORD).unlink(missing_ok=True)

    def write(self, key: object, record: dict[str, Any]) -> None:
        write_files(self.folder(key), {_RECORD: json.dumps(record, indent=1).encode()})
