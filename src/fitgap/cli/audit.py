"""`fitgap audit`."""

import json
from pathlib import Path
from typing import Annotated, Literal

from rich.console import Console
from typer import Argument, Exit, Option

# Whatever follows the script is the script's own.
SETTINGS = {"allow_interspersed_args": False}


def audit(
    script: Annotated[Path, Argument(metavar="SCRIPT.py", help="An unmodified training script.")],
    arguments: Annotated[list[str] | None, Argument(metavar="[ARGS]...", help="Its own.")] = None,
    full: Annotated[
        bool, Option("--full", help="Let it run to its end, and keep what it writes.")
    ] = False,
    steps: Annotated[
        int, Option(metavar="N", min=1, help="Stop here if it has not validated twice.")
    ] = 3000,
    ignore: Annotated[
        list[str] | None, Option(metavar="CODE", help="Waive a finding. Repeat for more.")
    ] = None,
    fail_on: Annotated[
        Literal["fault", "advice"] | None, Option(help="Exit with 1 on a finding this grave.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print the result as JSON.")] = False,
) -> None:
    """Run a training script, and catch its silent regularisation faults. Options come first."""
    from fitgap.api.auditing import audit_script
    from fitgap.report.audits import show

    found = audit_script(script, arguments or [], None if full else steps, ignore or [], as_json)
    if as_json:
        print(json.dumps(found.to_dict(), indent=1))
    else:
        print()
        show(Console(highlight=False), found)
    if fail_on and (found.faults if fail_on == "fault" else found.findings):
        raise Exit(1)
    if found.ended in ("crashed", "interrupted"):
        raise Exit(2 if found.ended == "crashed" else 130)
