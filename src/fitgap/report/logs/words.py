"""What the terminal and the page both say of a log."""

import os
from collections.abc import Sequence
from itertools import takewhile

import numpy as np

from fitgap.curves.assessment import Assessment, moment
from fitgap.curves.noise import Floats
from fitgap.wording import readable

HEADLINES = {
    "overfitting": "It overfits",
    "wide_gap": "A wide gap, which stopping will not close",
    "good_fit": "A good fit",
    "still_improving": "Still improving",
    "underfitting": "It underfits",
    "diverged": "It diverged",
    "no_validation": "No validation to judge by",
    "unclear": "Unclear",
}
COLUMNS = ("Log", "Verdict", "Best loss", "At", "Last loss", "Keep")


def series_used(run: Assessment) -> str:
    roles = {"train": "training", "val": "validation", "metric": "score"}
    named = ", ".join(f"{roles[role]} {name}" for role, name in run.series.items() if name)
    return f"Read {named}; {run.val_points:,} validation check{'s' * (run.val_points != 1)}."


def comparison(runs: Sequence[Assessment]) -> list[tuple[str, ...]]:
    """A row of COLUMNS per log, named without the folders that all share."""
    folders = zip(*(run.log.split(os.sep)[:-1] for run in runs), strict=False)  # noqa: PTH206
    shared = sum(len(names[0]) + 1 for names in takewhile(lambda n: len(set(n)) == 1, folders))

    def row(number: int, run: Assessment) -> tuple[str, ...]:
        scores: tuple[str, ...] = ("",) * 4
        if run.best and run.keep:
            at, keep = (moment(run.unit, each.at) for each in (run.best, run.keep))
            scores = readable(run.best.val_loss), at, readable(run.curves.val[-1]), keep
        return f"{number}. {run.log[shared:]}", run.verdict.replace("_", " "), *scores

    return [row(number, run) for number, run in enumerate(runs, 1)]


def plotted(runs: Sequence[Assessment]) -> tuple[dict[str, tuple[Floats, Floats]], str, bool]:
    """Finite points by the name of their line, the x axis, and whether y needs a log scale."""
    shared = len({run.unit for run in runs}) == 1
    named = {"training": runs[0].curves.train, "validation": runs[0].curves.val}
    if runs[1:]:
        named = {f"log {number}": run.curves.val for number, run in enumerate(runs, 1)}
    lines = {}
    for (name, values), run in zip(named.items(), runs if runs[1:] else [*runs] * 2, strict=True):
        y = np.array(values)
        x = np.array(run.curves.at) if shared else np.arange(1.0, len(y) + 1)
        if (known := (np.abs(y) < 1e100) & (np.abs(x) < 1e100)).any():
            lines[name] = x[known], y[known]
    judged = [lines["validation"]] if "validation" in lines else lines.values()
    positive = all(y.min() > 0 for _, y in lines.values())
    spans_decades = positive and any(y.max() > 8 * y.min() for _, y in judged)
    return lines, runs[0].unit if shared else "check", spans_decades
