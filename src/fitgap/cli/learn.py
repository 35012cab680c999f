"""`fitgap learn`."""

import os
import sys
import webbrowser
from pathlib import Path
from typing import Annotated

from typer import Option

from fitgap.wording import joined, printable


def learn(
    out: Annotated[
        Path, Option(metavar="DIR", help="A new or empty folder, or a course to renew.")
    ] = Path("fitgap-course"),
    student: Annotated[
        bool, Option("--student", help="Leave out the lab's solution and the instructor's page.")
    ] = False,
    opens: Annotated[
        bool | None,
        Option("--open/--no-open", help="Open it in a browser. Default: if run from a terminal."),
    ] = None,
) -> None:
    """Write a course on overfitting that you can play with, and open it."""
    from fitgap.course.writing import INDEX, write_course

    if kept := write_course(out := out.expanduser(), student):
        print(f"Kept your {joined(kept)}. For a new copy, move it away and run this again.")
    address = (out / INDEX).resolve().as_uri()
    print(f"Wrote the course to {printable(str(out))}. Start at {address}")
    # With no screen, Python would start a text browser, which cannot play the lessons.
    has_screen = sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY", "BROWSER"} & {
        *os.environ
    }
    if opens or (opens is None and sys.stdout.isatty() and has_screen):
        webbrowser.open(address)
