"""What is kept of each loader, and of each pass over it."""

from dataclasses import dataclass
from typing import Any

from torch.utils.data import DataLoader, IterableDataset

from fitgap.auditing.data.probing import Probe
from fitgap.auditing.watching.places import Side, Site, here, side_by_name, side_of

_PROBED_EPOCHS = 3


@dataclass(eq=False)
class Loader:
    """It stands for every loader that is built over the same dataset and rows."""

    example: DataLoader[Any]
    where: Site
    side: Side | None
    epochs: int = 0

    @staticmethod
    def of(loader: DataLoader[Any], made_at: Site | None) -> "Loader":
        maker = (
            [code.co_name for code, _ in made_at.calls[:1] if "loader" in code.co_name]
            if made_at
            else []
        )
        return Loader(
            loader, made_at or here(), side_by_name(loader, loader.dataset) or side_of(maker)
        )

    def begin(self, loader: DataLoader[Any]) -> "Reading":
        self.epochs += 1
        reading = Reading(self, persistent=loader.persistent_workers)
        if isinstance(loader.dataset, IterableDataset):
            reading.unprobed = "its dataset is a stream, which cannot be read twice"
        elif self.epochs <= _PROBED_EPOCHS:
            try:
                reading.probe = Probe(loader)
            except Exception as error:
                reading.unprobed = f"reading it apart ended in {type(error).__name__}"
        return reading


@dataclass(eq=False)
class Reading:
    """One epoch of a loader."""

    loader: Loader
    persistent: bool
    probe: Probe | None = None
    unprobed: str = "it was not probed"
    trains: bool = False
