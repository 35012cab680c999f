"""Curves drawn in Braille dots, of which a character has two by four."""

from collections.abc import Sequence
from itertools import cycle

import numpy as np
from rich.text import Text

from fitgap.curves.assessment import Assessment
from fitgap.curves.noise import Floats
from fitgap.report.logs.words import plotted
from fitgap.wording import readable

_ROWS, _WIDEST = 10, 64
_DOTS = np.array([[0x01, 0x08], [0x02, 0x10], [0x04, 0x20], [0x40, 0x80]])
_COLOURS = ("blue", "dark_orange", "green", "magenta", "cyan", "red")


def plot(runs: Sequence[Assessment], width: int, coloured: bool) -> Text:
    """Without colour, the first line is dashed to tell it from the second."""
    lines, unit, logarithmic = plotted(runs)
    if max((len(x) for x, _ in lines.values()), default=0) < 2:
        return Text()
    xs, ys = (np.concatenate(axis) for axis in zip(*lines.values(), strict=True))
    labels = {0: readable(ys.max()), _ROWS - 1: readable(ys.min())}
    margin = max(map(len, labels.values()))
    columns, scaled = (
        max(10, min(_WIDEST, width - margin - 3)),
        np.log if logarithmic else np.asarray,
    )
    cells, styles = np.zeros((_ROWS, columns), int), np.full((_ROWS, columns), "", object)
    legend = Text(" " * (margin + 2))
    for (name, (x, y)), colour in zip(lines.items(), cycle(_COLOURS)):
        across = _shares(x, xs) * (2 * columns - 1)
        down = (1 - _shares(scaled(y), scaled(ys))) * (4 * _ROWS - 1)
        along = np.union1d(across, np.linspace(across[0], across[-1], 20 * columns))
        dashed = not coloured and len(lines) == 2 and name == next(iter(lines))
        along = along[along.round() % 4 < 2] if dashed else along
        row, column = np.interp(along, across, down).round().astype(int), along.round().astype(int)
        np.bitwise_or.at(cells, (row // 4, column // 2), _DOTS[row % 4, column % 2])
        styles[row // 4, column // 2] = colour
        legend.append(f"{'- -' if dashed else '───'} {name}  ", colour)

    text = Text()
    for index in range(_ROWS):
        text.append(f"{labels.get(index, ''):>{margin}} │", "dim")
        for cell, style in zip(cells[index].tolist(), styles[index], strict=True):
            text.append(chr(0x2800 + cell) if cell else " ", style)
        text.append("\n")
    first, last = f"{unit} {xs.min():.10g}", f"{xs.max():.10g}"
    text.append(f"{'':{margin}} └{first} {'─' * (columns - len(first + last) - 2)} {last}\n", "dim")
    return text + legend + Text("(log scale)" * logarithmic, "dim")


def _shares(values: Floats, every: Floats) -> Floats:
    """From 0 at the lowest of `every` to 1 at the highest."""
    return np.round((values - float(every.min())) / (float(np.ptp(every)) or 1), 6)
