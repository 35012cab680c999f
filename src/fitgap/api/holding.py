"""Arrays, tensors and torch Datasets, in the forms that `fit` and `predict` read."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from PIL import Image
from torch.utils.data import DataLoader, IterableDataset, TensorDataset

from fitgap import limits
from fitgap.data.samples import GROUP, Labelled
from fitgap.errors import InputError
from fitgap.pictures.pixels import pixels_of
from fitgap.remedies.batches import is_dataset, split_batch, unaugmented
from fitgap.remedies.evaluation import is_one_hot
from fitgap.remedies.modules import own_randomness


def is_in_memory(data: object) -> bool:
    return isinstance(data, tuple | list | DataLoader | np.ndarray | torch.Tensor) or is_dataset(
        data
    )


def as_fit_data(data: Any, name: str, group: Any, as_is: bool, like: Any = None) -> Any:
    """A data frame or images for fitgap to encode; or `as_is`, arrays for a user's model."""
    if is_dataset(data) or isinstance(data, DataLoader):
        inputs, targets = read_dataset(data, name, like)
    elif isinstance(data, tuple | list) and len(data) == 2:
        inputs, targets = data
    else:
        raise InputError(f"Give {name} with its targets, as (inputs, targets).")
    values = as_array(targets)
    if is_one_hot(values):
        values = values.argmax(axis=1)
    if values.shape not in ((len(inputs),), (len(inputs), 1)):
        raise InputError(
            f"There are {len(inputs):,} rows in {name} but targets of shape {values.shape}. "
            "Give one class or number for each."
        )
    # In torch, whole numbers are classes by convention.
    are_classes = isinstance(targets, torch.Tensor) and not targets.is_floating_point()
    target = "label" if are_classes else "y"
    about = pd.DataFrame({target: values.ravel()})
    if group is not None:
        if np.shape(group) != (len(about),):
            raise InputError(
                f"For arrays, group must hold a value for each of {len(about):,} rows."
            )
        about.insert(0, GROUP, as_array(group))
    if not isinstance(inputs, pd.DataFrame):
        inputs = as_array(inputs)
        if as_is and not (inputs.dtype == np.uint8 and inputs.ndim > 2):
            return Labelled(name, inputs[:, None] if inputs.ndim == 1 else inputs, about)
        if inputs.ndim > 2:
            if group is not None:
                raise InputError("Images in arrays cannot be grouped. Give them as float tensors.")
            return {"images": inputs, "labels": values.ravel(), "name": name}
    frame = as_frame(inputs).reset_index(drop=True)
    about.columns = [f"{each} (given)" if each in frame else each for each in about]
    frame = pd.concat([frame, about], axis=1)
    frame.attrs["name"] = name
    return frame


def as_frame(rows: Any) -> pd.DataFrame:
    """An array's columns are x0, x1 and so on."""
    if isinstance(rows, pd.DataFrame):
        return rows
    if (values := as_array(rows)).ndim != 2:
        raise InputError(f"Expected an array of (rows, columns), not of shape {values.shape}.")
    return pd.DataFrame(values).add_prefix("x")


def as_array(values: Any) -> NDArray[Any]:
    if is_dataset(values) or isinstance(values, DataLoader):
        return as_array(read_dataset(values, "the dataset", labelled=False)[0])
    if isinstance(values, torch.Tensor):
        return (values.float() if values.dtype == torch.bfloat16 else values).numpy(force=True)
    try:
        return np.asarray(values)
    except ValueError as error:
        raise InputError("The rows differ in shape. Pad or resize them to one.") from error


def read_dataset(
    source: Any, name: str, like: Any = None, labelled: bool = True
) -> tuple[Any, Any]:
    """Every item once, unaugmented."""
    if isinstance(source, DataLoader):
        raise InputError("fitgap makes its own batches. Give the loader's dataset instead.")
    if type(source) is TensorDataset and len(source.tensors) == 2:
        return source.tensors[0], source.tensors[1]
    if isinstance(source, IterableDataset) or not hasattr(source, "__len__") or not len(source):
        raise InputError(f"The dataset of {name} must have a length, and at least one item.")
    with own_randomness(0):
        source = unaugmented(source, name.removeprefix("the "), like)
        first = _item(source[0], labelled)[0]
        limits.check_memory(2 * len(source) * first.nbytes, f"Reading {name}")
        inputs, targets = zip(
            *(_item(source[i], labelled) for i in range(len(source))), strict=True
        )
    labels = as_array(targets)
    return as_array(inputs), torch.from_numpy(labels) if labels.dtype.kind in "iu" else labels


def _item(item: Any, labelled: bool) -> tuple[NDArray[Any], Any]:
    if not labelled and not isinstance(item, Mapping):
        item = item[0] if isinstance(item, tuple | list) else item, 0
    inputs, target = split_batch(item)
    first, *others = inputs.values() if isinstance(inputs, Mapping) else inputs
    if others:
        raise InputError("fit gives a model one tensor, so each item must be (input, target).")
    return pixels_of(first) if isinstance(first, Image.Image) else as_array(first), as_array(target)
