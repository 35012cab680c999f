"""A model's encoding of its inputs, in operations that ONNX has. Tests hold it to `data/`'s."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from fitgap.data.encoding import DAYS_A_YEAR, Encoder
from fitgap.data.images.inputs import ImageEncoder
from fitgap.data.samples import SampleEncoder
from fitgap.data.scaling import Scale
from fitgap.training.networks.views import viewer
from fitgap.training.objective import exactly


@dataclass(frozen=True)
class Port:
    """An input of the file. Text with `levels` reaches torch as a position among them, or -1."""

    name: str
    meaning: str
    example: Tensor  # of three rows
    levels: tuple[str, ...] | None = None


def ports_of(encoder: Encoder | ImageEncoder | SampleEncoder) -> list[Port]:
    if isinstance(encoder, Encoder):
        return [*_table_ports(encoder)]
    if isinstance(encoder, SampleEncoder):
        dtype = torch.long if encoder.whole_numbers else torch.float32
        return [Port("inputs", "as in training", torch.zeros(3, *encoder.shape, dtype=dtype))]
    side, channels = encoder.stored.side, encoder.stored.channels
    example = torch.zeros(
        3, side, side, channels, dtype=torch.float32 if encoder.stored.deep else torch.uint8
    )
    colours = "RGB" if channels > 1 else "grey"
    meaning = f"{colours}, upright, stretched to {side} by {side} pixels (bicubic)"
    return [Port("images", meaning + ", from 0 to 1" * encoder.stored.deep, example)]


def _table_ports(encoder: Encoder) -> Iterator[Port]:
    for feature in encoder.features:
        column = feature.column
        if column.kind != "category":
            usual = next((scale.median for scale in feature.scales.values()), 0.0)
            what = "days since 1970-01-01, in UTC" if column.kind == "date" else "a number"
            yield Port(
                column.name, f"{what}; NaN if missing", torch.full((3,), usual, dtype=torch.float64)
            )
        if column.levels:
            name = column.name if column.kind == "category" else f"{column.name} (word)"
            yield Port(
                name,
                "text, spelt as in its levels",
                torch.zeros(3, dtype=torch.long),
                column.levels,
            )


def encoded(encoder: Encoder, given: Sequence[Tensor]) -> dict[str, Tensor]:
    """The arrays of `Inputs`, from a tensor for each of `ports_of`."""
    ports, nothing = iter(given), given[0][:, None][:, :0]
    numbers, scales, flags, codes, first_code = (
        [],
        list[Scale](),
        [nothing.float()],
        [nothing.long()],
        0,
    )
    for feature in encoder.features:
        column = feature.column
        if column.kind != "category":
            values = next(ports)
            numbers += [_part(name, values) for name in feature.scales]
            scales += feature.scales.values()
            flags += [values.isnan()[:, None].float()] * feature.flags_missing
        if column.levels and feature.embedded:
            codes.append(next(ports)[:, None] + first_code + 1)
            first_code += len(column.levels) + 1
        elif column.levels:
            flags.append((next(ports)[:, None] == torch.arange(len(column.levels))).float())
    scaled = _scaled(torch.stack(numbers, 1), scales) if scales else [nothing.float()] * 3
    parts = *scaled, torch.cat(flags, 1), torch.cat(codes, 1)
    return dict(zip(("amounts", "ranks", "value_flags", "flags", "codes"), parts, strict=True))


def _part(name: str, days: Tensor) -> Tensor:
    if name == "value":
        return days
    whole = days.floor()
    if name == "weekday":
        return whole + 3 - 7 * ((whole + 3) / 7).floor()
    if name == "hour":
        return ((days - whole) * 24 * 10_000).round() / 10_000
    turns = days / exactly(DAYS_A_YEAR) + (0.25 if name == "season_cosine" else 0)
    return (turns * exactly(2 * math.pi)).sin()


def _scaled(numbers: Tensor, scales: Sequence[Scale]) -> list[Tensor]:
    median, mean, deviation, reach = exactly(
        [(s.median, s.mean, s.deviation, s.reach) for s in scales]
    ).T
    filled = torch.where(numbers.isnan(), median, numbers)
    amounts = (filled - mean).maximum(-reach).minimum(reach) / deviation

    # Interpolation: find each number's span by bisection, in one table of every column's knots.
    width = 2 ** math.ceil(math.log2(max(len(s.knots) for s in scales)))
    knots, ranks, slopes = (
        exactly(each) for each in zip(*(_spans(s, width) for s in scales), strict=True)
    )
    inside = filled.maximum(knots[:, 0]).minimum(knots[:, -1])
    at, step = torch.zeros_like(inside, dtype=torch.long) + width * torch.arange(len(scales)), width
    while step := step // 2:
        at = at + step * (_picked(knots, at + step) <= inside).long()
    evened = _picked(ranks, at) + _picked(slopes, at) * (inside - _picked(knots, at))

    columns = [index for index, scale in enumerate(scales) for _ in scale.common_values]
    common = exactly([value for scale in scales for value in scale.common_values])
    value_flags = numbers[:, columns] == common if columns else numbers[:, :0]
    return [each.float() for each in (amounts, evened, value_flags)]


def _spans(scale: Scale, width: int) -> list[Any]:
    slopes = np.append(np.diff(scale.knot_ranks) / np.diff(scale.knots), 0)
    parts = np.array(scale.knots), np.array(scale.knot_ranks), slopes
    return [np.pad(each, (0, width - len(each)), "edge") for each in parts]


def _picked(table: Tensor, at: Tensor) -> Tensor:
    return torch.nn.functional.embedding(at, table.reshape(-1, 1))[..., 0]


def view_matrices(view: str, side: int, size: int) -> tuple[Tensor, Tensor]:
    """A fixed view is `down @ image @ across.T`. Each is found by viewing single lines."""
    lines = torch.eye(side)[:, None, :, None].expand(-1, -1, -1, side)
    pipeline, key = viewer(view, size), (0, np.arange(side))
    down, across = (pipeline(each.contiguous(), key=key)[:, 0] for each in (lines, lines.mT))
    return down[:, :, 0].T.contiguous(), across[:, 0].T.contiguous()
