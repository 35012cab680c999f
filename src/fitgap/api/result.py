"""What `fit` returns."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fitgap.api.model import Model
from fitgap.api.model_files import model_files
from fitgap.api.runs import RUN
from fitgap.jobs.folders import locked
from fitgap.output import json_values, write_files
from fitgap.report import sentences
from fitgap.report.page import render_page
from fitgap.study.records import Study


@dataclass(frozen=True, repr=False)
class FitResult(Model):
    """The final model, with the `study` that led to it."""

    study: Study

    def to_dict(self) -> dict[str, Any]:
        """The contents of `result.json`: plain values, with None for any that is not finite."""
        return json_values(self.study.to_dict())

    def save(self, out: str | os.PathLike[str]) -> Path:
        """Write the run to a new or empty folder, or over an earlier run."""
        folder = Path(out).expanduser()
        RUN.check(folder)
        files = {
            "report.html": render_page(self.study).encode(errors="replace"),
            "result.json": json.dumps(self.to_dict(), indent=1).encode(),
        }
        with locked(folder):
            write_files(folder, model_files(self) | files)
        return folder

    def __repr__(self) -> str:
        return f"<fitgap result. {sentences.verdict(self.study)} {sentences.outcome(self.study)}>"
