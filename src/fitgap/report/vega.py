"""What all Vega-Lite charts share. A user's text enters only as a label, which is drawn as text."""

from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import vl_convert
from markupsafe import Markup

from fitgap import limits

Chart = dict[str, Any]

BLUE, ORANGE, GREEN, RED = "#2b6cb0", "#dd6b20", "#2f855a", "#c53030"
GREY, INK = "#a0aec0", "#2d3748"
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
_ENGINE_RESERVES = 80e9  # bytes of addresses, which it hardly uses
_ahead: list[Executor] = []


def number(field: str, title: str, **scale: object) -> Chart:
    return {"field": field, "type": "quantitative", "title": title, "scale": scale}


def chart(layers: list[Chart], width: int, height: int) -> Chart:
    size = {"width": width, "height": height, "autosize": {"type": "fit", "contains": "padding"}}
    return {"layer": layers, "config": _CONFIG, "background": "transparent", **size}


def marker(at: float, field: str, note: str, to_the_right: bool) -> list[Chart]:
    """Layers for an upright line with a note beside it."""
    place = {
        "data": {"values": [{field: at}]},
        "encoding": {"x": {"field": field, "type": "quantitative"}},
    }
    align, shift = ("left", 5) if to_the_right else ("right", -5)
    rule = {"type": "rule", "strokeDash": [4, 3], "color": INK}
    text = {"type": "text", "text": note, "align": align, "dx": shift, "y": 8}
    return [place | {"mark": rule}, place | {"mark": text}]


class Step(NamedTuple):
    name: str
    gain: float
    interval: tuple[float, float]
    reading: str


def waterfall(
    ends: tuple[str, str],
    level: float,
    steps: Sequence[Step],
    title: str,
    rises: bool = False,
    shown_as: str = "",
) -> Chart:
    """Each bar starts where the last ended; its whisker is the interval of its gain."""
    totals, bars, sign = [{"line": ends[0], "end": level}], [], 1 if rises else -1
    for name, gain, interval, reading in steps:
        low, high = (level + sign * bound for bound in interval)
        bar = {"start": level, "end": (level := level + sign * gain), "low": low, "high": high}
        bars.append(
            {"line": name, "colour": {"helped": GREEN, "hurt": RED}.get(reading, GREY), **bar}
        )
    totals.append({"line": ends[1], "end": level})
    order = [ends[0], *(step.name for step in steps), ends[1]]
    y = {
        "field": "line",
        "type": "nominal",
        "scale": {"domain": order},
        "title": None,
        "axis": {"ticks": False, "domain": False, "labelPadding": 6, "labelFontSize": 12},
    }

    def layer(values: list[dict[str, Any]], mark: Chart, x: str, **channels: Chart) -> Chart:
        axis = {"format": shown_as} if shown_as else {}
        encoding = {"y": y, "x": number(x, title, zero=False) | {"axis": axis}}
        return {"data": {"values": values}, "mark": mark, "encoding": encoding | channels}

    colour = {"field": "colour", "type": "nominal", "scale": None}
    dot = {"type": "point", "filled": True, "size": 110, "color": INK, "opacity": 1}
    layers = [
        layer(bars, {"type": "bar", "height": 16}, "start", x2={"field": "end"}, color=colour),
        layer(bars, {"type": "rule", "color": INK}, "low", x2={"field": "high"}),
        layer(totals, dot, "end"),
    ]
    return chart(layers, 360, 50 + 27 * len(order))


def svg(spec: Chart) -> Markup:
    for process in _ahead:
        with suppress(BrokenExecutor):
            return Markup(process.submit(_drawn, spec).result())
    return Markup(_drawn(spec))


@contextmanager
def drawing_in(process: Executor) -> Iterator[None]:
    """A first chart takes half a second and holds Python's lock, so one is drawn ahead, there."""
    process.submit(_drawn, {"mark": "point"})
    _ahead.append(process)
    try:
        yield
    finally:
        _ahead.remove(process)


def _drawn(spec: Chart) -> str:
    if limits.address_space() < _ENGINE_RESERVES:  # it would end the process, and the run with it
        return "<p>This chart needs more address space than <code>ulimit -v</code> allowed.</p>"
    return vl_convert.vegalite_to_svg(spec, allowed_base_urls=[])
