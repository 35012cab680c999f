"""Images that have been listed but not yet decoded."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numpy.typing import NDArray
from PIL import Image

Picture = Path | NDArray[Any] | Image.Image  # an array is (height, width, channels)


@dataclass(frozen=True)
class Entry:
    """`side` is the train, val or test folder that it was found in, if any."""

    picture: Picture
    name: str
    label: str | int | float | None = None
    side: str = "train"


@dataclass(frozen=True)
class Album:
    """`strays` names the files that were passed over."""

    name: str
    entries: Sequence[Entry]
    strays: Sequence[str] = ()
    classes: Sequence[Any] = ()  # by number, if the source names its numbers

    def __len__(self) -> int:
        return len(self.entries)
