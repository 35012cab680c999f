"""Decoded pixels, in memory while they are few and on disk once they are many."""

import hashlib
import math
import shutil
import tempfile
import weakref
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import filelock
import numpy as np
from numpy.typing import ArrayLike, NDArray

from fitgap.errors import InputError
from fitgap.output import unwritable

_MOST_IN_MEMORY = 64e6  # bytes; beyond it, workers share the file rather than each hold a copy
_PREFIX = "fitgap-pixels-"


class Cache:
    """The file goes when its maker does. It is read, not mapped, so it takes up no memory."""

    def __init__(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
        self._shape, self._dtype = shape, dtype
        self._bytes = math.prod(shape[1:]) * dtype.itemsize  # of one image
        is_small = (needed := shape[0] * self._bytes) <= _MOST_IN_MEMORY
        self._place: NDArray[Any] | Path = (
            np.zeros(shape, dtype) if is_small else self._new_file(needed)
        )

    @staticmethod
    def holding(pixels: NDArray[Any]) -> "Cache":
        cache = Cache((0, *pixels.shape[1:]), pixels.dtype)
        cache._shape, cache._place = pixels.shape, pixels
        return cache

    @property
    def bytes(self) -> int:
        return self._shape[0] * self._bytes

    def whole(self) -> NDArray[Any]:
        if isinstance(self._place, Path):
            return np.asarray(np.memmap(self._place, self._dtype, "r", shape=self._shape))
        return self._place

    def put(self, start: int, images: NDArray[Any]) -> None:
        if not isinstance(self._place, Path):
            self._place[start : start + len(images)] = images
            return
        try:
            with self._place.open("r+b") as file:
                file.seek(start * self._bytes)
                file.write(images.data)
        except OSError as error:
            raise unwritable(self._place.parent, error) from error

    def take(self, rows: ArrayLike) -> NDArray[Any]:
        if not isinstance(self._place, Path):
            return np.take(self._place, np.asarray(rows), axis=0)
        images = np.empty((np.size(rows), *self._shape[1:]), self._dtype)
        with self._place.open("rb", buffering=0) as file:
            for image, row in zip(images, np.asarray(rows).tolist(), strict=True):
                file.seek(row * self._bytes)
                file.readinto(image.data)
        return images

    @cached_property
    def digests(self) -> list[str]:
        """Of each image, once all are in."""
        blocks = np.array_split(np.arange(self._shape[0]), 1 + self.bytes // 2**24)
        return [hashlib.sha256(image).hexdigest() for rows in blocks for image in self.take(rows)]

    @cached_property
    def fingerprint(self) -> str:
        return hashlib.sha256("".join(self.digests).encode()).hexdigest()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "digests"}

    def _new_file(self, needed: int) -> Path:
        _remove_abandoned(parent := Path(tempfile.gettempdir()))
        if needed > (free := shutil.disk_usage(parent).free):
            raise InputError(
                f"The decoded images need {needed / 1e9:.1f} GB in {parent}, and {free / 1e9:.1f} "
                "GB is free. Set TMPDIR to a larger disk, or lower --image-size."
            )
        folder = Path(tempfile.mkdtemp(prefix=_PREFIX))
        (lock := filelock.FileLock(folder / "lock", thread_local=False)).acquire()
        weakref.finalize(self, _remove, folder, lock)
        (folder / "pixels").touch()
        return folder / "pixels"


def _remove_abandoned(parent: Path) -> None:
    """A process that is killed leaves its file, but not its lock."""
    with suppress(OSError):
        for pixels in list(parent.glob(f"{_PREFIX}*/pixels")):
            with suppress(OSError):  # which a timeout is too
                (lock := filelock.FileLock(pixels.with_name("lock"))).acquire(timeout=0)
                _remove(pixels.parent, lock)


def _remove(folder: Path, lock: filelock.BaseFileLock) -> None:
    lock.release()
    shutil.rmtree(folder, ignore_errors=True)
