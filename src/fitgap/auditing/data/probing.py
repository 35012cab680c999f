"""Read a few of a loader's items twice, as it would, and see what is random."""

import copy
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from torch.utils.data import DataLoader, Dataset, default_collate

from fitgap.auditing.data.fingerprints import as_numbers, main_input
from fitgap.auditing.data.generators import generators_of, put_back, states
from fitgap.remedies.batches import digest, rows_of
from fitgap.remedies.replicas import replica

Pair = tuple[NDArray[Any], NDArray[Any]]  # rows before and after something

_ITEMS, _COLLATED, _TIMEOUT = 24, 16, 60


class Reads(NamedTuple):
    """`ends` are the states that the first read left, of each generator that it drew from."""

    first: list[int]
    second: list[int]
    ends: dict[str, int]
    reseeded: list[str]  # generators that every item leaves in one and the same state

    @property
    def differing(self) -> list[int]:
        return [
            n
            for n, pair in enumerate(zip(self.first, self.second, strict=True))
            if len({*pair}) > 1
        ]


@dataclass
class Reader(Dataset[Reads]):
    """Each of its own items is a probe, so that a real worker can run one. The last is collated."""

    dataset: Any
    rows: list[Any]
    collate: Callable[[Any], Any] | None

    def __getitem__(self, _: int) -> Reads:
        generators = generators_of(self.dataset, self.collate)
        start, first = states(generators), []
        trail: list[dict[str, int]] = []
        for row in self.rows:
            first.append(digest(self.dataset[row]))
            if len(trail) < 3:
                trail.append(states(generators))
        first += self._collated()
        ends = {name: end for name, end in states(generators).items() if end != start[name]}
        second = [digest(self.dataset[row]) for row in self.rows] + self._collated()
        drawn = {name for each in trail for name in each if each[name] != start[name]}
        reseeded = [name for name in drawn if len({each[name] for each in trail}) == 1 < len(trail)]
        return Reads(first, second, ends, reseeded)

    def collatings(self) -> list[Pair]:
        """One batch's rows as its items have them, and as the collate_fn hands them on."""
        if self.collate in (None, default_collate):
            return []
        items = [self.dataset[row] for row in self.rows]
        sides = [
            (default_collate(items), self.collate(copy.deepcopy(items))) for _ in range(_COLLATED)
        ]
        tensors = ([main_input(each) for each in both] for both in sides)
        return [
            (as_numbers(a), as_numbers(b)) for a, b in tensors if a is not None and b is not None
        ]

    def _collated(self) -> list[int]:
        if self.collate is None:
            return []
        few = self.rows[:4]
        return [digest([self.collate([self.dataset[row] for row in few]) for _ in range(6)])]


class Probe:
    """Of a loader as it is when an epoch begins."""

    def __init__(self, loader: DataLoader[Any]) -> None:
        self.dataset, self.workers = replica(loader.dataset), loader.num_workers
        collate = replica(loader.collate_fn) if loader.batch_sampler else None
        self._generators = generators_of(loader.dataset, loader.collate_fn, loader)
        self.starts = states(self._generators)
        with put_back(self._generators):
            self.rows = rows_of(loader)
            spread = np.linspace(0, len(self.rows) - 1, min(_ITEMS, len(self.rows))).astype(int)
            self._reader = Reader(self.dataset, [self.rows[n] for n in spread.tolist()], collate)
            # What seeds a worker is gone by the end, so these cannot wait.
            self._reads = self._in_workers(loader) if self.workers else []

    @property
    def reads(self) -> list[Reads]:
        """By worker, or one if the loader has none."""
        if not self._reads:
            with put_back(self._generators):
                self._reads = [self._reader[0]]
        return self._reads

    def item(self, position: int) -> Any:
        """The index of the item at this position of the reads; None for the collated batch."""
        return next(islice(self._reader.rows, position, None), None)

    def collatings(self) -> list[Pair]:
        with put_back(self._generators):
            try:
                return self._reader.collatings()
            except (TypeError, RuntimeError):  # items that only the collate_fn can stack
                return []

    def _in_workers(self, loader: DataLoader[Any]) -> list[Reads]:
        count = min(2, self.workers)
        with warnings.catch_warnings(action="ignore"):
            twin = DataLoader(
                self.dataset,  # so that get_worker_info() gives what a worker_init_fn expects
                batch_sampler=[[]] * count,
                collate_fn=self._reader.__getitem__,  # type: ignore[arg-type]
                num_workers=count,
                timeout=_TIMEOUT,
                worker_init_fn=loader.worker_init_fn,
                multiprocessing_context=loader.multiprocessing_context,
                generator=loader.generator,
            )
            return list(twin)
