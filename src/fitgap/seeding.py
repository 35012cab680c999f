"""Random streams, each derived from the run's seed, a purpose and a few numbers."""

import zlib

import numpy as np


def stream(seed: int, purpose: str, *numbers: int) -> np.random.Generator:
    """Streams that differ in any argument are independent, so no draw ever shifts another."""
    key = (zlib.crc32(purpose.encode()), *numbers)
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=key))
