"""`fitgap diagnose`."""

import json
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, get_args

from rich.console import Console
from typer import Argument, Exit, Option

from fitgap.errors import InputError
from fitgap.report.plain import plain

if TYPE_CHECKING:
    from fitgap.api.diagnosing import LogDiagnosis

_FOUND = "Default: found by its name."


def diagnose(
    logs: Annotated[
        list[Path] | None,
        Argument(metavar="LOG...", help="Log files or run folders; - or none for standard input."),
    ] = None,
    train: Annotated[str | None, Option(metavar="NAME", help=f"Training loss. {_FOUND}")] = None,
    val: Annotated[str | None, Option(metavar="NAME", help=f"Validation loss. {_FOUND}")] = None,
    metric: Annotated[
        str | None, Option(metavar="NAME", help="A validation score. Default: mAP, F1 or accuracy.")
    ] = None,
    html: Annotated[Path | None, Option(metavar="FILE", help="Also write a page.")] = None,
    follow: Annotated[
        bool, Option("--follow", help="Watch a growing log until it is time to stop.")
    ] = False,
    fail_on: Annotated[
        list[str] | None,
        Option(metavar="VERDICT", help="Exit with 1 if a log gets this verdict. Repeat for more."),
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print the result as JSON.")] = False,
) -> None:
    """Read a training log, and give the verdict, the evidence and the next steps."""
    from fitgap.api import diagnosing
    from fitgap.output import check_output_file
    from fitgap.report.logs.terminal import show_one, show_several

    failing = _verdicts(fail_on or [])
    if not logs and sys.stdin.isatty():
        raise InputError("Give a log file or a run's folder, or pipe a log in.")
    paths = logs or [Path("-")]
    if html:
        for path in paths:
            check_output_file(html, ".html", path, "--html")
    if follow:
        runs = [_followed(paths, (train, val, metric), Console(highlight=False, stderr=as_json))]
    else:
        sources = (sys.stdin.buffer if str(path) == "-" else path for path in paths)
        runs = [diagnosing.diagnose(each, train=train, val=val, metric=metric) for each in sources]

    if html:
        diagnosing.write_page(runs, html)
    if as_json:
        print(
            json.dumps([run.to_dict() for run in runs] if runs[1:] else runs[0].to_dict(), indent=1)
        )
    elif runs[1:]:
        show_several(Console(highlight=False), runs)
    else:
        show_one(Console(highlight=False), runs[0], runs[0].next_steps)
    if any(run.verdict in failing for run in runs):
        raise Exit(1)


def _verdicts(given: list[str]) -> list[str]:
    from fitgap.curves.diagnosis import Verdict

    names = [name.strip().replace("-", "_") for each in given for name in each.split(",")]
    for name in set(names) - set(get_args(Verdict)):
        raise InputError(f"--fail-on takes {', '.join(get_args(Verdict))}, not {name!r}.")
    return names


def _followed(paths: list[Path], names: tuple[str | None, ...], console: Console) -> "LogDiagnosis":
    """The diagnosis when it is time to stop, or when the user interrupts."""
    from fitgap.api.diagnosing import follow
    from fitgap.report.logs.terminal import progress_line

    if paths[1:] or str(paths[0]) == "-":
        raise InputError("--follow watches one file or folder. Send output to a file with tee.")
    say_once = cache(lambda text: console.print(plain(f"Waiting: {text}", "dim")))
    run = None
    with suppress(KeyboardInterrupt):
        for run in follow(paths[0], names, lambda error: say_once(str(error))):
            console.print(progress_line(run))
            if run.should_stop:
                break
    if run is None:
        raise InputError(f"No curve appeared in {paths[0]}. Check the path.")
    return run
