"""A progress bar with the time left, on standard error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich import progress
from rich.console import Console


@contextmanager
def progress_bar() -> Iterator[Callable[[str, float], None]]:
    console = Console(stderr=True)
    columns = (
        progress.TextColumn("{task.description:<29}"),
        progress.BarColumn(25),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(compact=True),
        progress.TextColumn("left"),
    )
    with progress.Progress(
        *columns,
        console=console,
        transient=True,
        disable=not console.is_terminal,
        refresh_per_second=4,
    ) as bar:
        task = bar.add_task("Reading the table", total=1)
        yield lambda stage, done: bar.update(task, description=stage, completed=done)
