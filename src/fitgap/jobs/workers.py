"""Worker processes, one per spare core, that outlive a call so that the next need not wait."""

import gc
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import Any

import cloudpickle
import loky
import psutil

from fitgap import limits

_MOST_CORES = 8
_BYTES_PER_WORKER = 1e9
_IDLE_SECONDS = 20
_NO_LEAK_CHECK = {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e15"}  # a large job after a small one is no leak

_pool: loky.Executor | None = None


def usable_cores() -> int:
    asked = os.environ.get("OMP_NUM_THREADS", "")
    limit = int(asked) if asked.isdigit() and int(asked) else _MOST_CORES
    return min(loky.cpu_count(), psutil.cpu_count(logical=False) or 1, limit, _MOST_CORES)


def cores_per_job(jobs: int) -> int:
    return max(1, usable_cores() // jobs)


def start_workers(module: str, needed: object = None) -> list[Future[Any]]:
    """Have each worker import `module`. Returns at once, with a future per worker.

    There are none if what is `needed` cannot be sent, and a future fails if it cannot be received.
    """
    global _pool
    try:
        parcel = cloudpickle.dumps(needed)
    except Exception:  # a user's code may hold a lock or an open file
        return []
    count = min(usable_cores() - 1, int(limits.free_memory() / _BYTES_PER_WORKER) - 1)
    if count < 1 or multiprocessing.current_process().daemon:  # a daemon may not have children
        return []
    _pool = loky.get_reusable_executor(
        count,
        timeout=_IDLE_SECONDS,
        initializer=_prepare,
        initargs=(module,),
        env=_NO_LEAK_CHECK,
    )
    return [_pool.submit(_unpack, parcel) for _ in range(count)]


def submit(function: Callable[..., object], *arguments: object) -> Future[Any]:
    assert _pool is not None, "start_workers comes first"
    future = Future[Any]()
    try:
        future = _pool.submit(function, *arguments)
    except BrokenExecutor as error:
        future.set_exception(error)
    return future


def stop_workers() -> None:
    global _pool
    if _pool is not None:
        _pool.shutdown(kill_workers=True)
        _pool = None


@contextmanager
def workers_for(module: str) -> Iterator[list[Future[Any]]]:
    try:
        yield start_workers(module)
    finally:
        stop_workers()


@contextmanager
def spare_process(module: str) -> Iterator[Executor]:
    """One more, outside the pool, that has imported `module`."""
    process = loky.ProcessPoolExecutor(1, initializer=_prepare, initargs=(module,))
    try:
        yield process
    finally:
        process.shutdown(kill_workers=True)


@contextmanager
def own_pool(jobs: int) -> Iterator[Executor | None]:
    """Processes that share the cores, for a user's function. None if one job needs none."""
    if jobs == 1:
        yield None
        return
    threads = str(cores_per_job(jobs))
    pool = loky.ProcessPoolExecutor(
        jobs, initializer=_end_with_the_parent, env={"OMP_NUM_THREADS": threads, **_NO_LEAK_CHECK}
    )
    try:
        yield pool
    finally:
        pool.shutdown(kill_workers=True)


def _unpack(parcel: bytes) -> None:
    cloudpickle.loads(parcel)


def _end_with_the_parent() -> None:
    """Which may be killed with no chance to stop its workers."""

    def watch(parent: psutil.Process) -> None:
        with suppress(psutil.Error):
            while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, args=[psutil.Process(os.getppid())], daemon=True).start()


def _prepare(module: str) -> None:
    _end_with_the_parent()
    os.dup2(2, 1)  # what a user's code prints must not get into the parent's JSON
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles Ctrl-C, and stops us
    gc.disable()  # imports make no garbage worth looking for
    import_module(module)
    gc.freeze()
    gc.enable()
