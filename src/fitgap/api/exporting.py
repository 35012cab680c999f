"""`fitgap.export`."""

import os
import timeit
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from fitgap.api.model import Model
from fitgap.api.model_files import load
from fitgap.errors import InputError
from fitgap.output import check_output_file, write_files
from fitgap.portable.network import Whole
from fitgap.portable.readers import Port
from fitgap.training.networks.head import Head
from fitgap.training.networks.own.factory import Build

_NEEDED = "onnx", "onnxruntime", "onnxscript"
_LARGEST = 2e9  # bytes, of a protobuf
_BATCH, _OF_IMAGES = 1000, 16


@dataclass(frozen=True)
class Exported:
    """`about` is also in the file's metadata. `seconds` are onnxruntime's, by rows in a call."""

    path: Path
    size: int
    seconds: dict[int, float]
    about: dict[str, Any]


def export(
    run: str | os.PathLike[str] | Model,
    out: str | os.PathLike[str],
    *,
    single: bool = False,
    model: Build | str | None = None,
) -> Exported:
    """Write a model as ONNX, with its encoding, calibration, threshold and class names inside.

    Args:
        run: The folder that `fit` wrote, or a model.
        out: The .onnx file to write.
        single: Only one network of the ensemble: smaller and quicker, and usually a little worse.
        model: Your own model's factory, if the run was fitted on one.
    """
    check_output_file(path := Path(out).expanduser(), ".onnx", Path())
    if not all(map(find_spec, _NEEDED)):
        raise InputError(f"Export needs ONNX. Install it with: pip install {' '.join(_NEEDED)}")
    from fitgap.portable.graph import PREDICTION, PROBABILITIES, blaming_the_exporter, graph_of

    fitted = run if isinstance(run, Model) else load(run, model)
    ensemble = fitted.ensemble.single if single else fitted.ensemble
    uses_heads = any(isinstance(team.network, Head) for team in ensemble.teams)
    whole = Whole(fitted.encoder, ensemble, fitted.backbone if uses_heads else None)
    if taken := {port.name for port in whole.ports} & {PREDICTION, PROBABILITIES}:
        raise InputError(f"The file's output is named {taken.pop()!r}, as a column is. Rename it.")
    if sum(each.nbytes for team in ensemble.teams for each in team.weights.values()) > _LARGEST:
        raise InputError("The ensemble is over ONNX's limit of 2 GB. Add --single.")
    positive = ensemble.decision.positive
    about = {
        "target": fitted.target.name,
        "classes": fitted.classes,
        "threshold": None
        if positive is None
        else {"positive": fitted.classes[positive], "value": ensemble.decision.threshold},
        "class_weights": ensemble.decision.weights,
        "networks": sum(len(team.temperatures) for team in ensemble.teams),
        "test_scores": fitted.scores.get("single" if single else "ensemble"),
        "inputs": {p.name: {"meaning": p.meaning, "levels": p.levels} for p in whole.ports},
    }
    content = graph_of(whole, fitted.classes, ensemble.decision, about).SerializeToString()
    with blaming_the_exporter():
        timed = _latencies(content, whole.ports)
    write_files(path.parent, {path.name: content})
    return Exported(path, len(content), timed, about)


def _latencies(content: bytes, ports: list[Port]) -> dict[int, float]:
    """Running it also shows that it takes any number of rows."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])

    def seconds(rows: int) -> float:
        feed = {port.name: _rows(port, rows) for port in ports}
        return min(timeit.repeat(lambda: session.run(None, feed), number=1, repeat=5))

    batch = _OF_IMAGES if ports[0].example.ndim > 3 else _BATCH
    return {rows: seconds(rows) for rows in (1, batch)}


def _rows(port: Port, count: int) -> Any:
    one = np.array(port.levels[:1], object) if port.levels else port.example[:1].numpy()
    return one.repeat(count, axis=0)
