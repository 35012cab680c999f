"""A chart for each probe. Bands and whiskers are 95% intervals."""

from collections.abc import Iterable, Mapping
from functools import singledispatch
from typing import Any

from fitgap.attribution.intervals import Estimate
from fitgap.report.vega import BLUE, GREEN, INK, ORANGE, RED, Chart, chart, number
from fitgap.study.probes.bias_variance import BiasVariance
from fitgap.study.probes.capacity import Capacity
from fitgap.study.probes.co_adaptation import CoAdaptation, Reliance
from fitgap.study.probes.memorising import Memorising
from fitgap.study.probes.more_data import MoreData
from fitgap.study.probes.weights import StopOrDecay, WeightSizes

Series = Mapping[str, Iterable[tuple[float, Estimate]]]


@singledispatch
def charts(record: object) -> list[Chart]:
    raise TypeError(record)


@charts.register
def _(found: MoreData) -> list[Chart]:
    ahead = [(found.rows * multiple, each) for multiple, each in found.forecasts.items()]
    series: Series = {
        "single networks": found.curve.items(),
        "fit, and its forecast": [(found.rows, _exactly(found.loss)), *ahead],
    }
    return [_lines(series, "training rows", "held-out loss")]


@charts.register
def _(found: Capacity) -> list[Chart]:
    names = {
        "train": "training",
        "val": "validation",
        "regularised_train": "training, remedies",
        "regularised_val": "validation, remedies",
    }
    return [
        _lines(
            {
                label: [(s.value, getattr(s, key)) for s in found.sizes if s.axis == axis]
                for key, label in names.items()
            },
            axis,
            "loss",
            bands=False,
        )
        for axis in dict.fromkeys(size.axis for size in found.sizes)
    ]


@charts.register
def _(found: BiasVariance) -> list[Chart]:
    bars: dict[str, Estimate] = {}
    for name, parts in (("baseline", found.baseline), ("remedies", found.regularised)):
        bars |= {f"{name}: bias and noise": parts.bias, f"{name}: variance": parts.variance}
    return [_bars(bars, "part of the test log loss or squared error")]


@charts.register
def _(found: Memorising) -> list[Chart]:
    bars = {"shuffled training rows": found.train, "test rows": found.test}
    title = "accuracy" if found.chance else "share of variance explained"
    return [_bars(bars | {"chance": _exactly(found.chance)}, title)]


@charts.register
def _(found: CoAdaptation) -> list[Chart]:
    if not (found.baseline and found.with_dropout):
        return []
    bars: dict[str, Estimate] = {}
    for name, each in (("baseline", found.baseline), ("dropout", found.with_dropout)):
        bars |= {
            f"{name}: one unit": each.single,
            f"{name}: a pair, beyond its parts": each.pairwise,
        }
    return [_bars(bars, "change in loss on removal")]


@charts.register
def _(found: Reliance) -> list[Chart]:
    (a, b), *rises = found.tightest
    bars = dict(zip((f"unit {a}", f"unit {b}", "both"), map(_exactly, rises), strict=True))
    return [_bars(bars | {"the average unit": found.single}, "rise in loss on removal")]


@charts.register
def _(found: WeightSizes) -> list[Chart]:
    def along(norms: Iterable[float]) -> list[tuple[float, Estimate]]:
        return list(zip(found.epochs, map(_exactly, norms), strict=True))

    stop = found.epochs[-1] * found.stopped.steps / found.baseline.steps
    series = {"baseline": along(found.baseline.norms), "decay": along(found.decayed.norms)}
    return [
        _lines(
            series | {"stopped": [(stop, found.stopped.norm)]},
            "epoch",
            "norm of the weights",
            scale="linear",
        )
    ]


@charts.register
def _(found: StopOrDecay) -> list[Chart]:
    kinds = {"decay, trained to the end": found.sweep, "stopped early": [found.stopped]}
    series = {name: [(each.norm.value, each.loss) for each in own] for name, own in kinds.items()}
    return [_lines(series, "norm of the weights", "test loss")]


def _exactly(value: float) -> Estimate:
    return Estimate(value, (value, value))


def _row(estimate: Estimate, **others: object) -> dict[str, Any]:
    return {
        "value": estimate.value,
        "low": estimate.interval[0],
        "high": estimate.interval[1],
        **others,
    }


def _lines(series: Series, x: str, y: str, scale: str = "log", bands: bool = True) -> Chart:
    values = [
        _row(each, at=at, series=name) for name, points in series.items() for at, each in points
    ]
    colours = {"domain": list(series), "range": [BLUE, ORANGE, GREEN, RED]}
    ticks = {
        "values": sorted({row["at"] for row in values}),
        "labelOverlap": True,
        "format": ",.3~r",
    }
    shared = {
        "x": number("at", x, type=scale, nice=False, padding=12)
        | ({"axis": ticks} if scale == "log" else {}),
        "color": {
            "field": "series",
            "scale": colours,
            "legend": {"columns": 2, "symbolOpacity": 1},
        },
    }
    line = {"y": number("value", y, zero=False)}
    band = {"y": number("low", y, zero=False), "y2": {"field": "high"}}
    marks = [
        ({"type": "line", "point": True}, line),
        *[({"type": "rule", "opacity": 0.5}, band)] * bands,
    ]
    layers = [{"data": {"values": values}, "mark": m, "encoding": shared | own} for m, own in marks]
    return chart(layers, 400, 260)


def _bars(bars: Mapping[str, Estimate], title: str) -> Chart:
    values = {"values": [_row(each, name=name) for name, each in bars.items()]}
    y = {"field": "name", "type": "nominal", "scale": {"domain": list(bars)}, "title": None}
    whisker = {"y": y, "x": number("low", title), "x2": {"field": "high"}}
    layers = [
        {
            "data": values,
            "mark": {"type": "bar", "height": 16, "color": BLUE, "opacity": 0.7},
            "encoding": {"y": y, "x": number("value", title)},
        },
        {"data": values, "mark": {"type": "rule", "color": INK}, "encoding": whisker},
    ]
    return chart(layers, 400, 50 + 27 * len(bars))
