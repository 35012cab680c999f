"""What goes to standard error: messages, and progress with the time left."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich import progress
from rich.console import Console

from fitgap.wording import printable

_WORTH_A_LINE, _BETWEEN_LINES, _SETTLING = 60, 30, 5  # seconds


def tell(message: str) -> None:
    print(printable(message), file=sys.stderr)


class Clock:
    """Estimates from the pace so far. It starts afresh when the share done goes back."""

    def __init__(self) -> None:
        self._start, self._first, self._last = 0.0, 0.0, 2.0

    def seconds_left(self, done: float, now: float) -> float | None:
        if done < self._last or not self._last:
            self._start, self._first = now, done
        self._last = done
        if now - self._start < 1 or done <= self._first:
            return None
        return (1 - done) * (now - self._start) / (done - self._first)

    def has_settled(self, now: float) -> bool:
        return now - self._start > _SETTLING


@contextmanager
def progress_bar(first: str = "Reading the data") -> Iterator[Callable[[str, float], None]]:
    """A bar on a terminal. Elsewhere two lines a minute, and only for a long job."""
    console, clock, next_line = Console(stderr=True), Clock(), 0.0
    start = time.monotonic()
    columns = (
        progress.TextColumn("{task.description:<29}"),
        progress.BarColumn(25),
        progress.TaskProgressColumn(),
        progress.TextColumn("{task.fields[left]}"),
    )
    hidden = not console.is_terminal
    bar = progress.Progress(
        *columns, console=console, transient=True, disable=hidden, refresh_per_second=4
    )
    task = bar.add_task(first, total=1, left="")

    def show(stage: str, done: float) -> None:
        nonlocal next_line
        seconds = clock.seconds_left(done, now := time.monotonic())
        left = "" if seconds is None else "{}:{:02} left".format(*divmod(round(seconds), 60))
        bar.update(task, description=stage, completed=done, left=left)
        is_long = seconds is not None and now - start + seconds > _WORTH_A_LINE
        if hidden and is_long and clock.has_settled(now) and now > next_line:
            console.print(f"{stage}: {done:.0%} done, about {left}", highlight=False)
            next_line = now + _BETWEEN_LINES

    with bar:
        yield show
