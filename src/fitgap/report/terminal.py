"""The summary that the command prints."""

from collections.abc import Iterator

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from fitgap.findings import Finding
from fitgap.report import sentences
from fitgap.study.records import Line, Scores, Study
from fitgap.wording import printable

_STYLES = {"helped": "green", "hurt": "red", "fault": "bold red", "advice": "yellow"}


def summary(study: Study) -> RenderableType:
    return Group(
        plain(sentences.task(study)),
        plain(sentences.rows(study), "dim"),
        "",
        Text.assemble((sentences.verdict(study), "bold"), " ", " ".join(study.diagnosis.evidence)),
        plain(sentences.treatment(study)),
        plain(sentences.outcome(study), "bold"),
        "",
        _ledger(study),
        "",
        *_findings(study.findings),
        Text.assemble(("Next: ", "bold"), sentences.next_step(study)),
    )


def plain(text: str, style: str = "") -> Text:
    """Users' text, with no markup read from it and no control character left to act."""
    return Text(printable(text), style)


def _ledger(study: Study) -> Table:
    metrics = sentences.shown_metrics(study)
    table = Table("On test rows", box=None, pad_edge=False, header_style="dim")
    for metric in metrics.values():
        table.add_column(metric.name, justify="right", no_wrap=True)
        table.add_column("95%", no_wrap=True)

    def add_scores(name: str, scores: Scores, style: str) -> None:
        cells = (
            cell for key in metrics for cell in (sentences.amount(study, key, scores[key]), "")
        )
        table.add_row(name, *cells, style=style)

    def gain(key: str, line: Line) -> tuple[str, str]:
        if not line.measured:
            return "", ""
        reach = max(line.gain - line.interval[0], line.interval[1] - line.gain)
        return sentences.amount(
            study, key, line.gain, "+"
        ), f"±{sentences.amount(study, key, reach)}"

    table.add_column(f"for {metrics['loss'].name}", no_wrap=True)
    add_scores("Baseline", study.baseline.test, "bold")
    for name, line in study.attribution["loss"].items():
        if line.reading != "not applicable":
            cells = (cell for key in metrics for cell in gain(key, study.attribution[key][name]))
            reading = Text(line.reading, _STYLES.get(line.reading, "dim"))
            table.add_row(f"  {sentences.label(name)}", *cells, reading)
    add_scores("Final", study.final.test, "bold")
    add_scores("Linear model", study.references["linear"], "dim")
    add_scores("Constant guess", study.references["constant"], "dim")
    return table


def _findings(findings: tuple[Finding, ...], most: int = 4) -> Iterator[Text]:
    shown = max(most, sum(finding.severity == "fault" for finding in findings))
    for finding in findings[:shown]:
        place = (
            f" ({finding.where})"
            if finding.where and not finding.where.startswith("column")
            else ""
        )
        heading = (f"{finding.severity.capitalize()}: ", _STYLES[finding.severity])
        yield Text.assemble(heading, plain(f"{finding.message}{place} {finding.fix}"))
    if len(findings) > shown:
        yield Text(f"The report has {len(findings) - shown} more of these.", "dim")
