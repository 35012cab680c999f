"""Diagnosed logs as HTML: a page of its own, or a fragment for a notebook."""

from collections.abc import Sequence

import numpy as np

from fitgap.curves.assessment import Assessment
from fitgap.curves.prescribing import Step
from fitgap.report import vega
from fitgap.report.logs import words
from fitgap.report.templates import render

_MOST_POINTS = 600
_COLOURS = [vega.BLUE, vega.ORANGE, vega.GREEN, vega.RED, vega.INK, "#805ad5", vega.GREY]


def render_logs(runs: Sequence[Assessment], steps: Sequence[Sequence[Step]], whole: bool) -> str:
    def chart(of: Sequence[Assessment]) -> str:
        return vega.svg(_chart(of)) if words.plotted(of)[0] else ""

    template = "logs_page.html.jinja" if whole else "logs.html.jinja"
    return render(template, runs=runs, steps=steps, say=words, chart=chart)


def _chart(runs: Sequence[Assessment]) -> vega.Chart:
    lines, unit, logarithmic = words.plotted(runs)
    values = [
        {"at": float(x[i]), "loss": float(y[i]), "line": name}
        for name, (x, y) in lines.items()
        for i in np.unique(np.linspace(0, len(x) - 1, _MOST_POINTS).round().astype(int))
    ]
    scale = {"type": "log", "nice": False} if logarithmic else {"zero": False}
    layers = [
        {
            "data": {"values": values},
            "mark": {"type": "line", "strokeWidth": 2, "point": len(values) < 5},
            "encoding": {
                "x": vega.number("at", unit, nice=False, zero=False),
                "y": vega.number("loss", "validation loss" if runs[1:] else "loss", **scale),
                "color": {"field": "line", "sort": None, "scale": {"range": _COLOURS}},
            },
        }
    ]
    if not runs[1:] and (keep := runs[0].keep):
        at = runs[0].curves.at
        layers += vega.marker(keep.at, "at", f"keep {keep.at:.10g}", keep.at < (at[0] + at[-1]) / 2)
    return vega.chart(layers, 620, 300)
