import os
import signal
import time

import pytest

from fitgap.jobs.sharing import share_out
from fitgap.jobs.workers import workers_for


@pytest.fixture
def ready(two_cores):
    with workers_for("fitgap") as futures:
        for future in futures:
            future.result()
        yield futures


def test_workers_take_a_share_and_order_and_progress_hold(ready):
    def work(chunk, advance):
        time.sleep(0.05)
        advance(0.5)
        return chunk, os.getpid()

    done = dict.fromkeys(range(8), 0)

    def advance(chunk, share):
        done[chunk] += share

    share_out(work, range(8), ready, advance, (kept := {}).__setitem__)
    chunks, processes = zip(*map(kept.get, range(8)), strict=True)
    assert chunks == tuple(range(8))
    assert os.getpid() in processes
    assert len(set(processes)) > 1
    assert list(done.values()) == [1] * 8


def test_a_failure_in_a_worker_is_raised_here(ready):
    def work(chunk, advance, parent=os.getpid()):  # noqa: B008
        if os.getpid() != parent:
            raise ZeroDivisionError
        time.sleep(0.05)

    with pytest.raises(ZeroDivisionError):
        share_out(work, range(8), ready, lambda *_: None, print)


def test_the_chunk_of_a_killed_worker_is_done_here(ready):
    def work(chunk, advance, parent=os.getpid()):  # noqa: B008
        if os.getpid() != parent:
            os.kill(os.getpid(), signal.SIGKILL)
        time.sleep(0.05)
        return chunk

    share_out(work, range(8), ready, lambda *_: None, (kept := {}).__setitem__)
    assert kept == {chunk: chunk for chunk in range(8)}
