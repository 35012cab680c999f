"""What `fit` returns."""

import json
import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from fitgap.api.model import Model
from fitgap.api.model_files import model_files
from fitgap.api.prediction_files import as_csv
from fitgap.api.runs import DESCRIPTION, REFIT, RESULT, RUN, WEIGHTS, format_version
from fitgap.jobs.folders import locked
from fitgap.output import json_values, write_files
from fitgap.report import sentences
from fitgap.report.page import render_page
from fitgap.study.records import Study


@dataclass(frozen=True, repr=False, kw_only=True)
class FitResult(Model):
    """The final model, with the `study` that led to it.

    `test_predictions` and `out_of_fold` have a row's number or an image's name, its `actual` target
    and the predictions. `refit` is the model trained again on every row, if that was asked for.
    """

    study: Study
    test_predictions: pd.DataFrame
    out_of_fold: pd.DataFrame
    refit: Model | None = None

    def to_dict(self) -> dict[str, Any]:
        """The contents of `result.json`: plain values, with None for any that is not finite."""
        refit = self.refit and {
            "folder": REFIT,
            "rows": sum(self.study.rows.values()),
            "scored": False,
        }
        return json_values(self.study.to_dict() | {"refit": refit})

    def save(self, out: str | os.PathLike[str]) -> Path:
        """Write the run to a new or empty folder, or over an earlier run."""
        RUN.check(folder := Path(out).expanduser())
        files: dict[str, Any] = {
            "report.html": render_page(self.study, bool(self.refit)).encode(errors="replace"),
            RESULT: json.dumps(self.to_dict(), indent=1).encode(),
            "test_predictions.csv": as_csv([self.test_predictions]),
            "out_of_fold.csv": as_csv([self.out_of_fold]),
        }
        with locked(folder):
            if self.refit:
                RUN.check(folder / REFIT)
                write_files(folder / REFIT, model_files(self.refit))
            write_files(folder, model_files(self) | files)
            if not self.refit and format_version(folder / REFIT):  # of the run that this replaces
                for name in DESCRIPTION, WEIGHTS:
                    (folder / REFIT / name).unlink(missing_ok=True)
                with suppress(OSError):
                    (folder / REFIT).rmdir()
        return folder

    def __repr__(self) -> str:
        return f"<fitgap result. {sentences.verdict(self.study)} {sentences.outcome(self.study)}>"
