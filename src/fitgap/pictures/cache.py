"""Decoded pixels, in memory while they are few and on disk once they are many."""

import math
import shutil
import tempfile
import weakref
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fitgap.errors import InputError

_MOST_IN_MEMORY = 64e6  # bytes; beyond it, workers share the file rather than each hold a copy


class Cache:
    """The file goes when its maker does. The system keeps in memory as much of it as fits."""

    pixels: NDArray[Any]

    def __init__(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
        needed, self._file = math.prod(shape) * dtype.itemsize, None
        if needed <= _MOST_IN_MEMORY:
            self.pixels = np.zeros(shape, dtype)
            return
        folder = tempfile.gettempdir()
        if needed > (free := shutil.disk_usage(folder).free):
            raise InputError(
                f"The decoded images need {needed / 1e9:.1f} GB in {folder}, and {free / 1e9:.1f} "
                "GB is free. Set TMPDIR to a larger disk, or lower --image-size."
            )
        own = tempfile.mkdtemp(prefix="fitgap-")
        weakref.finalize(self, shutil.rmtree, own, ignore_errors=True)
        self._file = Path(own, "pixels.npy")
        self.pixels = np.lib.format.open_memmap(self._file, "w+", dtype, shape)

    def __getstate__(self) -> Path | NDArray[Any]:
        return self._file or self.pixels

    def __setstate__(self, state: Path | NDArray[Any]) -> None:
        self._file = state if isinstance(state, Path) else None
        self.pixels = np.load(state, mmap_mode="r") if isinstance(state, Path) else state
