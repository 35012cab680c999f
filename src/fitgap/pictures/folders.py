"""List a folder of images, and read each one's class and side from where it lies."""

import os
import re
import unicodedata
from collections.abc import Iterator
from functools import cache, lru_cache
from pathlib import Path

from PIL import Image

from fitgap import limits
from fitgap.errors import InputError
from fitgap.pictures.album import Album, Entry
from fitgap.wording import listed

FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "BMP", "GIF", "TIFF", "PPM", "JPEG2000", "TGA")

_SIDES = {"train": "train", "training": "train", "test": "test", "testing": "test"}
_SIDES |= dict.fromkeys(("val", "valid", "validation", "dev"), "val")
_PHONE_SUFFIXES = (".heic", ".heif")  # listed, so that they are named when they cannot be read

Parts = tuple[str, ...]


def is_image_name(path: Path) -> bool:
    return path.suffix.lower() in _suffixes()


def list_images(folder: Path) -> Album:
    """Every image at any depth, in order of path and without labels."""
    images, strays = [], []
    for parts in _walk(folder, (), set()):
        path, name = folder.joinpath(*parts), "/".join(parts)
        if is_image_name(path) and not parts[-1].startswith("."):
            images.append(Entry(path, name))
            limits.check_count("images", len(images), f"So far, {folder}", "Take a sample.")
        else:
            strays.append(name)
    if not images:
        raise InputError(
            f"{folder} holds no image ({', '.join(FORMATS)}). Give a folder with a folder of "
            "images for each class, or a table file."
        )
    return Album(folder.resolve().name, images, strays)


def list_classes(folder: Path, unwrap: bool = True) -> Album:
    """FOLDER/CLASS/..., or FOLDER/train/CLASS/... and so on. Images in no class are strays.

    With `unwrap`, a folder that holds everything, as unzipping makes one, is not a class.
    """
    album = list_images(folder)
    paths = _unwrapped([tuple(entry.name.split("/")) for entry in album.entries], unwrap)
    paths = _sides_first(paths)
    tops = sorted({parts[0] for parts in paths if len(parts) > 1})
    sides = {top: _side(top) for top in tops}
    # A class may well be called "train", but then its images lie directly in it.
    has_sides = any(len(parts) > 2 and sides[parts[0]] == "train" for parts in paths)
    if has_sides and sum(map(bool, sides.values())) == 1 and len(tops) > 1:
        others = listed([top for top in tops if not sides[top]])
        raise InputError(
            f"{folder} has a training folder beside {others}. Give the training folder itself, "
            "and any other with --test; or, if these are all classes, rename it."
        )
    if not has_sides and len(tops) > 1 and all(sides.values()):
        raise InputError(
            f"{folder} is split into {listed(tops)}, but has no training folder of class folders. "
            "Put each image in a folder named after its class, such as train/cats/."
        )
    by_top: dict[str, list[tuple[Entry, Parts]]] = {}
    for entry, parts in zip(album.entries, paths, strict=True):
        by_top.setdefault(parts[0] if has_sides else "", []).append((entry, parts[has_sides:]))

    entries, strays = [], list(album.strays)
    trained: set[str | None] = set()
    for top in sorted(by_top, key=lambda top: sides.get(top) != "train"):
        side = sides.get(top) if has_sides else "train"
        found, below = zip(*by_top[top], strict=True)
        labels = _classes(list(below), top, trained if side != "train" else None)
        trained |= set(labels) if side == "train" else set()
        for entry, label in zip(found, labels, strict=True):
            if side and label:
                entries.append(Entry(entry.picture, entry.name, label, side))
            else:
                strays.append(entry.name)
    if not entries:
        raise InputError(
            f"The images in {folder} are not in class folders. Put each in a folder named after "
            "its class, such as cats/ and dogs/."
        )
    return Album(album.name, entries, strays)


def _classes(paths: list[Parts], side: str, trained: set[str | None] | None) -> list[str | None]:
    """Within a `side` folder, a lone folder such as images/ is no class, unless training has it."""
    while True:
        labels = [unicodedata.normalize("NFC", p[0]).strip() if p[1:] else None for p in paths]
        named = set(filter(None, labels))
        nested = max(map(len, paths)) > 2
        if not (side and len(named) == 1 and (nested if trained is None else not named <= trained)):
            return labels
        paths = [parts[1:] or parts for parts in paths]


def _sides_first(paths: list[Parts]) -> list[Parts]:
    """CLASS/train/... reads as train/CLASS/..."""
    inner = {_side(parts[1]) if len(parts) > 2 else None for parts in paths if len(parts) > 1}
    outer = {_side(parts[0]) for parts in paths if len(parts) > 1}
    if "train" in inner and None not in inner and None in outer and len(inner) > 1:
        return [(parts[1], parts[0], *parts[2:]) if len(parts) > 2 else parts for parts in paths]
    return paths


@lru_cache(4096)
def _side(name: str) -> str | None:
    """Of names such as train, TrainSet, val2017 and seg_test."""
    words = [word.lower().removesuffix("set") for word in re.findall("[A-Z]?[a-z]+|[A-Z]+", name)]
    sides = {_SIDES[word] for word in words if word in _SIDES}
    return sides.pop() if len(sides) == 1 and len(words) <= 2 else None


def _unwrapped(paths: list[Parts], wanted: bool) -> list[Parts]:
    while wanted and len({p[0] for p in paths if len(p) > 1}) == 1 and max(map(len, paths)) > 2:
        paths = [parts[1:] for parts in paths]
    return paths


def _walk(folder: Path, parts: Parts, above: set[Path]) -> Iterator[Parts]:
    """Links are followed, but not in a circle. Hidden folders hold only copies and settings."""
    if (real := folder.resolve()) in above:
        return
    try:
        with os.scandir(folder) as found:
            children = sorted((child.name, child.is_dir()) for child in found)
    except OSError as error:
        raise InputError(f"Cannot read {folder}: {error.strerror}. Check the path.") from error
    for name, is_folder in children:
        if not is_folder:
            yield (*parts, name)
        elif not name.startswith(".") and name not in ("__MACOSX", "@eaDir"):
            yield from _walk(folder / name, (*parts, name), above | {real})


@cache
def _suffixes() -> frozenset[str]:
    known = Image.registered_extensions()
    return frozenset(suffix for suffix in known if known[suffix] in FORMATS) | {*_PHONE_SUFFIXES}
