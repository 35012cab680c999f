"""What `fit`, `explain` and `demo` do around a study: its folder, its progress and Ctrl-C."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Any

from typer import Exit

from fitgap.cli.progress import progress_bar, tell
from fitgap.errors import InputError
from fitgap.findings import Finding

if TYPE_CHECKING:
    from fitgap.jobs.folders import Kind


@contextmanager
def studying(kind: "Kind", name: str, options: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Gives the options with `out` settled, and with what shows progress and advice."""
    from fitgap.jobs.folders import has_work, working_in, working_in_one_named
    from fitgap.jobs.workers import spare_process, workers_for
    from fitgap.report import vega

    given = {key: each for key, each in options.items() if key not in ("ray", "lanes")}
    command = json.dumps(given, default=lambda each: str(each) if isinstance(each, Path) else "")
    out, options = options["out"], options | {"set": _strengths(options.get("set") or [])}
    place = working_in(out.expanduser(), kind) if out else working_in_one_named(name, kind, command)
    # The workers import torch while this process does.
    workers = nullcontext() if options.get("ray") else workers_for("fitgap.training.engine")
    with place as folder, workers, spare_process(vega.__name__) as spare, vega.drawing_in(spare):
        if has_work(folder):
            tell(f"Going on with what still applies of the unfinished work in {folder}.")
        try:
            with (
                progress_bar() as progress,
                redirect_stdout(sys.stderr),
            ):  # a user's model may print
                yield options | {"out": folder, "progress": progress, "advise": _advise}
        except KeyboardInterrupt:
            tell("Stopped." + " Run the same command to go on from here." * has_work(folder))
            raise Exit(130) from None


def name_of(data: Path) -> str:
    return data.resolve().name if data.is_dir() else data.stem


def _strengths(given: list[str]) -> dict[str, float]:
    pairs = [each.partition("=") for words in given for each in words.split(",")]
    try:
        return {name: float(value) for name, _, value in pairs}
    except ValueError:
        raise InputError(
            f"Give --set REMEDY=NUMBER, such as dropout=0.5, not {' '.join(given)!r}."
        ) from None


def _advise(finding: Finding) -> None:
    tell(f"Advice: {finding.message}")
    tell(finding.fix)
