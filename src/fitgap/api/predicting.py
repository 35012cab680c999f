"""From what users pass to `predict` to a network's outputs: one way for tables, one for images."""

import warnings
from collections.abc import Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray

from fitgap.api.holding import as_array, as_frame, is_in_memory
from fitgap.data.encoding import Encoder
from fitgap.data.images.inputs import ImageEncoder
from fitgap.data.samples import SampleEncoder
from fitgap.data.surprises import Surprises
from fitgap.errors import InputError
from fitgap.pictures.sources import holds_images, unlabelled_album
from fitgap.sheets.files import Source, read_blocks
from fitgap.sheets.table import Table
from fitgap.training.backbone import Backbone
from fitgap.training.ensemble import Ensemble
from fitgap.wording import counted, listed

Predicted = tuple[pd.DataFrame, NDArray[np.float64]]  # the columns to keep, and the outputs

IMAGE_COLUMN = "image"
_IMAGES_AT_ONCE = 2048
_NO_COLUMNS = pd.DataFrame()


def as_predictions(
    ensemble: Ensemble, kept: pd.DataFrame, outputs: NDArray[np.float64]
) -> pd.DataFrame:
    if classes := ensemble.objective.target.classes:
        frame = pd.DataFrame(outputs, columns=[f"p_{label}" for label in classes])
        best: NDArray[Any] = np.array(classes)[ensemble.decision.applied(outputs).argmax(axis=1)]
        if (unread := np.isnan(outputs[:, 0])).any():
            best = np.where(unread, np.array(None), best.astype(object))
        frame.insert(0, "prediction", best)
    else:
        frame = pd.DataFrame(outputs, columns=["prediction"])
    if clashes := [name for name in kept if name in frame]:
        raise InputError(f"Cannot keep {clashes[0]!r}: the predictions use that name. Rename it.")
    return pd.concat([kept, frame], axis=1) if len(kept.columns) else frame


def predict_table(
    encoder: Encoder, ensemble: Ensemble, rows: Source, keep: Sequence[str]
) -> Iterator[Predicted]:
    if holds_images(rows) or (isinstance(rows, list) and any(isinstance(r, Path) for r in rows)):
        raise InputError(
            "This model was fitted on a table. Give one table file, not images or a folder."
        )
    rows = as_frame(rows) if is_in_memory(rows) else rows
    names, surprises = [feature.column.name for feature in encoder.features], Surprises()
    for table in read_blocks(rows, names):
        for name in names:
            _check_column(table, name)
        kept = table.cells[list(dict.fromkeys(map(table.find, keep)))] if keep else _NO_COLUMNS
        inputs = encoder.encode(table, np.arange(len(table)), surprises.note)
        yield kept.reset_index(drop=True), ensemble.predict(inputs)
    messages = [*surprises.messages()]
    if skipped := table.skipped:
        rows_of = f"{table.name}, row{'s' * (len(skipped) > 1)} {listed(skipped)}"
        messages.append(f"No prediction for {rows_of}: taken for units, totals or notes.")
    for message in messages:
        warnings.warn(message, stacklevel=4)


def _check_column(table: Table, name: str) -> None:
    try:
        table.find(name)
    except InputError as error:
        fix = "The model reads it, so add it, or fit again without it (--drop)."
        raise InputError(f"{error} {fix}") from None


def predict_samples(
    encoder: SampleEncoder, ensemble: Ensemble, rows: object, keep: Sequence[str]
) -> Predicted:
    if keep or isinstance(rows, str | PathLike):
        raise InputError(
            "This model was fitted on arrays, so it reads no files and has no columns to keep. "
            "Give it an array, a tensor or a Dataset, from Python."
        )
    values = as_array(rows)
    values = values[:, None] if values.ndim == 1 and encoder.shape == (1,) else values
    return _NO_COLUMNS, ensemble.predict(encoder.encode(values, "the array"))


def predict_images(
    encoder: ImageEncoder,
    backbone: Backbone | None,
    ensemble: Ensemble,
    images: object,
    keep: Sequence[str],
) -> Predicted:
    """An image that cannot be read keeps its row, with no outputs."""
    if set(keep) - {IMAGE_COLUMN}:
        raise InputError("Images have no columns to keep, and are always named. Leave out --keep.")
    images = as_array(images) if isinstance(images, torch.utils.data.Dataset) else images
    entries = unlabelled_album(images, encoder.stored.channels == 3).entries
    blocks, unread = [], []
    for start in range(0, len(entries), _IMAGES_AT_ONCE):
        pictures, failures = encoder.encode(entries[start : start + _IMAGES_AT_ONCE])
        if backbone:  # its heads come last
            backbone.embed(
                pictures, ensemble.teams[-1].network.views, torch.device("cpu"), exact=True
            )
        blocks.append(ensemble.predict(pictures))
        blocks[-1][list(failures)] = np.nan
        unread += [f"{entries[start + row].name} ({why})" for row, why in failures.items()]
    if len(unread) == len(entries):
        raise InputError(f"Cannot read {listed(unread, 5)}. Give images such as JPEG or PNG.")
    if unread:
        count = counted(len(unread), "image")
        warnings.warn(
            f"No prediction for {count} that could not be read: {listed(unread)}.", stacklevel=3
        )
    return pd.DataFrame({IMAGE_COLUMN: [entry.name for entry in entries]}), np.concatenate(blocks)
