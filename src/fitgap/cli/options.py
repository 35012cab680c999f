"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Run = Annotated[Path, Argument(metavar="RUN", help="The folder that fit wrote.")]
Out = Annotated[
    Path | None,
    Option(
        metavar="DIR",
        help="A new or empty folder, or a run to replace or resume. Default: a new NAME-run.",
    ),
]
OwnModel = Annotated[
    str | None,
    Option(metavar="FILE.py:FUNCTION", help="Your own model: a function of (inputs, outputs)."),
]
Ray = Annotated[
    str | None,
    Option(
        metavar="ADDRESS", help="Train on this Ray cluster: HOST:PORT, ray://HOST:PORT or auto."
    ),
]
AsJson = Annotated[bool, Option("--json", help="Print the result as JSON instead of a summary.")]
