"""An attribution as a page, or as part of a notebook."""

import math

from fitgap.ablation.procedure import Ablation
from fitgap.report import vega
from fitgap.report.ablations import words
from fitgap.report.templates import render
from fitgap.wording import printable


def render_ablation(found: Ablation, whole: bool) -> str:
    steps = [
        vega.Step(
            f"+ {printable(name)}",
            each.gain.value,
            each.gain.interval if math.isfinite(each.gain.interval[0]) else (each.gain.value,) * 2,
            each.reading,
        )
        for name, each in found.effects.items()
    ]
    title = printable(words.direction(found))
    chart = vega.waterfall(("all off", "all on"), found.baseline, steps, title, found.maximize)
    return render("ablation.html.jinja", found=found, say=words, chart=vega.svg(chart), whole=whole)
