"""Where a study trains, and where it keeps what is finished."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from numbers import Integral
from pathlib import Path

import numpy as np
import torch

from fitgap.errors import InputError
from fitgap.jobs.cluster import connected
from fitgap.jobs.store import Store, version
from fitgap.training import hardware
from fitgap.training.engine import Spread


@dataclass(frozen=True)
class Compute:
    """`device` is this machine's. With `compiled`, steps go through torch.compile."""

    device: torch.device
    spread: Spread
    store: Store = field(default_factory=Store)
    compiled: bool = False
    lanes_given: bool = False

    def of_a_study(self, *study: object) -> "Compute":
        """Its work is kept apart from any other's. A resumed one keeps its lanes."""
        software = version(), np.__version__, hardware.describe(self.device), self.spread.on_gpus
        store, lanes = self.store.within(software, self.compiled, study), self.spread.lanes
        lanes = lanes if self.lanes_given else store.kept("lanes", lambda: lanes)
        return replace(self, store=store, spread=replace(self.spread, lanes=lanes))


@contextmanager
def computing(
    device: str,
    ray: str | None = None,
    lanes: int | None = None,
    work: Path | None = None,
    compiled: bool = False,
) -> Iterator[Compute]:
    if not (lanes is None or (isinstance(lanes, Integral) and lanes > 0)):
        raise InputError(f"The number of lanes must be 1 or more, not {lanes!r}.")
    with connected(ray) as cluster:
        if cluster:
            if device not in (hardware.AUTO, "cpu", *["cuda"] * bool(cluster.gpus)):
                raise InputError(
                    f"The Ray cluster has no {device!r} to train on. Leave out --device."
                )
            cluster.on_gpus &= device != "cpu"
            device = hardware.AUTO if cluster.on_gpus else "cpu"
        own = hardware.find_device(device)
        usual = Spread.local(own).lanes
        if cluster:  # one that is no larger than this machine gives the very same result
            usual = cluster.lanes if cluster.on_gpus else max(usual, cluster.lanes)
        spread = Spread(int(lanes or usual), cluster)
        try:
            yield Compute(own, spread, Store(work), compiled, lanes is not None)
        except torch.OutOfMemoryError:
            raise InputError(
                f"One network does not fit in the free memory of {own}. Free some, lower "
                "--image-size or --batch-size, or use --device cpu."
            ) from None
