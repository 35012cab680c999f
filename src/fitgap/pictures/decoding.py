"""Decode each picture once, upright and at one size, into a cache."""

import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from fitgap import limits
from fitgap.errors import InputError
from fitgap.pictures.album import Entry, Picture
from fitgap.pictures.cache import Cache
from fitgap.pictures.folders import FORMATS
from fitgap.pictures.pixels import LUMA, bytes_or_floats, pixels_of

THUMBNAIL = 12

_LUMA = np.array(LUMA, np.float32)
_BLOCK = 64
_own_limit = threading.Lock()


@dataclass(frozen=True)
class Shape:
    """`deep` pixels take 16 bits, not 8."""

    side: int
    channels: int
    deep: bool = False


@dataclass(frozen=True)
class Decoded:
    """`failures` says why, for each position that could not be read. Its pixels are zero."""

    cache: Cache
    thumbnails: NDArray[np.float32]  # (images, THUMBNAIL, THUMBNAIL, channels), from 0 to 1
    failures: dict[int, str]


def survey(entries: Sequence[Entry]) -> Shape:
    """The median side, and the channels and depth that hold every image, from headers alone."""
    sides, colour, deep = [], False, False
    with _our_limit():
        for entry in entries:
            if isinstance(picture := entry.picture, np.ndarray):
                size, coloured, bits = picture.shape[:2], picture.shape[2] > 2, picture.itemsize > 1
            else:
                try:
                    with _opened(picture, entry.name) as image:
                        size, coloured = image.size, Image.getmodebase(image.mode) != "L"
                        bits = image.mode[0] in "IF"
                except _Unreadable:
                    continue
            sides.append(np.sqrt(size[0] * size[1]))
            colour, deep = colour or coloured, deep or bits
    return Shape(round(np.median(sides or [1])), 3 if colour else 1, deep)


def decode(
    entries: Sequence[Entry], shape: Shape, threads: int, advance: Callable[[float], None]
) -> Decoded:
    """`advance` hears the share done."""
    count, failures = len(entries), {}
    limits.check_memory(count * THUMBNAIL**2 * shape.channels * 16, f"Reading {count:,} images")
    size = count, shape.side, shape.side, shape.channels
    cache = Cache(size, dtype := np.dtype(np.uint16 if shape.deep else np.uint8))
    thumbnails = np.zeros((count, THUMBNAIL, THUMBNAIL, shape.channels), np.float32)

    def decode_block(start: int) -> None:
        block = np.zeros((min(_BLOCK, count - start), *size[1:]), dtype)
        for index, image in enumerate(block, start):
            try:
                image[:] = _conformed(_resized(entries[index], shape.side), shape)
            except _Unreadable as error:
                failures[index] = str(error)
        cache.put(start, block)
        thumbnails[start : start + _BLOCK] = _thumbnails(bytes_or_floats(block))

    with _our_limit(), ThreadPoolExecutor(threads) as pool:
        for done, _ in enumerate(pool.map(decode_block, range(0, count, _BLOCK)), 1):
            advance(min(1, done * _BLOCK / count))
    return Decoded(cache, thumbnails, dict(sorted(failures.items())))


class _Unreadable(Exception):
    pass


@contextmanager
def _our_limit() -> Iterator[None]:
    """Pillow's own limit is lower than ours, and it warns of flaws that it reads past."""
    with _own_limit, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="PIL")
        theirs, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
        try:
            yield
        finally:
            Image.MAX_IMAGE_PIXELS = theirs


@contextmanager
def _opened(picture: Picture, name: str) -> Iterator[Image.Image]:
    try:
        if isinstance(picture, Image.Image):
            yield picture
            return
        assert isinstance(picture, Path)
        if not picture.is_file():
            raise OSError("there is no such file")
        with Image.open(picture, formats=FORMATS) as image:
            limits.check_count("pixels", image.width * image.height, name, "Shrink or remove it.")
            yield image
    except InputError:
        raise
    except UnidentifiedImageError as error:
        raise _Unreadable("damaged, or in a format that cannot be read") from error
    except Exception as error:  # decoders raise all kinds on damaged files
        raise _Unreadable(getattr(error, "strerror", None) or str(error).rstrip(".")) from error


def _resized(entry: Entry, side: int) -> NDArray[Any]:
    """Stretched, not cropped, so that nothing is cut off."""
    if isinstance(pixels := entry.picture, np.ndarray):
        if pixels.shape[2] in (2, 4):
            as_bytes = _conformed(pixels, Shape(side, pixels.shape[2]))
            pixels = pixels_of(Image.fromarray(as_bytes))
        pixels = bytes_or_floats(pixels)
    else:
        with _opened(pixels, entry.name) as image:
            if isinstance(pixels, Path):
                image.draft(None, (2 * side, 2 * side))  # a JPEG decodes faster at a smaller size
            try:
                pixels = bytes_or_floats(pixels_of(ImageOps.exif_transpose(image)))
            except InputError as error:
                raise _Unreadable(str(error)) from error
    if pixels.shape[:2] == (side, side):
        return pixels
    whole = pixels.dtype == np.uint8 and pixels.shape[2] == 3
    planes = [pixels] if whole else pixels.transpose(2, 0, 1)
    size, bicubic = (side, side), Image.Resampling.BICUBIC
    resized = (Image.fromarray(each).resize(size, bicubic, reducing_gap=3) for each in planes)
    return np.dstack([np.asarray(each) for each in resized])


def _conformed(pixels: NDArray[Any], shape: Shape) -> NDArray[Any]:
    to_grey = pixels.shape[2] > shape.channels
    if pixels.dtype == np.uint8 and not (shape.deep or to_grey):
        return pixels
    shares = bytes_or_floats(pixels) / np.float32(255 if pixels.dtype == np.uint8 else 1)
    shares = (shares * _LUMA).sum(axis=2, keepdims=True) if to_grey else shares
    kind = np.uint16 if shape.deep else np.uint8
    return np.asarray((shares.clip(0, 1) * np.iinfo(kind).max).round(), kind)


def cell_means(side: int) -> NDArray[np.float32]:
    """The matrix that takes a line of pixels to a thumbnail's."""
    return np.asarray(
        np.eye(side, dtype=np.float32).repeat(THUMBNAIL, 0).reshape(THUMBNAIL, side, -1).mean(1)
    )


def _thumbnails(images: NDArray[Any]) -> NDArray[np.float32]:
    cells = cell_means(side := images.shape[1])
    rows = cells @ images.reshape(len(images), side, -1).astype(np.float32)
    means = cells @ rows.reshape(len(images), THUMBNAIL, side, -1)
    return np.asarray(means / (255 if images.dtype == np.uint8 else 1), np.float32)
