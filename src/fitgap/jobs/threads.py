"""Run chunks of work on threads, and stop them all promptly if one fails or the user interrupts."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from typing import TypeVar

Chunk = TypeVar("Chunk")
Outcome = TypeVar("Outcome")
Advance = Callable[[float], None]


def run_on_threads(
    work: Callable[[Chunk, Advance], Outcome],
    chunks: Sequence[Chunk],
    threads: int,
    advance: Advance,
) -> list[Outcome]:
    """Outcomes in order. `work` should call its second argument often: it is stopped there."""
    stopped, reporting = threading.Event(), threading.Lock()

    def checkpoint(amount: float) -> None:
        if stopped.is_set():
            raise CancelledError
        with reporting:
            advance(amount)

    with ThreadPoolExecutor(threads) as pool:
        try:
            futures = [pool.submit(work, chunk, checkpoint) for chunk in chunks]
            for future in as_completed(futures):
                future.result()
        finally:
            stopped.set()
            pool.shutdown(cancel_futures=True)
    return [future.result() for future in futures]
