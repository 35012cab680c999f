"""`fitgap attribute`."""

import json
import re
import signal
from pathlib import Path
from typing import Annotated, Any, Literal

from rich.console import Console
from typer import Argument, Exit, Option

from fitgap.cli.options import Ray
from fitgap.cli.progress import progress_bar
from fitgap.errors import InputError
from fitgap.report.plain import plain
from fitgap.wording import listed


def attribute(
    command: Annotated[
        list[str] | None,
        Argument(
            metavar="-- COMMAND...",
            help="One training, with {seed} and each {NAME} where their values go. "
            "{dir} is a new folder for its files.",
        ),
    ] = None,
    factor: Annotated[
        list[str] | None,
        Option(metavar="NAME=OFF,ON", help="A setting and its two values. Repeat for more."),
    ] = None,
    seeds: Annotated[int, Option(metavar="N", help="Trainings of each combination.")] = 5,
    score: Annotated[
        str | None, Option(metavar="NAME", help="Default: the last held-out loss that it reports.")
    ] = None,
    maximize: Annotated[
        bool | None, Option("--maximize/--minimize", help="Default: as the score's name implies.")
    ] = None,
    log: Annotated[
        str | None, Option(metavar="PATH", help="Read the score here, not from what it prints.")
    ] = None,
    jobs: Annotated[
        int | None,
        Option(metavar="N", help="Trainings at once. Default: 1, or all that Ray has room for."),
    ] = None,
    ray: Ray = None,
    out: Annotated[
        Path, Option(metavar="DIR", help="Keeps the report and each finished training.")
    ] = Path("fitgap-attribute"),
    reuse: Annotated[
        Literal["unchanged", "always", "never"],
        Option(help="When to reuse a finished training. Default: if its files are unchanged."),
    ] = "unchanged",
    as_json: Annotated[bool, Option("--json", help="Print the result as JSON.")] = False,
) -> None:
    """Run any training command with factors off and on, and say what each one bought."""
    from fitgap.api.attributing import CommandStudy
    from fitgap.report.ablations import terminal, words

    reading: dict[str, Any] = {"log": log, "score": score, "maximize": maximize, "reuse": reuse}
    aside = Console(stderr=True, highlight=False, soft_wrap=True)
    with CommandStudy.planned(
        command or [], _factors(factor or []), seeds, jobs, out, ray=ray, **reading
    ) as planned:
        aside.print(f"{words.plan(planned.study)}.")
        if changed := sorted(Path(file).name for file in planned.command.changed):
            again = "so earlier trainings are run again (--reuse always keeps them)"
            aside.print(plain(f"{listed(changed, 3)} changed, {again}."))
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the trainings stop too
        try:
            with progress_bar("Training") as progress:
                found = planned.run(lambda done: progress("Training", done))
        except KeyboardInterrupt:
            aside.print("Stopped. Finished trainings are kept, unless you add --reuse never.")
            raise Exit(130) from None
    if as_json:
        print(json.dumps(found.to_dict(), indent=1))
        for line in (words.outcome(found), *words.failures(found)):
            aside.print(plain(line))
    else:
        terminal.show(console := Console(highlight=False), found)
        console.print(plain(f"Report: {out / 'report.html'}"), soft_wrap=True)


def _factors(given: list[str]) -> dict[str, tuple[str, str]]:
    factors: dict[str, tuple[str, str]] = {}
    for each in given or [""]:
        # A comma within brackets belongs to its value, as in layers=[64],[64,64].
        value = r"((?:\[[^][]*\]|\([^()]*\)|[^,])*+)"
        if not (match := re.fullmatch(rf"\s*([^\W\d][\w.-]*)\s*={value},{value}", each)):
            raise InputError(f"Give --factor NAME=OFF,ON, such as dropout=0,0.3, not {each!r}.")
        name, off, on = (part.strip() for part in match.groups())
        if name in factors or off == on:
            problem = "is given twice" if name in factors else "is the same off and on"
            raise InputError(f"The factor {name!r} {problem}. Give it once, with two values.")
        factors[name] = off, on
    return factors
