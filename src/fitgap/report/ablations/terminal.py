"""What `fitgap attribute` prints."""

from itertools import accumulate, islice, pairwise

from rich.console import Console
from rich.table import Table
from rich.text import Text

from fitgap.ablation.procedure import Ablation
from fitgap.report.ablations import words
from fitgap.report.plain import READING_STYLES, plain

_MOST_FAILURES, _BAR = 8, 40


def show(console: Console, found: Ablation) -> None:
    console.print(plain(words.outcome(found)))
    console.print(plain(words.verdict(found), "bold"), end="\n\n")
    table = Table(*words.COLUMNS, box=None, pad_edge=False, header_style="dim")
    for row in words.rows(found):
        table.add_row(*map(plain, row[:-1]), Text(row[-1], READING_STYLES.get(row[-1], "dim")))
    console.print(
        table, "", _waterfall(found, "█" if console.encoding.startswith("utf") else "#"), ""
    )
    for note in words.notes(found):
        console.print(plain(note))
    for line in islice(words.failures(found), 1 + _MOST_FAILURES):
        console.print(plain(line, "red"))
    if (more := len(found.failures) - _MOST_FAILURES) > 0:
        console.print(f"The report has {more} more.")


def _waterfall(found: Ablation, block: str) -> Table:
    """The score after each factor, and a bar from where the last one ended."""
    sign = 1 if found.maximize else -1
    gains = (sign * each.gain.value for each in found.effects.values())
    levels = list(accumulate(gains, initial=found.baseline))
    span = (max(levels) - min(levels)) or 1
    places = [round((level - min(levels)) / span * _BAR) for level in levels]
    table = Table.grid(padding=(0, 2))
    table.add_row(
        "all off", words.amount(found, found.baseline), " " * places[0] + "|", style="dim"
    )
    steps = zip(found.effects.items(), levels[1:], pairwise(places), strict=True)
    for (name, effect), level, (start, end) in steps:
        bar = " " * min(start, end) + block * (abs(end - start) + 1)
        style = READING_STYLES.get(effect.reading, "dim")
        table.add_row(
            plain(f"+ {name}"), words.amount(found, level), Text(bar, style, no_wrap=True)
        )
    return table
