"""Images that are held in an array or an .npz file."""

import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fitgap import limits
from fitgap.errors import InputError
from fitgap.pictures.album import Album, Entry
from fitgap.pictures.pixels import bytes_or_floats
from fitgap.wording import listed

_HOW = "Save it with numpy.savez(path, images=images, labels=labels)."
_KEYS = ("images", "labels", "classes")


def read_npz(path: Path, labelled: bool) -> Album:
    try:
        with zipfile.ZipFile(path) as archive:
            limits.check_memory(2 * sum(f.file_size for f in archive.infolist()), f"Reading {path}")
        with np.load(path, allow_pickle=False) as file:
            arrays = {key: file[key] if key in _KEYS[: 1 + 2 * labelled] else None for key in file}
    except InputError:
        raise
    except ValueError as error:
        raise InputError(
            f"{path.name} is damaged or holds Python objects, which can run code when opened. "
            f"Use arrays of numbers or text, with all images of one size. {_HOW}"
        ) from error
    except (OSError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        cause = getattr(error, "strerror", None) or "it is damaged, or not an .npz file"
        raise InputError(f"Cannot read {path}: {cause}. {_HOW}") from error
    return of_arrays(arrays, path.name, labelled)


def of_arrays(arrays: Mapping[str, Any], name: str, labelled: bool) -> Album:
    """`images` is (N, H, W, C) or (N, H, W). `classes`, if there, names the numbers in `labels`."""
    if missing := [key for key in _KEYS[: 1 + labelled] if key not in arrays]:
        found = listed([repr(key) for key in arrays]) or "nothing"
        raise InputError(f"{name} has no {missing[0]!r}; it holds {found}. {_HOW}")
    images = _images(np.asarray(arrays["images"]), name)
    labels = _labels(arrays, len(images), name) if labelled else [None] * len(images)
    entries = [Entry(images[i], f"images[{i}]", label) for i, label in enumerate(labels)]
    named = labelled and "classes" in arrays
    return Album(name, entries, classes=_plain(np.ravel(arrays["classes"])) if named else ())


def _images(images: NDArray[Any], name: str) -> NDArray[Any]:
    shape = images.shape
    if images.ndim == 3:
        images = images[..., None]
    if images.ndim == 4 and images.shape[3] > 4 and images.shape[1] in (1, 3):
        images = images.transpose(0, 2, 3, 1)
    if images.ndim != 4 or images.shape[3] > 4 or min(images.shape[1:3]) < 4 or not images.size:
        raise InputError(
            f"The images of {name} have shape {shape}. They must be (N, H, W, C), at least 4 "
            "pixels a side, with up to 4 channels; or (N, H, W) if grey."
        )
    limits.check_count("images", len(images), name, "Take a sample.")
    limits.check_count("pixels", images.shape[1] * images.shape[2], f"An image of {name}", "")
    if images.dtype.kind == "f" and images.max() > 2 and (images == images.round()).all():
        images = images.astype(np.int32)  # bytes that were only cast
    return images if images.dtype == np.uint16 else bytes_or_floats(images)


def _labels(arrays: Mapping[str, Any], count: int, name: str) -> list[Any]:
    labels = np.asarray(arrays["labels"])
    if labels.ndim == 2 and labels.shape[1] == 1:
        labels = labels[:, 0]
    elif labels.ndim == 2 and np.isin(labels, (0, 1)).all() and (labels.sum(axis=1) == 1).all():
        labels = labels.argmax(axis=1)
    if labels.shape != (count,):
        raise InputError(
            f"{name} has {count:,} images but labels of shape {labels.shape}. Give one class each."
        )
    if labels.dtype.kind == "f":
        if not np.isfinite(labels).all() or (labels != labels.round()).any():
            raise InputError(
                f"The labels of {name} have fractions or gaps, but images are fitted to classes. "
                "Give each a whole number or a name."
            )
        labels = labels.astype(np.int64)
    if "classes" not in arrays or labels.dtype.kind not in "iu":
        return _plain(labels)
    classes = np.asarray(arrays["classes"])
    if classes.ndim != 1 or labels.min() < 0 or labels.max() >= len(classes):
        raise InputError(
            f"The labels of {name} run from {labels.min()} to {labels.max()}, which does not "
            f"number its {classes.size} classes from 0. Renumber them, or leave out 'classes'."
        )
    return _plain(classes[labels])


def _plain(labels: NDArray[Any]) -> list[Any]:
    if labels.dtype.kind == "S":
        labels = np.char.decode(labels, errors="replace")
    return list((labels if labels.dtype.kind in "biu" else labels.astype(str)).tolist())
