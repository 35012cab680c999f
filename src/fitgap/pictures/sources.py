"""Whatever users hold their images in, as an album."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from fitgap.errors import InputError
from fitgap.pictures.album import Album, Entry
from fitgap.pictures.arrays import of_arrays, read_npz
from fitgap.pictures.folders import is_image_name, list_classes, list_images

One = str | os.PathLike[str] | NDArray[Any] | Image.Image
ImageSource = One | Sequence[One] | Mapping[str, Any]


def holds_images(source: object) -> bool:
    if not isinstance(source, str | os.PathLike):
        return isinstance(source, Mapping) and "images" in source
    path = Path(source).expanduser()
    if os.path.isdir(path):  # noqa: PTH112  (Path.is_dir raises for a name too long)
        return path.suffix.lower() != ".parquet"
    return path.suffix.lower() == ".npz" or is_image_name(path)


def labelled_album(source: object, unwrap: bool = True) -> Album:
    if not holds_images(source):
        raise InputError("The test data must be images too: a folder of class folders, or an .npz.")
    if isinstance(source, Mapping):
        return of_arrays(source, str(source.get("name", "the arrays")), labelled=True)
    path = Path(source).expanduser()  # type: ignore[arg-type]
    if path.is_dir():
        return list_classes(path, unwrap)
    if is_image_name(path):
        raise InputError(f"{path.name} is one image. Give a folder with a folder for each class.")
    return read_npz(path, labelled=True)


def unlabelled_album(source: Any, colour: bool = True) -> Album:
    """Files are named as they were given, or by their path within the folder that was.

    If `colour` is expected, an array of shape (3, H, W) is one image rather than three grey ones.
    """
    if hasattr(source, "__array__") and not hasattr(
        source, "columns"
    ):  # also tensors, and series of paths
        source = np.asarray(source.detach().cpu() if hasattr(source, "detach") else source)
        source = source.tolist() if source.dtype.kind in "OU" and source.ndim == 1 else source
    if isinstance(source, list | tuple):
        if not source:
            raise InputError("The list of images is empty. Give at least one.")
        entries = [entry for each in source for entry in unlabelled_album(each).entries]
        return Album("the list", [_numbered(entry, index) for index, entry in enumerate(entries)])
    if isinstance(source, Image.Image):
        return Album("the image", [Entry(source, "images[0]")])
    if isinstance(source, np.ndarray):
        shape = source.shape
        alone = len(shape) == 2 or (
            len(shape) == 3 and (shape[2] < 4 + (shape[0] > 4) or (colour and shape[0] == 3))
        )
        return of_arrays({"images": source[None] if alone else source}, "the array", False)
    if isinstance(source, Mapping):
        return of_arrays(source, "the arrays", labelled=False)
    if not isinstance(source, str | os.PathLike) or not holds_images(source):
        what = source if isinstance(source, str | os.PathLike) else type(source).__name__
        raise InputError(
            f"Expected images, not {what}. Give an image file, a folder or an .npz; from Python "
            "also an array, a PIL image or a list."
        )
    path = Path(source).expanduser()
    if path.is_dir():
        return list_images(path)
    if is_image_name(path):
        return Album(path.name, [Entry(path, str(source))])
    return read_npz(path, labelled=False)


def _numbered(entry: Entry, index: int) -> Entry:
    return entry if isinstance(entry.picture, Path) else Entry(entry.picture, f"images[{index}]")
