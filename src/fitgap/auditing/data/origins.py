"""Which stored rows a dataset's items come from, whatever is done to them on the way."""

import os
from collections.abc import Sequence
from pathlib import PurePath
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.utils.data import ConcatDataset, Dataset, Subset

from fitgap.auditing.data.fingerprints import Prints, as_numbers, row_prints
from fitgap.remedies.batches import digest

Rows = NDArray[np.int64]

_MOST_OBJECTS, _MOST_VALUES = 200_000, 400_000_000


class Origins(NamedTuple):
    """`places` are equal for one and the same stored row; `contents` also for copies of it."""

    places: Prints
    contents: Prints | None


def origins(dataset: Any, rows: Sequence[Any]) -> Origins | None:
    """None if that cannot be told."""
    if not (len(rows) and isinstance(rows[0], int | np.integer | Tensor)):
        return None
    if isinstance(rows, range):  # which NumPy would read one number at a time
        return _origins(dataset, np.arange(rows.start, rows.stop, rows.step))
    return _origins(dataset, np.asarray(rows))


def _origins(dataset: Any, rows: Rows) -> Origins | None:
    if isinstance(dataset, Subset):
        return _origins(dataset.dataset, np.asarray(dataset.indices)[rows])
    if isinstance(dataset, ConcatDataset):
        starts = [0, *dataset.cumulative_sizes]
        spans = zip(dataset.datasets, starts, starts[1:], strict=False)
        parts = [_origins(each, rows[(a <= rows) & (rows < b)] - a) for each, a, b in spans]
        known = [each for each in parts if each]
        contents = [each.contents for each in known if each.contents is not None]
        joined = np.concatenate(contents) if len(contents) == len(parts) else None
        return Origins(np.concatenate([each.places for each in known]), joined) if known else None
    own = (
        [dataset] if isinstance(dataset, list) else list(getattr(dataset, "__dict__", {}).values())
    )
    own = [part for each in own for part in (each if isinstance(each, tuple) else [each])]
    stores = [each for each in own if _is_store(each) and len(each)]
    whole = [each for each in stores if len(each) == len(dataset)]
    longer = [each for each in stores if len(each) > len(dataset)]
    indices = [each for each in whole if _are_indices(each)]
    if longer and indices and len(whole) == len(indices):
        whole, rows = longer, np.asarray(indices[0])[rows]
    store = max((each for each in whole if not _are_numbers(each)), key=_width, default=None)
    if store is None:
        return None
    if isinstance(store, Dataset):
        return _origins(store, rows)
    paths = (str(each) for each in own if isinstance(each, str | PurePath))
    folders = list(filter(os.path.isdir, paths))
    return Origins(_places(store, rows), _contents(store, rows, folders))


def _places(store: Any, rows: Rows) -> Prints:
    """Addresses, so that two slices of one array show the rows that they share."""
    if isinstance(store, Tensor):
        start, stride = store.data_ptr(), store.stride(0) * store.element_size()
    elif isinstance(store, np.ndarray):
        start, stride = store.ctypes.data, store.strides[0]
    else:
        start, stride = id(store) << 12, 1
    return (start + rows * stride).astype(np.uint64)


def _contents(store: Any, rows: Rows, folders: list[str]) -> Prints | None:
    if isinstance(store, list) or store.dtype == object:
        if len(rows) > _MOST_OBJECTS:
            return None
        # The same file name in two folders is two files.
        return np.array([digest((folders, store[row])) for row in rows.tolist()], np.uint64)
    if len(rows) * _width(store) > _MOST_VALUES or not len(rows):
        return None
    blocks = (
        store[block] for block in np.array_split(rows, 1 + len(rows) * _width(store) // 10**6)
    )
    return np.concatenate(
        [row_prints(as_numbers(b) if isinstance(b, Tensor) else b) for b in blocks if len(b)]
    )


def _is_store(value: object) -> bool:
    if isinstance(value, Tensor):
        return value.ndim > 0 and value.layout == torch.strided and not value.is_nested
    if isinstance(value, np.ndarray):
        return value.ndim > 0 and value.dtype.kind in "biufO"
    return isinstance(value, list | range) or (
        isinstance(value, Dataset) and hasattr(value, "__len__")
    )


def _are_numbers(store: Any) -> bool:
    """One number a row, as labels are, does not identify it."""
    return (
        not isinstance(store, Dataset)
        and (np.isscalar(store[0]) or getattr(store[0], "ndim", 1) == 0)
        and not isinstance(store[0], str)
    )


def _are_indices(store: Any) -> bool:
    if not _are_numbers(store):
        return False
    values = np.asarray(store)
    return values.dtype.kind in "iu" and len(np.unique(values)) > len(values) / 2


def _width(store: Any) -> int:
    """A rough measure of how much a row holds."""
    if isinstance(store, Dataset):
        return 10**9
    return (
        int(np.prod(first.shape))
        if hasattr(first := store[0], "shape")
        else 1 + isinstance(first, tuple | dict)
    )
