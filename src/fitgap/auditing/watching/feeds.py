"""Which loader the model's rows are coming from."""

from collections.abc import Callable
from threading import get_ident
from typing import Any
from weakref import WeakKeyDictionary

from numpy.typing import NDArray
from torch import nn
from torch.utils.data import DataLoader

from fitgap.auditing.data import fingerprints
from fitgap.auditing.data.probing import Pair
from fitgap.auditing.watching.loaders import Loader, Reading
from fitgap.auditing.watching.passes import SAMPLE, Pass
from fitgap.auditing.watching.places import Site, here
from fitgap.auditing.watching.shield import Shield

_MOST_LOADERS, _COMPARED_BATCHES = 24, 12
_DRAWING = "Rand", "ColorJitter", "AutoAug", "Trivial", "AugMix"


class Feeds:
    """`reading` made the batch in hand. `interrupt` is called before any item is read."""

    def __init__(
        self, shield: Shield, made_at: dict[int, Site], interrupt: Callable[[], None]
    ) -> None:
        self.reading: Reading | None = None
        self.loaders: dict[object, Loader] = {}
        self.alterations: list[tuple[Pair, Pass]] = []  # from a loader's batch to a model's input
        self.batch_transforms: dict[str, Site] = {}
        self._shield, self._made_at, self._interrupt = shield, made_at, interrupt
        self._readings: WeakKeyDictionary[Any, Reading] = WeakKeyDictionary()
        self._batch: NDArray[Any] | None = None
        self._was_used, self._kept = False, 0

    def iterating(self, original: Callable[..., Any], loader: DataLoader[Any]) -> Any:
        reading = self._shield(self._begin, loader)
        iterator = original(loader)
        if reading:
            self._readings[iterator] = reading
        return iterator

    def fetching(self, original: Callable[..., Any], iterator: Any) -> Any:
        if self._shield.busy or get_ident() != self._shield.thread:
            return original(iterator)
        self._interrupt()
        self._shield.busy = True  # the modules that a dataset calls are no model
        try:
            batch = original(iterator)
        except StopIteration:  # a wrapper that reads ahead hands on its last batch only now
            self.reading = None if self._was_used else self.reading
            raise
        finally:
            self._shield.busy = False
        self.reading, self._was_used, self._batch = self._readings.get(iterator), False, None
        if len(self.alterations) < _COMPARED_BATCHES and self._kept < 20 * _COMPARED_BATCHES:
            self._shield(self._keep, batch)
        return batch

    def fed(self, now: Pass, rows: NDArray[Any] | None) -> None:
        """`rows` are the model's input, if it may learn from them."""
        self._was_used = True
        if self._batch is not None and rows is not None:
            self.alterations.append(((self._batch, rows[:SAMPLE].copy()), now))
            self._batch = None

    def note_transform(self, module: nn.Module, args: tuple[Any, ...]) -> None:
        kind = type(module)
        draws = kind.__module__.startswith("torchvision.") and kind.__name__.startswith(_DRAWING)
        if draws and args and getattr(args[0], "ndim", 0) == 4 and len(args[0]) > 1:
            self.batch_transforms.setdefault(kind.__name__, here())

    def _begin(self, loader: DataLoader[Any]) -> Reading:
        self._interrupt()
        sampling = type(loader.sampler), id(getattr(loader.sampler, "indices", None))
        key = id(loader.dataset), sampling, loader.num_workers
        known = self.loaders.get(key) or Loader.of(loader, self._made_at.get(id(loader)))
        if len(self.loaders) < _MOST_LOADERS:
            self.loaders[key] = known
        return known.begin(loader) if key in self.loaders else Reading(known, persistent=False)

    def _keep(self, batch: Any) -> None:
        self._kept += 1
        if (rows := fingerprints.main_input(batch)) is not None and rows.numel():
            self._batch = fingerprints.as_numbers(rows[:SAMPLE]).copy()
