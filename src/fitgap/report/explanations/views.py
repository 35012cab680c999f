"""An explanation as a page, and in a terminal."""

from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.text import Text

from fitgap.curves.prescribing import Step
from fitgap.report import sentences, vega
from fitgap.report.explanations import words
from fitgap.report.explanations.charts import charts
from fitgap.report.plain import plain
from fitgap.report.templates import render
from fitgap.study.probes.findings import Explained


def render_records(records: Iterable[object]) -> str:
    drawn = [(each, [vega.svg(spec) for spec in charts(each)]) for each in records]
    return render("probes.html.jinja", records=drawn, say=words)


def render_explanation(found: Explained, steps: Sequence[Step]) -> str:
    body = render_records(found.records.values())
    return render(
        "explanation.html.jinja", study=found.study, say=sentences, body=body, steps=steps
    )


def show(console: Console, found: Explained, steps: Sequence[Step]) -> None:
    console.print(plain(sentences.task(found.study)))
    console.print(plain(sentences.rows(found.study), "dim"), end="\n\n")
    console.print(
        Text.assemble((sentences.verdict(found.study), "bold"), " ", sentences.outcome(found.study))
    )
    for fault in (each for each in found.study.findings if each.severity == "fault"):
        console.print(Text.assemble(("Fault: ", "bold red"), plain(f"{fault.message} {fault.fix}")))
    for record in found.records.values():
        console.print(Text(f"\n{words.QUESTIONS[type(record)]}", "bold"))
        console.print(plain(" ".join([words.sentence(record), *words.asides(record)])))
    console.print(Text("\nNext:", "bold"))
    for number, step in enumerate(steps, 1):
        title = f"{number}. {sentences.label(step.remedy).capitalize()}. "
        console.print(Text.assemble((title, "bold"), plain(step.reason)))
