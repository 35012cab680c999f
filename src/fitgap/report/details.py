"""What is said and drawn of the final model's mistakes."""

import numpy as np

from fitgap.report import vega
from fitgap.report.vega import BLUE, GREY, INK, Chart, number
from fitgap.study.details import ClassDetails, NumberDetails, OfClass, Share
from fitgap.study.records import Study
from fitgap.wording import readable

_MOST_SHOWN = 12  # classes


def share(found: Share) -> str:
    if found.value is None:
        return "undefined"
    return "{:.0%} ({:.0%} to {:.0%})".format(found.value, *found.interval)


def summary(study: Study) -> str:
    found = study.details
    if isinstance(found, NumberDetails):
        worst = sum(each.share for each in found.worst)
        return (
            f"MAE is {readable(found.mae)}. The {len(found.worst)} worst of {study.rows['test']:,} "
            f"test rows make {worst:.0%} of the squared error."
        )
    said = f"AUC is {found.auc:.3f}." if np.isfinite(found.auc) else "AUC is undefined."
    said += " Each probability is divided by how common its class is." * bool(found.class_weights)
    if found.positive is None:
        least = min(
            (each for each in found.classes if each.rows), key=lambda each: each.recall.value or 0
        )
        return (
            f"{said} The class found least often is {least.label!r}: recall {share(least.recall)}."
        )
    own = next(each for each in found.classes if each.label == found.positive)
    said += (
        f" For {own.label!r}, recall is {share(own.recall)} and precision {share(own.precision)}"
    )
    if cut := found.threshold:
        why = "".join(f" for a {name} of {wish:.0%}" for name, wish in cut.asked.items())
        return f"{said}, at a threshold of {cut.value:.3g} that was chosen out of fold{why}."
    is_shy = study.fair_metric and (own.recall.value or 0) < 0.5
    return f"{said}." + " To find more of them, set a threshold with --recall." * bool(is_shy)


def shown_classes(found: ClassDetails) -> dict[int, OfClass]:
    """By position. Of many, those with the most misses."""
    misses = [each.rows * (1 - (each.recall.value or 0)) for each in found.classes]
    return {
        int(i): found.classes[i] for i in sorted(np.argsort(misses, kind="stable")[-_MOST_SHOWN:])
    }


def calibration(found: ClassDetails) -> Chart:
    bins = [
        {"predicted": each.predicted, "observed": each.observed.value, "low": low, "high": high}
        for each in found.calibration
        for low, high in [each.observed.interval]
    ]
    top = min(
        1, 1.05 * max(max(each.predicted, each.observed.interval[1]) for each in found.calibration)
    )
    x, y = (
        number(field, title, domain=[0, top]) | {"axis": {"format": ".0%"}}
        for field, title in (("predicted", "probability given"), ("observed", "share that were so"))
    )
    ideal = {"values": [{"predicted": end, "observed": end} for end in (0, top)]}
    layers: list[Chart] = [
        {
            "data": ideal,
            "mark": {"type": "line", "color": GREY, "strokeDash": [4, 3]},
            "encoding": {"x": x, "y": y},
        },
        {
            "data": {"values": bins},
            "mark": {"type": "rule", "color": BLUE},
            "encoding": {"x": x, "y": y | {"field": "low"}, "y2": {"field": "high"}},
        },
        {
            "data": {"values": bins},
            "mark": {"type": "circle", "color": BLUE, "size": 60, "opacity": 1},
            "encoding": {"x": x, "y": y},
        },
    ]
    return vega.chart(layers, 360, 250)


def residuals(found: NumberDetails) -> Chart:
    points = [
        {"prediction": prediction, "residual": residual} for prediction, residual in found.points
    ]
    y = number("residual", "actual minus prediction")
    layers: list[Chart] = [
        {
            "data": {"values": points},
            "mark": {"type": "circle", "color": BLUE, "size": 22, "opacity": 0.5, "aria": False},
            "encoding": {"x": number("prediction", "prediction", zero=False), "y": y},
        },
        {
            "data": {"values": [{"residual": 0}]},
            "mark": {"type": "rule", "color": INK},
            "encoding": {"y": y},
        },
    ]
    return vega.chart(layers, 360, 250)
