"""What `fitgap diagnose` prints."""

from collections.abc import Iterator, Sequence

from rich.console import Console
from rich.padding import Padding
from rich.table import Column, Table
from rich.text import Text

from fitgap.curves.assessment import Assessment, moment
from fitgap.curves.prescribing import Step
from fitgap.report.logs import words
from fitgap.report.logs.plot import plot
from fitgap.report.plain import plain
from fitgap.wording import readable

_WITH_CODE = 2


def show_one(console: Console, run: Assessment, steps: Sequence[Step]) -> None:
    console.print(plain(f"{run.log}: {words.series_used(run)}", "dim"))
    _draw(console, [run])
    headline = f"{words.HEADLINES[run.verdict]} (confidence {run.confidence:.2f}). "
    console.print(Text.assemble((headline, "bold"), plain(" ".join(run.evidence))))
    for note in _notes(run):
        console.print(note)
    console.print(Text("\nNext:", "bold") if steps else "\nThe curves call for no remedy.")
    for number, step in enumerate(steps, 1):
        title = f"{number}. {step.remedy.replace('_', ' ').capitalize()}. "
        console.print(Text.assemble((title, "bold"), plain(step.reason)))
        for line in step.code.splitlines() if number <= _WITH_CODE else ():
            console.print(plain(f"     {line}", "cyan"), soft_wrap=True)


def show_several(console: Console, runs: Sequence[Assessment]) -> None:
    first, *rest = words.COLUMNS
    columns = Column(first, overflow="fold"), *(Column(name, no_wrap=True) for name in rest)
    table = Table(*columns, box=None, pad_edge=False, header_style="dim")
    for row in words.comparison(runs):
        table.add_row(*map(plain, row))
    console.print(table)
    _draw(console, runs)
    for number, run in enumerate(runs, 1):
        console.print(plain(f"{number}. {words.series_used(run)}", "dim"))
        for note in _notes(run):
            console.print(Padding.indent(note, 3))


def progress_line(run: Assessment) -> Text:
    """For a log that is still being written."""
    line = f"{moment(run.unit, run.curves.at[-1])}: {run.verdict.replace('_', ' ')}"
    if run.keep:
        line += f"; validation loss {readable(run.curves.val[-1])}"
        line += f"; best {run.keep.by} at {moment(run.unit, run.keep.at)}"
    return Text.assemble(plain(line), (". Stop now." * run.should_stop, "bold red"))


def _draw(console: Console, runs: Sequence[Assessment]) -> None:
    console.print()
    drawn = plot(runs, console.width, bool(console.color_system))
    if drawn and console.encoding.startswith("utf"):
        console.print(drawn, end="\n\n", soft_wrap=True)


def _notes(run: Assessment) -> Iterator[Text]:
    for finding in run.findings:
        yield Text.assemble(("Note: ", "yellow"), plain(f"{finding.message} {finding.fix}"))
