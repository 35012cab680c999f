"""Train jobs as populations: here, in workers or on Ray, and never a second time."""

from collections.abc import Callable, Sequence
from concurrent.futures import as_completed
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import torch

from fitgap.jobs.cluster import Cluster
from fitgap.jobs.sharing import Advance, share_out
from fitgap.jobs.store import Store
from fitgap.jobs.workers import start_workers, usable_cores
from fitgap.remedies.modules import own_randomness
from fitgap.seeding import stream
from fitgap.training import hardware
from fitgap.training.checkpoints import RECORDS, UNFINISHED
from fitgap.training.chunks import Chunk, plan_chunks, work
from fitgap.training.jobs import Job, Trained
from fitgap.training.loop import Setting, train_population

Keep = Callable[[Chunk, list[Trained]], None]

_FINISHED = "finished"


@dataclass(frozen=True)
class Spread:
    """Jobs are split into enough chunks for `lanes` at once. Results depend on that number, but
    not on where a chunk runs.
    """

    lanes: int
    cluster: Cluster | None = None

    @property
    def on_gpus(self) -> bool:
        """Of the cluster."""
        return bool(self.cluster and self.cluster.on_gpus)

    @staticmethod
    def local(device: torch.device) -> "Spread":
        return Spread(min(torch.get_num_threads(), usable_cores()) if device.type == "cpu" else 1)


def train(
    setting: Setting, jobs: Sequence[Job], advance: Advance, spread: Spread | None = None
) -> list[Trained]:
    """A result per job, in order. `advance` hears of each amount of `work` as it is done."""
    spread, inputs = spread or Spread.local(setting.device), setting.examples.inputs
    room = hardware.SMALL_CARD if spread.on_gpus else hardware.memory_of(setting.device)
    trained: dict[Job, Trained] = {}

    def credit(chunk: Chunk, share: float) -> None:
        advance(share * len(chunk) * work(chunk[0], inputs))

    def keep(chunk: Chunk, results: list[Trained]) -> None:
        (store := setting.store.within(chunk)).write(_FINISHED, results)
        store.forget(UNFINISHED)
        trained.update(zip(chunk, results, strict=True))

    left = []
    for chunk in plan_chunks(jobs, inputs, spread.lanes, room):
        if results := setting.store.within(chunk).read(_FINISHED, *RECORDS):
            trained.update(zip(chunk, results, strict=True))
            credit(chunk, 1.0)
        else:
            left.append(chunk)
    if left:
        (_on_ray if spread.cluster else _on_this_machine)(setting, left, spread, keep, credit)
    return [trained[job] for job in jobs]


def train_here(setting: Setting, chunk: Chunk, advance: Advance) -> None:
    """One chunk as `train` would run it, only to time it."""
    _on_this_machine(setting, [chunk], Spread(1), lambda *_: None, lambda _, share: advance(share))


def _on_this_machine(
    setting: Setting,
    chunks: list[Chunk],
    spread: Spread,
    keep: Keep,
    credit: Callable[[Chunk, float], None],
) -> None:
    threads, cores = torch.get_num_threads(), min(spread.lanes, Spread.local(setting.device).lanes)
    networks = {chunk[0].network for chunk in chunks}
    ready = start_workers(__name__, networks)[: cores - 1] if cores > 1 else []
    try:
        share_out(partial(_train_chunk, setting), chunks, ready, credit, keep)
    finally:
        torch.set_num_threads(threads)


def _on_ray(
    setting: Setting,
    chunks: list[Chunk],
    spread: Spread,
    keep: Keep,
    credit: Callable[[Chunk, float], None],
) -> None:
    cluster = spread.cluster
    assert cluster
    shared = [cluster.shared(each) for each in (setting.examples.inputs, setting.start)]
    light = replace(setting, examples=replace(setting.examples, inputs=None, places=()), start={})
    function = partial(_train_on_a_node, light, cluster.on_gpus)
    futures = {cluster.submit(function, each, shared=shared): each for each in chunks}
    for done in as_completed(futures):
        keep(futures[done], done.result())
        credit(futures[done], 1.0)


def _train_on_a_node(
    setting: Setting, on_gpu: bool, inputs: Any, start: Any, chunk: Chunk
) -> list[Trained]:
    folder, device = setting.store.folder, torch.device("cuda" if on_gpu else "cpu")
    whole = replace(
        setting,
        examples=replace(setting.examples, inputs=inputs),
        start=start,
        device=device,
        dtype=hardware.dtype_for(chunk[0].network, device) if on_gpu else setting.dtype,
        store=setting.store if folder and folder.is_dir() else Store(),
    )
    return _train_chunk(whole, chunk, lambda _: None)


def _train_chunk(setting: Setting, chunk: Chunk, advance: Advance) -> list[Trained]:
    """On one core, since populations scale across cores better than their small operations do."""
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)  # for this thread only; tiny gradients are slow otherwise
    own = replace(setting, store=setting.store.within(chunk))
    # A user's model draws from the global generators.
    seed = int(stream(setting.seed, "model", chunk[0].fold.number).integers(2**31))
    try:
        with own_randomness(seed), hardware.repeatable():
            return train_population(own, chunk, advance)
    except torch.OutOfMemoryError:
        if len(chunk) == 1:
            raise
    # Only now, when the error no longer holds the tensors.
    halves = chunk[: len(chunk) // 2], chunk[len(chunk) // 2 :]
    return [
        each for half in halves for each in _train_chunk(setting, half, lambda s: advance(s / 2))
    ]
