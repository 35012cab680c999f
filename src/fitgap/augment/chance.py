"""Random numbers that are hashed from a key, so no state can be copied into two workers."""

from numbers import Integral
from statistics import NormalDist
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.utils.data import get_worker_info

from fitgap.augment.compiling import compiled, kernel
from fitgap.errors import InputError

Key = tuple[int, Any]

_QUANTILES = 4096
NORMAL = np.array(
    [NormalDist().inv_cdf((rank + 0.5) / _QUANTILES) for rank in range(_QUANTILES)], np.float32
)


@compiled
def mix(key: int, number: int) -> int:
    """A new 64-bit key from an old one and a number, by the SplitMix64 finaliser."""
    bits = np.uint64(key) + (np.uint64(number) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(bits ^ (bits >> np.uint64(31)))  # type: ignore[return-value]


@compiled
def uniform(key: int, number: int, low: float = 0.0, high: float = 1.0) -> float:
    return low + (high - low) * (mix(key, number) & (2**52 - 1)) / 2**52


@compiled
def normal_rank(key: Any, position: Any) -> Any:
    """An index into NORMAL. Plain 32-bit arithmetic, which serves numbers and tensors alike."""
    bits = (key + position * 0x61C88647) & 0xFFFFFFFF
    bits = ((bits ^ (bits >> 16)) * 0x21F0AAAD) & 0xFFFFFFFF
    bits = ((bits ^ (bits >> 15)) * 0x735A2D97) & 0xFFFFFFFF
    return bits >> 20


class Keys:
    """A key per image: from (seed, loader worker's seed, call count), or (seed, epoch, index)."""

    seed: int
    _calls: int

    def __init__(self, seed: int | None) -> None:
        if seed is None:
            seed = int(torch.randint(2**62, (), device="cpu"))
        if not isinstance(seed, Integral) or not 0 <= seed < 2**63:
            raise InputError(f"The seed must be a whole number, 0 or more, not {seed!r}.")
        self.seed, self._calls = int(seed), 0

    def __call__(self, count: int, key: Key | None) -> NDArray[np.int64]:
        if key is None:
            self._calls = call = self._calls + 1
            worker = get_worker_info()
            # Epochs are not negative, so no call ever repeats the draws of a key.
            return _keys(self.seed, -call, worker.seed % 2**63 if worker else -1, np.arange(count))
        epoch, index = key if isinstance(key, tuple | list) and len(key) == 2 else (None, None)
        indices = np.asarray(index.cpu() if isinstance(index, torch.Tensor) else index)
        whole = isinstance(epoch, Integral) and epoch >= 0 and indices.dtype.kind in "iu"
        if not whole or indices.shape not in ((), (count,)):
            raise InputError(
                "The key must be (epoch, index) in whole numbers, 0 or more, with one index or "
                f"one for each of the {count} images, not {key!r}."
            )
        if indices.ndim:
            return _keys(self.seed, int(epoch), 0, indices.astype(np.int64))
        # One index names the batch. Its first image draws as it would alone.
        return _keys(self.seed, int(epoch), 0, int(indices) + (np.arange(count) << 40))


@kernel
def _keys(seed: int, first: int, second: int, indices: NDArray[np.int64]) -> NDArray[np.int64]:
    shared = mix(mix(mix(seed, 0), first), second)
    keys = np.empty_like(indices)
    for image, index in enumerate(indices):
        keys[image] = mix(shared, index)
    return keys
