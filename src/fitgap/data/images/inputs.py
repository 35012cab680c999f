"""Images as networks read them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from fitgap.data.columns import Rows
from fitgap.jobs.workers import usable_cores
from fitgap.pictures.album import Entry
from fitgap.pictures.cache import Cache
from fitgap.pictures.decoding import Shape, decode

Floats = NDArray[np.float32]

PLAIN = "plain"


@dataclass(frozen=True)
class Pictures:
    """Some `rows` of the decoded images; every array holds all of them.

    `embeddings` has a frozen backbone's features of each view: the plain image, or the image
    as a family of augmentation alters it.
    """

    rows: Rows
    cache: Cache
    thumbnails: Floats
    embeddings: dict[str, Floats] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, rows: Rows | slice) -> "Pictures":
        return replace(self, rows=self.rows[rows])

    def joined(self, other: "Pictures") -> "Pictures":
        """Of the same cache. A row never embedded in a view gets its plain features there."""
        embeddings = {
            view: np.where(each.any(axis=1, keepdims=True), each, self.embeddings[PLAIN])
            for view, each in self.embeddings.items()
        }
        return replace(self, rows=np.append(self.rows, other.rows), embeddings=embeddings)

    @property
    def pixels(self) -> NDArray[np.generic]:
        return self.cache.take(self.rows)


@dataclass(frozen=True)
class ImageEncoder:
    """Networks read `size` pixels a side, resampled from images that are stored as `stored`."""

    size: int
    stored: Shape

    def encode(
        self, entries: Sequence[Entry], advance: Callable[[float], None] = lambda _: None
    ) -> tuple[Pictures, dict[int, str]]:
        """With the reason for each position that could not be read."""
        decoded = decode(entries, self.stored, usable_cores(), advance)
        return Pictures(
            np.arange(len(entries)), decoded.cache, decoded.thumbnails
        ), decoded.failures
