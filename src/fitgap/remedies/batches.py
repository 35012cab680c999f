"""A user's data as batches in order, with its augmentation off."""

import hashlib
import inspect
from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from itertools import islice
from pathlib import PurePath
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn
from torch.utils import data
from torch.utils.data import DataLoader, Dataset, IterableDataset

from fitgap.errors import InputError
from fitgap.remedies.replicas import parts_of, replica

_BATCH, _PROBED = 256, 32
_TRANSFORMS = ("transform", "transforms")
_TARGETS = ("labels", "label", "targets", "target", "y")
TRANSFORMERS_INPUTS = "input_ids", "pixel_values", "input_values", "input_features"
_COVER_ALL = (
    data.SequentialSampler,
    data.RandomSampler,
    data.WeightedRandomSampler,
    data.DistributedSampler,
)


def plain_batches(source: Any, name: str, like: Any = None) -> Iterable[Any]:
    """Every row once. `like` is other data whose transform may stand in for a random one."""
    if isinstance(source, tuple | list) and source and all(map(_is_array, source)):
        if len({len(part) for part in source}) > 1:
            raise InputError(f"The {name} inputs and targets differ in length.")
        return zip(*(_tensor(part).split(_BATCH) for part in source), strict=True)
    if not (is_dataset(source) or isinstance(source, DataLoader)):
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
        if len({digest(collate([dataset[row] for row in rows])) for _ in range(3)}) > 1:
            raise _augmented(name, "collate_fn")
    order = {"batch_sampler": batches}
    if loader.batch_sampler is None:
        order = {"sampler": [row for (row,) in batches], "batch_size": None}  # type: ignore[dict-item]
    shared = {key: getattr(loader, key) for key in ("num_workers", "worker_init_fn", "pin_memory")}
    return DataLoader(dataset, collate_fn=collate, **order, **shared)  # type: ignore[arg-type]


def is_dataset(value: object) -> bool:
    """A DataLoader asks no more of one than items and a length."""
    is_other = isinstance(value, str | bytes | Mapping | tuple | list) or _is_array(value)
    return isinstance(value, Dataset) or (
        hasattr(value, "__getitem__") and isinstance(value, Sized) and not is_other
    )


def unaugmented(
    dataset: Any, name: str, like: Any = None, batches: Sequence[Sequence[Any]] | None = None
) -> Any:
    """The dataset if its items hold still, or else a copy with a transform that does."""
    every = range(len(dataset)) if batches is None else (r for rows in batches for r in rows)
    rows = list(islice(every, _PROBED))
    for candidate in _candidates(dataset, like):
        if all(digest(candidate[row]) == digest(candidate[row]) for row in rows):
            return candidate
    raise _augmented(name, "transform")


def split_batch(batch: Any) -> tuple[tuple[Any, ...] | dict[str, Any], Any]:
    """The model's arguments, and the targets, of a batch or of one item."""
    if isinstance(batch, Mapping) and (key := next((k for k in _TARGETS if k in batch), None)):
        return {k: each for k, each in batch.items() if k != key and _is_array(each)}, batch[key]
    if isinstance(batch, tuple | list) and len(batch) > 1:
        return tuple(batch[:-1]), batch[-1]
    raise InputError("Each item of the data must be (inputs, target), or a dict with 'labels'.")


def model_arguments(batch: Any, model: nn.Module) -> tuple[Any, Tensor]:
    """What to `call` it with, and the targets. What it does not take, such as IDs, stays out."""
    takes = inspect.signature(
        model.forward if hasattr(model.forward, "__code__") else lambda x: x
    ).parameters
    is_open = any("VAR" in each.kind.name for each in takes.values())
    if isinstance(batch, tuple | list) and len(takes) == 1 and not is_open:
        batch = batch[:2]
    inputs, targets = split_batch(batch)
    if not isinstance(targets, Tensor):
        raise InputError(f"The targets of a batch must be a tensor, not {targets!r:.60}.")
    if isinstance(inputs, tuple):
        return inputs if inputs[1:] else inputs[0], targets
    if inputs.keys() & {*TRANSFORMERS_INPUTS} and "labels" in takes:
        return {k: v for k, v in inputs.items() if k in takes} | {"labels": targets}, targets
    named = {key: each for key, each in inputs.items() if key in takes}
    return named or max(inputs.values(), key=lambda each: each.ndim), targets


def rows_of(loader: DataLoader[Any]) -> Sequence[Any]:
    """The indices that it reads. A sampler that shuffles, repeats or drops still means them all."""
    batches: Any = loader.batch_sampler
    while hasattr(batches, "batch_sampler"):  # as Accelerate wraps one
        batches = batches.batch_sampler
    if batches is not None and not hasattr(batches, "sampler"):
        return [row for rows in replica(batches) for row in rows]
    sampler: Any = loader.sampler if batches is None else batches.sampler
    if isinstance(sampler, _COVER_ALL):
        over = getattr(sampler, "data_source", getattr(sampler, "weights", loader.dataset))
        return range(len(over))  # type: ignore[arg-type]
    return sampler.indices if hasattr(sampler, "indices") else list(replica(sampler))


def digest(item: Any) -> int:
    """Equal for items or batches that hold the same values."""
    if isinstance(item, Mapping | tuple | list):
        parts = item.values() if isinstance(item, Mapping) else item
        content = repr([digest(each) for each in parts]).encode()
    elif isinstance(item, Tensor):
        content = (
            item.detach()
            .to_dense()
            .cpu()
            .contiguous()
            .flatten()
            .view(torch.uint8)
            .numpy()
            .tobytes()
        )
    elif isinstance(item, np.ndarray | Image.Image) and np.asarray(item).dtype != object:
        content = item.tobytes()
    else:
        is_plain = isinstance(item, int | float | str | bytes | np.generic | PurePath)
        content = repr(item).encode() if is_plain else repr(digest(parts_of(item))).encode()
    return int.from_bytes(hashlib.blake2b(content, digest_size=8).digest())


def _candidates(dataset: Any, like: Any) -> Iterator[Any]:
    from fitgap.augment.pipeline import Pipeline

    yield replica(dataset)
    yield replica(dataset, lambda _, __, each: each.eval() if isinstance(each, Pipeline) else each)
    if lent := _transforms_of(like):
        yield replica(
            dataset,
            lambda owner, key, each: lent.get(key, each) if is_dataset(owner) else each,
        )


def _transforms_of(dataset: Any) -> dict[str, Any]:
    own = getattr(dataset, "__dict__", {})
    found = {key: own[key] for key in _TRANSFORMS if key in own}
    inner = next((each for each in own.values() if is_dataset(each)), None)
    return found if any(found.values()) or inner is None else _transforms_of(inner)


def _in_order(loader: DataLoader[Any]) -> list[list[Any]]:
    if loader.batch_size is None and loader.batch_sampler is not None:
        return [list(rows) for rows in replica(loader.batch_sampler)]
    rows, size = rows_of(loader), loader.batch_size or 1
    return [list(rows[start : start + size]) for start in range(0, len(rows), size)]


def _is_array(value: object) -> bool:
    return hasattr(value, "__array__")


def _tensor(values: Any) -> Tensor:
    if isinstance(values, Tensor):
        return values
    values = np.asarray(values)
    return torch.tensor(
        values, dtype=torch.get_default_dtype() if values.dtype.kind == "f" else None
    )


def _augmented(name: str, part: str) -> InputError:
    return InputError(
        f"The {name} data is augmented: two reads of it differ. "
        f"Give the same rows without the random part of their {part}."
    )
