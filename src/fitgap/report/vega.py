"""What all Vega-Lite charts share. They hold numbers and our own words, never a user's text."""

from typing import Any

import vl_convert
from markupsafe import Markup

Chart = dict[str, Any]

BLUE, ORANGE, GREEN, RED, GREY, INK = (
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


def svg(spec: Chart) -> Markup:
    return Markup(vl_convert.vegalite_to_svg(spec, allowed_base_urls=[]))
