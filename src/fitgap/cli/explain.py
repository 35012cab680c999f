"""`fitgap explain`, which takes the options of `fit`."""

import inspect
import json
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, Any

from rich.console import Console
from typer import Option

import fitgap
from fitgap.cli.fit import advise, fit, name_of
from fitgap.cli.progress import progress_bar
from fitgap.report.plain import plain

_OWN = {
    "out": Annotated[Path | None, Option(metavar="DIR", help="Default: a new NAME-explained.")],
    "goal": Annotated[float | None, Option(metavar="LOSS", help="Count the rows for this loss.")],
}


def explain(data: Path, out: Path | None, as_json: bool, **options: Any) -> None:
    """Find out why a network overfits, and whether more data would cure it."""
    from fitgap.jobs.workers import workers_for

    with workers_for("fitgap.training.engine"), progress_bar() as progress:
        from fitgap.api.saving import unused_folder
        from fitgap.report.explanations.views import show

        with redirect_stdout(sys.stderr):
            found = fitgap.explain(data, out=out, progress=progress, advise=advise, **options)
            folder = out or found.save(unused_folder(f"{name_of(data)}-explained"))
    if as_json:
        print(json.dumps(found.to_dict() | {"run": str(folder)}, indent=1))
        return
    show(console := Console(highlight=False), found, found.next_steps)
    console.print(plain(f"Report: {folder / 'report.html'}"), soft_wrap=True)


def _take_the_options_of_fit() -> None:
    shared = dict(inspect.signature(fit).parameters)
    own = {name: shared["out"].replace(name=name, annotation=kind) for name, kind in _OWN.items()}
    explain.__signature__ = inspect.Signature([*(shared | own).values()])  # type: ignore[attr-defined]
    explain.__annotations__ = {name: each.annotation for name, each in (shared | own).items()}


_take_the_options_of_fit()
