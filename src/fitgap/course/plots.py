"""Line charts as SVG, light enough that a page can hold every position of its controls."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from markupsafe import Markup

WIDTH, HEIGHT = 420, 300
LEFT, RIGHT, TOP, BOTTOM = 68, 404, 12, 250
_FAR = 2000  # past the clip, and short of where browsers stop drawing

Values = Sequence[float]


@dataclass(frozen=True)
class Axis:
    """It runs from the first tick to the last. `shown` formats a tick."""

    title: str
    ticks: Values
    log: bool = False
    shown: str = "{:g}"

    def share(self, value: float) -> float:
        scale = math.log if self.log else float
        low, high = scale(self.ticks[0]), scale(self.ticks[-1])
        return (scale(value) - low) / (high - low)


@dataclass(frozen=True)
class Plot:
    """Marks take values in the axes' units, and a `style` that is a class of `course.css`."""

    x: Axis
    y: Axis

    def across(self, x: float) -> float:
        return round(LEFT + self.x.share(x) * (RIGHT - LEFT), 1)

    def down(self, y: float) -> float:
        return round(max(-_FAR, min(_FAR, BOTTOM - self.y.share(y) * (BOTTOM - TOP))), 1)

    def line(self, xs: Values, ys: Values, style: str) -> Markup:
        points = " ".join(
            f"{self.across(x):g},{self.down(y):g}" for x, y in zip(xs, ys, strict=True)
        )
        return Markup('<polyline class="{}" points="{}"/>').format(style, points)

    def dots(self, xs: Values, ys: Values, style: str, radius: float = 4.5) -> Markup:
        dot = Markup('<circle class="{}" cx="{:g}" cy="{:g}" r="{}"/>')
        return Markup().join(
            dot.format(style, self.across(x), self.down(y), radius)
            for x, y in zip(xs, ys, strict=True)
        )

    def upright(self, x: float, note: str = "") -> Markup:
        line = self.line([x, x], [self.y.ticks[0], self.y.ticks[-1]], "marker")
        return line + self._note(x, TOP + 16, note)

    def label(self, x: float, y: float, note: str) -> Markup:
        return self._note(x, self.down(y) + 5, note)

    def cover(self, x: float) -> Markup:
        """Hides what lies to the right."""
        return Markup('<rect class="cover" x="{:g}" width="{}" height="{}"/>').format(
            self.across(x), WIDTH, HEIGHT
        )

    def _note(self, x: float, down: float, note: str) -> Markup:
        anchor, shift = ("start", 8) if self.x.share(x) < 0.7 else ("end", -8)
        text = Markup('<text class="note" x="{:g}" y="{:g}" text-anchor="{}">{}</text>')
        return text.format(self.across(x) + shift, down, anchor, note) if note else Markup()
