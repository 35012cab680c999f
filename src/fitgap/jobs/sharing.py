"""Share chunks of work between this process and its workers."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import (
    FIRST_COMPLETED,
    BrokenExecutor,
    CancelledError,
    Future,
    ThreadPoolExecutor,
    wait,
)
from typing import Any, TypeVar

from fitgap.jobs import workers

Chunk = TypeVar("Chunk")
Outcome = TypeVar("Outcome")
Advance = Callable[[float], None]


def share_out(
    work: Callable[[Chunk, Advance], Outcome],
    chunks: Sequence[Chunk],
    ready: Sequence[Future[Any]],
    advance: Callable[[Chunk, float], None],
    keep: Callable[[Chunk, Outcome], None],
) -> None:
    """Whoever is free takes the next chunk, so a slow start holds nothing up.

    `ready` has a future per worker to use. `work` reports each further share of its chunk that is
    done, and is stopped there if another fails or the user interrupts.
    """
    waiting, stopped = deque(range(len(chunks))), threading.Event()
    starting: set[Future[Any]] = set(ready)
    running: dict[Future[Any], int] = {}
    left = [1.0] * len(chunks)

    def credit(index: int, share: float) -> None:
        share = min(share, left[index])
        left[index] -= share
        advance(chunks[index], share)

    def checkpoint(share: float) -> None:
        if stopped.is_set():
            raise CancelledError
        for index in list(running.values()):  # workers are taken to keep this process's pace
            credit(index, share)

    with ThreadPoolExecutor(1) as thread:
        try:
            local, idle_workers = None, 0
            while waiting or running:
                if waiting and local not in running:
                    index = waiting.popleft()
                    running[local := thread.submit(work, chunks[index], checkpoint)] = index
                while waiting and idle_workers:
                    index, idle_workers = waiting.popleft(), idle_workers - 1
                    running[workers.submit(work, chunks[index], _unheard)] = index
                for done in wait({*running, *starting}, return_when=FIRST_COMPLETED).done:
                    if done in starting:
                        starting.remove(done)
                        idle_workers += done.exception() is None
                        continue
                    index = running.pop(done)
                    if done is not local and isinstance(done.exception(), BrokenExecutor):
                        waiting.appendleft(index)  # a worker was killed, so go on without it
                        continue
                    keep(chunks[index], done.result())
                    idle_workers += done is not local
                    credit(index, 1.0)
        except BaseException:
            stopped.set()
            workers.stop_workers()
            raise


def _unheard(share: float) -> None:
    """A worker does not report its progress."""
