"""From what users pass to `predict` to a network's outputs: one way for tables, one for images."""

import warnings
from collections import Counter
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
from fitgap.errors import InputError
from fitgap.pictures.sources import holds_images, unlabelled_album
from fitgap.sheets.files import Source, read_blocks
from fitgap.training.backbone import Backbone
from fitgap.training.ensemble import Ensemble
from fitgap.wording import counted, listed

Predicted = tuple[pd.DataFrame, NDArray[np.float64]]  # the columns to keep, and the outputs

IMAGE_COLUMN = "image"
_IMAGES_AT_ONCE = 2048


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
    count, unknown, examples = 0, Counter[str](), {}
    for table in read_blocks(rows, [feature.column.name for feature in encoder.features]):
        kept = table.cells[list(dict.fromkeys(map(table.find, keep)))].reset_index(drop=True)
        yield kept, ensemble.predict(encoder.encode(table, np.arange(len(table))))
        count += len(table)
        for name, cells in encoder.unknown_levels(table):
            unknown[name] += len(cells)
            examples[name] = cells.iloc[0]
    for name in (name for name in unknown if unknown[name] > count / 2):
        message = (
            f"Most values of {name!r}, such as {examples[name]!r}, are none that training saw."
        )
        warnings.warn(f"{message} Check their spelling.", stacklevel=4)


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
    return pd.DataFrame(), ensemble.predict(encoder.encode(values, "the array"))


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
