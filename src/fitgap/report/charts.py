"""Vega-Lite charts of a study. They hold numbers and our own words, never a user's text."""

from typing import Any

from fitgap.report import sentences
from fitgap.study.metrics import ERROR_RATE
from fitgap.study.records import Stage, Study

Chart = dict[str, Any]

_BLUE, _ORANGE, _GREEN, _RED, _GREY, _INK = (
    "#2b6cb0",
    "#dd6b20",
    "#2f855a",
    "#c53030",
    "#a0aec0",
    "#2d3748",
)
_CONFIG = {
    "font": "Helvetica, Arial, sans-serif",
    "view": {"stroke": None},
    "axis": {
        "labelFontSize": 11,
        "titleFontWeight": "normal",
        "titleFontSize": 12,
        "gridColor": "#edf2f7",
        "tickCount": 4,
    },
    "legend": {"orient": "top", "title": None, "labelFontSize": 12},
}


def curves(study: Study, stage: Stage, marked: float, note: str) -> Chart:
    """Both stages share one scale, so that before and after can be compared by eye."""
    values = [
        {"epoch": at, "loss": loss, "rows": rows}
        for rows, series in (("training", stage.curves.train), ("validation", stage.curves.val))
        for at, loss in zip(stage.curves.at, series, strict=True)
    ]
    top = max(max(*each.curves.train, *each.curves.val) for each in (study.baseline, study.final))
    end = stage.curves.at[-1]
    lines = {
        "data": {"values": values},
        "mark": {"type": "line", "strokeWidth": 2},
        "encoding": {
            "x": _number("epoch", "epoch", domain=[0, end], nice=False),
            "y": _number("loss", sentences.shown_metrics(study)["loss"].name, domain=[0, top]),
            "color": {"field": "rows", "scale": {"range": [_BLUE, _ORANGE]}},
        },
    }
    at = {
        "data": {"values": [{"epoch": marked}]},
        "encoding": {"x": {"field": "epoch", "type": "quantitative"}},
    }
    align, shift = ("left", 5) if marked < end / 2 else ("right", -5)
    rule = {"mark": {"type": "rule", "strokeDash": [4, 3], "color": _INK}}
    text = {
        "mark": {
            "type": "text",
            "text": f"{note} {marked:.0f}",
            "align": align,
            "dx": shift,
            "y": 8,
        }
    }
    return _chart([lines, at | rule, at | text], 360, 250)


def waterfall(study: Study, key: str) -> Chart:
    """Each bar starts where the last ended; its whisker is the 95% interval of its gain."""
    metric, level = sentences.shown_metrics(study)[key], study.baseline.test[key]
    lines = dict(study.attribution[key])
    start = "baseline"
    if calibration_is_off_scale(study, key):
        start, level = "calibrated", level - lines.pop("calibration").gain
    totals, steps = [{"line": start, "end": level}], []
    for name, line in lines.items():
        if line.measured:
            low, high = (level - bound for bound in line.interval)
            colour = {"helped": _GREEN, "hurt": _RED}.get(line.reading, _GREY)
            bar = {"start": level, "end": level - line.gain, "low": low, "high": high}
            steps.append({"line": sentences.label(name), "colour": colour, **bar})
            level -= line.gain
    totals.append({"line": "final", "end": level})
    order = [start, *(step["line"] for step in steps), "final"]
    y = {
        "field": "line",
        "type": "nominal",
        "sort": order,
        "scale": {"domain": order},
        "title": None,
        "axis": {"ticks": False, "domain": False, "labelPadding": 6, "labelFontSize": 12},
    }
    axis = {"format": ".1~%"} if metric is ERROR_RATE else {}

    def layer(values: list[dict[str, Any]], mark: Chart, x: str, **channels: Chart) -> Chart:
        encoding = {
            "y": y,
            "x": _number(x, f"test {metric.name} (lower is better)", zero=False) | {"axis": axis},
        }
        return {"data": {"values": values}, "mark": mark, "encoding": encoding | channels}

    return _chart(
        [
            layer(
                steps,
                {"type": "bar", "height": 16},
                "start",
                x2={"field": "end"},
                color={"field": "colour", "type": "nominal", "scale": None},
            ),
            layer(steps, {"type": "rule", "color": _INK}, "low", x2={"field": "high"}),
            layer(
                totals,
                {"type": "point", "filled": True, "size": 110, "color": _INK, "opacity": 1},
                "end",
            ),
        ],
        360,
        50 + 27 * len(order),
    )


def calibration_is_off_scale(study: Study, key: str) -> bool:
    calibration, *others = (line.gain for line in study.attribution[key].values())
    return calibration > 2 * sum(map(abs, others))


def sweep(study: Study, remedy: str) -> Chart:
    chosen = getattr(study.recipe, remedy)
    points = study.sweeps[remedy]
    values = [
        {"strength": f"{at:g}" if at else "off", "loss": loss, "chosen": at == chosen}
        for at, loss in points
    ]
    losses = [loss for each in study.sweeps.values() for _, loss in each]
    encoding = {
        "x": {
            "field": "strength",
            "type": "ordinal",
            "sort": None,
            "title": sentences.label(remedy),
            "axis": {"labelAngle": 0},
        },
        "y": _number(
            "loss",
            f"validation {sentences.shown_metrics(study)['loss'].name}",
            domain=[min(losses), max(losses)],
            nice=True,
            padding=10,
            zero=False,
        ),
    }
    shared = {"data": {"values": values}, "encoding": encoding}
    line = {"mark": {"type": "line", "color": _ORANGE, "point": {"color": _ORANGE}}}
    ring = {
        "mark": {"type": "point", "size": 220, "color": _INK},
        "transform": [{"filter": "datum.chosen"}],
    }
    return _chart([shared | line, shared | ring], 250, 180)


def _number(field: str, title: str, **scale: object) -> Chart:
    return {"field": field, "type": "quantitative", "title": title, "scale": scale}


def _chart(layers: list[Chart], width: int, height: int) -> Chart:
    size = {"width": width, "height": height, "autosize": {"type": "fit", "contains": "padding"}}
    return {"layer": layers, "config": _CONFIG, "background": "transparent", **size}
