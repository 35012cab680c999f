"""An audit, for a terminal or a notebook."""

from collections.abc import Iterator

from rich.console import Console
from rich.padding import Padding
from rich.table import Column, Table
from rich.text import Text

from fitgap.auditing.records import Audit, Note
from fitgap.report.plain import plain
from fitgap.wording import counted

_STYLES = {"fault": "bold red", "advice": "yellow"}


def show(console: Console, audit: Audit) -> None:
    console.print(Text.assemble((_headline(audit), "bold"), " ", plain(audit.watched)))
    for finding in audit.findings:
        label = (f"{finding.severity.capitalize()}: {finding.code}", _STYLES[finding.severity])
        console.print()
        console.print(Text.assemble(label, plain(f"  {finding.where or ''}")), soft_wrap=True)
        for line in (finding.message, f"Fix: {finding.fix}"):
            console.print(Padding(plain(line), (0, 0, 0, 2), expand=False))
    for title, notes in (("Checked and sound", audit.checked), ("Not checked", audit.unchecked)):
        if notes:
            console.print(Text(f"\n{title}:", "bold"))
            console.print(_table(notes))


def as_text(audit: Audit) -> str:
    console = Console(width=110, color_system=None, force_jupyter=False, highlight=False)
    with console.capture() as shown:
        show(console, audit)
    return "\n".join(line.rstrip() for line in shown.get().splitlines())


def _headline(audit: Audit) -> str:
    faults, advice = len(audit.faults), len(audit.findings) - len(audit.faults)
    if not (audit.findings or audit.checked):
        return "Nothing could be checked."
    said = counted(faults, "fault") if faults else "No fault found"
    return said + f", and {counted(advice, 'piece')} of advice" * bool(advice) + "."


def _table(notes: list[Note]) -> Table:
    table = Table(
        Column(no_wrap=True), Column(style="dim"), box=None, show_header=False, padding=(0, 0, 0, 2)
    )
    for code, message in _without_repeats(notes):
        table.add_row(code, plain(message))
    return table


def _without_repeats(notes: list[Note]) -> Iterator[tuple[str, str]]:
    for before, note in zip([None, *notes], notes, strict=False):
        yield note.code, "Likewise." if before and before.message == note.message else note.message
