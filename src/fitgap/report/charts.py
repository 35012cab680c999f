"""Vega-Lite charts of a study."""

from typing import Any

from fitgap.report import sentences
from fitgap.report.vega import BLUE, GREEN, GREY, INK, ORANGE, RED, Chart, chart, marker, number
from fitgap.study.metrics import ERROR_RATE
from fitgap.study.records import Stage, Study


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
            "x": number("epoch", "epoch", domain=[0, end], nice=False),
            "y": number("loss", sentences.shown_metrics(study)["loss"].name, domain=[0, top]),
            "color": {"field": "rows", "scale": {"range": [BLUE, ORANGE]}},
        },
    }
    return chart(
        [lines, *marker(marked, "epoch", f"{note} {marked:.0f}", marked < end / 2)], 360, 250
    )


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
            colour = {"helped": GREEN, "hurt": RED}.get(line.reading, GREY)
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
            "x": number(x, f"test {metric.name} (lower is better)", zero=False) | {"axis": axis},
        }
        return {"data": {"values": values}, "mark": mark, "encoding": encoding | channels}

    return chart(
        [
            layer(
                steps,
                {"type": "bar", "height": 16},
                "start",
                x2={"field": "end"},
                color={"field": "colour", "type": "nominal", "scale": None},
            ),
            layer(steps, {"type": "rule", "color": INK}, "low", x2={"field": "high"}),
            layer(
                totals,
                {"type": "point", "filled": True, "size": 110, "color": INK, "opacity": 1},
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
        "y": number(
            "loss",
            f"validation {sentences.shown_metrics(study)['loss'].name}",
            domain=[min(losses), max(losses)],
            nice=True,
            padding=10,
            zero=False,
        ),
    }
    shared = {"data": {"values": values}, "encoding": encoding}
    line = {"mark": {"type": "line", "color": ORANGE, "point": {"color": ORANGE}}}
    ring = {
        "mark": {"type": "point", "size": 220, "color": INK},
        "transform": [{"filter": "datum.chosen"}],
    }
    return chart([shared | line, shared | ring], 250, 180)
