"""The list of commands, and how bad input ends them."""

import gc
import io
import sys
import warnings
from typing import Annotated

import typer

from fitgap.cli.attribute import attribute
from fitgap.cli.audit import SETTINGS, audit
from fitgap.cli.augment import augment
from fitgap.cli.diagnose import diagnose
from fitgap.cli.explain import explain
from fitgap.cli.export import export
from fitgap.cli.fit import demo, fit
from fitgap.cli.learn import learn
from fitgap.cli.predict import predict
from fitgap.cli.progress import tell
from fitgap.errors import InputError

app = typer.Typer(
    help="Find out whether a network overfits, fix it, and see which fix did the work.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (diagnose, audit, fit, explain, predict, export, attribute, augment, learn, demo):
    app.command(context_settings=SETTINGS if command is audit else None)(command)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"fitgap {version('fitgap')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # Imports make many lasting objects, and searching them for garbage only slows start-up.
    gc.set_threshold(200_000)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: tell(f"Warning: {message}")
            app(prog_name="fitgap")
    except InputError as error:
        tell(f"Error: {error}")
        sys.exit(2)
    finally:
        gc.freeze()  # spares half a second of collecting torch's objects on the way out
