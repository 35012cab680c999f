"""How to tell the folders that `fit` and `explain` write. It imports no torch."""

from pathlib import Path
from typing import Any, Literal

import pydantic

from fitgap.jobs.folders import Kind

DESCRIPTION, WEIGHTS, REFIT = "model.json", "model.safetensors", "refit"
RESULT, EXPLANATION_FILE = "result.json", "explanation.json"


class Header(pydantic.BaseModel):
    format: Literal["fitgap-run"]
    format_version: int


def format_version(folder: Path) -> int | None:
    """None if `folder` is not a run."""
    try:
        return Header.model_validate_json((folder / DESCRIPTION).read_bytes()).format_version
    except (OSError, pydantic.ValidationError):
        return None


def scores_in(result: dict[str, Any]) -> dict[str, dict[str, float]]:
    """The test scores, by name, of the ensemble and of a single member, as far as it has them."""
    names = {key: each["name"] for key, each in result.get("metrics", {}).items()}
    threshold = result.get("details", {}).get("threshold") or {}
    return {
        model: {names.get(key, key): value for key, value in found.items() if value is not None}
        | threshold.get(part, {})
        for model, part in (("ensemble", "test"), ("single", "single"))
        if (found := result["final"].get(part))
    }


RUN = Kind("a fitgap run", lambda folder: format_version(folder) is not None)
EXPLANATION = Kind("an explanation", lambda folder: (folder / EXPLANATION_FILE).exists())
