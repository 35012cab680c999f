"""The summary that the command prints."""

import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from rich.console import Console, ConsoleOptions, Group, RenderableType
from rich.table import Column, Table
from rich.text import Text

from fitgap.findings import Finding
from fitgap.report import details, image_sentences, sentences
from fitgap.report.plain import READING_STYLES, plain
from fitgap.study.records import Line, Scores, Study
from fitgap.training.networks.own.network import Own
from fitgap.wording import printable

_MOST_ADVICE = 3


def summary(study: Study) -> RenderableType:
    return Group(
        plain(sentences.task(study)),
        plain(sentences.rows(study), "dim"),
        "",
        Text.assemble((sentences.verdict(study), "bold"), " ", " ".join(study.diagnosis.evidence)),
        *map(plain, _of_the_network(study)),
        plain(sentences.treatment(study)),
        plain(sentences.outcome(study), "bold"),
        "",
        _Ledger(study),
        "",
        plain(details.summary(study)),
        *_findings(study.findings),
        Text.assemble(("Next: ", "bold"), sentences.next_step(study)),
    )


def _of_the_network(study: Study) -> Iterator[str]:
    if study.images:
        yield image_sentences.families(study)
    if isinstance(study.network, Own) or (study.images and study.images.backbone):
        yield f"{sentences.network(study)}."


@dataclass(frozen=True)
class _Ledger:
    """A second metric is left out rather than any number cut short."""

    study: Study

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[Table]:
        first, *others = sentences.shown_metrics(self.study)
        both = _table(self.study, first, others)
        fits = console.measure(both, options=options.update_width(999)).maximum <= options.max_width
        yield both if fits else _table(self.study, first, [])


def _table(study: Study, first: str, others: list[str]) -> Table:
    """The headline has its interval and its reading; a second metric, only a margin."""
    amount = partial(sentences.amount, study)

    def heading_of(key: str) -> Text:
        return Text(textwrap.fill(printable(study.metrics[key].name), 10, break_long_words=False))

    table = Table(
        Column(f"On test {sentences.unit(study)}", no_wrap=True),
        box=None,
        pad_edge=False,
        collapse_padding=True,
        header_style="dim",
    )
    table.add_column(heading_of(first), justify="right")
    for heading in "95% interval", "":
        table.add_column(heading, no_wrap=True)
    for key in others:
        table.add_column(heading_of(key))

    def add_scores(name: str, scores: Scores, style: str) -> None:
        rest = [amount(key, scores[key]) for key in others]
        table.add_row(name, amount(first, scores[first]), "", "", *rest, style=style)

    def add_gain(name: str, line: Line) -> None:
        cells: list[RenderableType] = [
            "",
            "",
            Text(line.reading, READING_STYLES.get(line.reading, "dim")),
        ]
        if line.measured:
            bounds = ", ".join(amount(first, bound) for bound in line.interval)
            cells[:2] = amount(first, line.gain, "+"), Text(f"[{bounds}]")
        for key in (key for key in others if study.attribution[key][name].measured):
            other = study.attribution[key][name]
            margin = (other.interval[1] - other.interval[0]) / 2
            cells.append(f"{amount(key, other.gain, '+')} ±{amount(key, margin)}")
        table.add_row(f"  {sentences.label(name)}", *cells)

    add_scores("Baseline", study.baseline.test, "bold")
    table.add_row("Gain from", style="dim")
    for name, line in study.attribution[first].items():
        if any(
            study.attribution[key][name].reading != "not applicable" for key in (first, *others)
        ):
            add_gain(name, line)
    add_scores("Final", study.final.test, "bold")
    add_scores(sentences.linear(study), study.references["linear"], "dim")
    add_scores("Constant guess", study.references["constant"], "dim")
    return table


def _findings(findings: tuple[Finding, ...]) -> Iterator[Text]:
    """Every fault in full, and the gist of the first few pieces of advice."""
    faults = [finding for finding in findings if finding.severity == "fault"]
    advice = [
        finding
        for finding in findings
        if finding.severity == "advice" and finding.code != "use_backbone"
    ]
    advice.sort(key=lambda each: each.code == "possible_group")  # a guess, where others are facts
    for fault in faults:
        place = f" See {fault.where}." if fault.where else ""
        yield Text.assemble(("Fault: ", "bold red"), plain(f"{fault.message}{place} {fault.fix}"))
    for each in advice[:_MOST_ADVICE]:
        yield Text.assemble(("Advice: ", "yellow"), plain(each.message))
    if len(advice) > _MOST_ADVICE:
        yield Text(f"The report has {len(advice) - _MOST_ADVICE} more.", "dim")
