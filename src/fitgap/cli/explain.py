"""`fitgap explain`, which takes the options of `fit`."""

import inspect
import json
from pathlib import Path
from typing import Annotated, Any

from rich.console import Console
from typer import Option

import fitgap
from fitgap.cli.fit import fit
from fitgap.cli.studying import name_of, studying
from fitgap.report.plain import plain

_OWN = {
    "out": Annotated[Path | None, Option(metavar="DIR", help="Default: a new NAME-explained.")],
    "goal": Annotated[float | None, Option(metavar="LOSS", help="Count the rows for this loss.")],
}


def explain(as_json: bool, **options: Any) -> None:
    """Find out why a network overfits, and whether more data would cure it."""
    from fitgap.api.runs import EXPLANATION

    with studying(EXPLANATION, f"{name_of(options['data'])}-explained", options) as settled:
        found, folder = fitgap.explain(**settled), settled["out"]
    if as_json:
        print(json.dumps(found.to_dict() | {"run": str(folder)}, indent=1))
        return
    from fitgap.report.explanations.views import show

    show(console := Console(highlight=False), found, found.next_steps)
    console.print(plain(f"Report: {folder / 'report.html'}"), soft_wrap=True)


def _take_the_options_of_fit() -> None:
    shared = dict(inspect.signature(fit).parameters)
    del shared["refit"]  # it saves no model
    own = {name: shared["out"].replace(name=name, annotation=kind) for name, kind in _OWN.items()}
    explain.__signature__ = inspect.Signature([*(shared | own).values()])  # type: ignore[attr-defined]
    explain.__annotations__ = {name: each.annotation for name, each in (shared | own).items()}


_take_the_options_of_fit()
