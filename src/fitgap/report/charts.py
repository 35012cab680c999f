"""Vega-Lite charts of a study."""

from fitgap.report import sentences, vega
from fitgap.report.vega import BLUE, INK, ORANGE, Chart, chart, marker, number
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
            "y": number(
                "loss", study.metrics["loss"].name, domain=[0, 1.1 * top]
            ),  # room for the note
            "color": {"field": "rows", "scale": {"range": [BLUE, ORANGE]}},
        },
    }
    return chart(
        [lines, *marker(marked, "epoch", f"{note} {marked:.0f}", marked < end / 2)], 360, 250
    )


def waterfall(study: Study, key: str) -> Chart:
    metric, level = study.metrics[key], study.baseline.test[key]
    lines = dict(study.attribution[key])
    start = "baseline"
    if calibration_is_off_scale(study, key):
        start = "calibrated"
        level = level + (1 if metric.rises else -1) * lines.pop("calibration").gain
    steps = [
        vega.Step(sentences.label(name), line.gain, line.interval, line.reading)
        for name, line in lines.items()
        if line.measured
    ]
    title = f"test {metric.name} ({'higher' if metric.rises else 'lower'} is better)"
    return vega.waterfall(
        (start, "final"), level, steps, title, metric.rises, ".1~%" * metric.is_rate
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
            f"validation {study.metrics[study.metric].name}",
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
