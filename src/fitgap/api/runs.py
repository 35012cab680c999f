"""How to tell the folders that `fit` and `explain` write. It imports no torch."""

from pathlib import Path
from typing import Literal

import pydantic

from fitgap.jobs.folders import Kind

DESCRIPTION, WEIGHTS, REFIT = "model.json", "model.safetensors", "refit"
EXPLANATION_FILE = "explanation.json"


class Header(pydantic.BaseModel):
    format: Literal["fitgap-run"]
    format_version: int


def format_version(folder: Path) -> int | None:
    """None if `folder` is not a run."""
    try:
        return Header.model_validate_json((folder / DESCRIPTION).read_bytes()).format_version
    except (OSError, pydantic.ValidationError):
        return None


RUN = Kind("a fitgap run", lambda folder: format_version(folder) is not None)
EXPLANATION = Kind("an explanation", lambda folder: (folder / EXPLANATION_FILE).exists())
