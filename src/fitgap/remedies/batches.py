"""A user's data as batches in order, with its augmentation off."""

import copy
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.utils import data
from torch.utils.data import DataLoader, Dataset, IterableDataset

from fitgap.errors import InputError

_BATCH, _PROBED = 256, 32
_TRANSFORMS = ("transform", "transforms")
_TARGETS = ("labels", "label", "targets", "target", "y")
_COVER_ALL = data.RandomSampler, data.WeightedRandomSampler, data.DistributedSampler


def plain_batches(source: Any, name: str, like: Any = None) -> Iterable[Any]:
    """Every row once. `like` is other data whose transform may stand in for a random one."""
    if isinstance(source, tuple | list) and source and all(map(_is_array, source)):
        if len({len(part) for part in source}) > 1:
            raise InputError(f"The {name} inputs and targets differ in length.")
        return zip(*(_tensor(part).split(_BATCH) for part in source), strict=True)
    if not isinstance(source, Dataset | DataLoader):
        raise InputError(
            f"The {name} data must be a DataLoader, a Dataset or (inputs, targets), "
            f"not {type(source).__name__}."
        )
    loader = source if isinstance(source, DataLoader) else DataLoader(source, _BATCH // 4)
    if isinstance(loader.dataset, IterableDataset):
        return loader
    batches, collate = _in_order(loader), loader.collate_fn
    dataset = unaugmented(loader.dataset, name, getattr(like, "dataset", like), batches)
    if batches and loader.batch_sampler:
        rows = batches[0][:_PROBED]
        if not same(*(collate([dataset[row] for row in rows]) for _ in range(2))):
            raise _augmented(name, "collate_fn")
    order = {"batch_sampler": batches}
    if loader.batch_sampler is None:
        order = {"sampler": [row for (row,) in batches], "batch_size": None}  # type: ignore[dict-item]
    shared = {key: getattr(loader, key) for key in ("num_workers", "worker_init_fn", "pin_memory")}
    return DataLoader(dataset, collate_fn=collate, **order, **shared)  # type: ignore[arg-type]


def unaugmented(
    dataset: Any, name: str, like: Any = None, batches: Sequence[Sequence[Any]] | None = None
) -> Any:
    """The dataset if its items hold still, or else a copy with a transform that does."""
    every = range(len(dataset)) if batches is None else (r for rows in batches for r in rows)
    rows = list(islice(every, _PROBED))
    for candidate in _candidates(dataset, like):
        if all(same(candidate[row], candidate[row]) for row in rows):
            return candidate
    raise _augmented(name, "transform")


def split_batch(batch: Any) -> tuple[tuple[Any, ...] | dict[str, Any], Any]:
    """The model's arguments, and the targets, of a batch or of one item."""
    if isinstance(batch, Mapping) and (key := next((k for k in _TARGETS if k in batch), None)):
        return {k: each for k, each in batch.items() if k != key and _is_array(each)}, batch[key]
    if isinstance(batch, tuple | list) and len(batch) > 1:
        return tuple(batch[:-1]), batch[-1]
    raise InputError("Each item of the data must be (inputs, target), or a dict with 'labels'.")


def same(first: Any, second: Any) -> bool:
    """Whether two items or batches hold the same values."""
    if isinstance(first, Mapping):
        return same([*first.items()], [*second.items()])
    if isinstance(first, tuple | list):
        return len(first) == len(second) and all(map(same, first, second))
    if isinstance(first, Tensor):
        return first.shape == second.shape and torch.equal(first.nan_to_num(), second.nan_to_num())
    if isinstance(first, np.ndarray | np.generic | Image.Image | float):
        first, second = np.asarray(first), np.asarray(second)
        return np.array_equal(first, second, equal_nan=first.dtype.kind == "f")
    return not isinstance(first, int | str | bytes) or bool(first == second)


def _candidates(dataset: Any, like: Any) -> Iterator[Any]:
    from fitgap.augment.pipeline import Pipeline

    yield dataset
    yield _altered(dataset, lambda _, each: each.eval() if isinstance(each, Pipeline) else each)
    if lent := _transforms_of(like):
        yield _altered(dataset, lent.get)


def _altered(dataset: Any, change: Callable[[str, Any], Any]) -> Any:
    """A shallow copy, down through the datasets that it wraps, with attributes changed."""
    if isinstance(dataset, list):
        return [_altered(each, change) for each in dataset]
    dataset = copy.copy(dataset)
    for key, each in list(getattr(dataset, "__dict__", {}).items()):
        wraps = isinstance(each, Dataset) or key == "datasets"
        vars(dataset)[key] = _altered(each, change) if wraps else change(key, each)
    return dataset


def _transforms_of(dataset: Any) -> dict[str, Any]:
    own = getattr(dataset, "__dict__", {})
    found = {key: own[key] for key in _TRANSFORMS if key in own}
    inner = next((each for each in own.values() if isinstance(each, Dataset)), None)
    return found if any(found.values()) or inner is None else _transforms_of(inner)


def _in_order(loader: DataLoader[Any]) -> list[list[Any]]:
    """A sampler that picks a subset is obeyed; one that shuffles, repeats or drops is not."""
    if loader.batch_size is None and loader.batch_sampler is not None:
        return [list(rows) for rows in loader.batch_sampler]
    sampler, size = loader.sampler, loader.batch_size or 1
    whole = isinstance(sampler, _COVER_ALL)
    rows = list(range(len(loader.dataset)) if whole else sampler)  # type: ignore[arg-type]
    return [rows[start : start + size] for start in range(0, len(rows), size)]


def _is_array(value: object) -> bool:
    return isinstance(value, Tensor | np.ndarray)


def _tensor(values: Any) -> Tensor:
    if isinstance(values, Tensor):
        return values
    return torch.tensor(
        values, dtype=torch.get_default_dtype() if values.dtype.kind == "f" else None
    )


def _augmented(name: str, part: str) -> InputError:
    return InputError(
        f"The {name} data is augmented: two reads of it differ. "
        f"Give the same rows without the random part of their {part}."
    )
