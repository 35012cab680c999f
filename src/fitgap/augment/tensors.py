"""The pixel kernel in torch, for any device. It applies the very draws that the CPU kernel does."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from fitgap.augment.chance import NORMAL, normal_rank
from fitgap.augment.draws import Draws
from fitgap.augment.filters import Floats
from fitgap.pictures.pixels import LUMA


def paint(
    images: Tensor,
    draws: Draws,
    fields: Floats,
    reflect: bool,
    fill: float,
    levels: Floats,
    shape: tuple[int, ...],
) -> Tensor:
    """`images` is (N, C, H, W) of bytes, or of floats up to 1; `shape` is the output's."""
    device, (_, channels, high, wide) = images.device, shape
    points = _points(draws, fields, high, wide, device) / _tensor(images.shape[:1:-1], device)
    out = torch.empty(shape, dtype=torch.float32, device=device)
    sizes, size_of = np.unique(draws["shrunk"], axis=0, return_inverse=True)
    for index, size in enumerate(sizes.tolist()):
        alike = torch.from_numpy(np.flatnonzero(size_of == index)).to(device)
        source = images[alike].float() / (255 if images.dtype == torch.uint8 else 1)
        if any(size):
            source = functional.interpolate(source, size, mode="bilinear", antialias=True)
        out[alike] = _sample(source, points[alike], reflect, fill).expand(-1, channels, -1, -1)

    colour, luma = _tensor(draws["colour"], device), _tensor(LUMA, device)
    if channels == 1:
        colour, luma = colour[:, :1].sum(2, keepdim=True), luma.sum(0, keepdim=True)
    lift = _tensor(draws["of_mean"], device) * (out.mean((2, 3)) * luma).sum(1)
    # Not a matrix product, which autocast and TF32 would round.
    out = (colour[..., None, None] * out[:, None]).sum(2).add_(lift.view(-1, 1, 1, 1)).clamp_(0, 1)
    if draws["noise"].any():
        keys = torch.from_numpy(draws["key"].copy()).to(device)[:, None]
        ranks = normal_rank(keys, torch.arange(out[0].numel(), device=device))
        noise = _tensor(NORMAL, device)[ranks] * _tensor(draws["noise"], device)[:, None]
        out.add_(noise.view_as(out)).clamp_(0, 1)
    for hole in draws["holes"].swapaxes(0, 1):
        if hole.any():
            out.masked_fill_(boxes(_tensor(hole, device), high, wide), fill)
    gain, offset = _tensor(levels[:, :channels, None, None], device)
    return torch.addcmul(offset, out, gain)


def follow(
    masks: Tensor, draws: Draws, fields: Floats, reflect: bool, fill: int, high: int, wide: int
) -> Tensor:
    """(N, H, W) to (N, high, wide), from the nearest pixel, so that no new label is made up."""
    size = torch.tensor(masks.shape[:0:-1], device=masks.device)
    pixels = _points(draws, fields, high, wide, masks.device).floor().long()
    if reflect:
        pixels = torch.minimum(pixels % (2 * size), (-1 - pixels) % (2 * size))
    inside = ((pixels >= 0) & (pixels < size)).all(3)
    x, y = (pixels * inside[..., None]).unbind(3)
    chosen = masks[torch.arange(len(masks), device=masks.device)[:, None, None], y, x]
    return (chosen if chosen.is_floating_point() else chosen.long()).masked_fill(~inside, fill)


def boxes(edges: Tensor, high: int, wide: int) -> Tensor:
    """(N, 1, high, wide), true within each row's top, bottom, left and right."""
    top, bottom, left, right = edges.T[:, :, None, None, None]
    y, x = (torch.arange(size, device=edges.device) for size in (high, wide))
    return torch.logical_and((top <= y[:, None]) & (y[:, None] < bottom), (left <= x) & (x < right))


def _points(draws: Draws, fields: Floats, high: int, wide: int, device: torch.device) -> Tensor:
    """(N, high, wide, 2): the x and y in the source of each output pixel."""
    x = _tensor(np.arange(wide) + 0.5, device)[:, None]
    y = _tensor(np.arange(high) + 0.5, device)[:, None, None]
    if len(fields):
        across, down = _tensor(fields[..., None], device).unbind(1)
        x, y = x + across, y + down
    of_x, of_y, shift = _tensor(draws["geometry"], device)[:, None, None].unbind(4)
    return of_x * x + of_y * y + shift


def _sample(source: Tensor, points: Tensor, reflect: bool, fill: float) -> Tensor:
    """`points` run from 0 to 1 across the source."""
    border = "reflection" if reflect else "border"
    out = functional.grid_sample(source, 2 * points - 1, padding_mode=border, align_corners=False)
    if reflect:
        return out
    depth = torch.minimum(points, 1 - points) * _tensor(source.shape[:1:-1], source.device)
    return fill + (out - fill) * (1 + 2 * depth).clamp(0, 1).prod(3)[:, None]


def _tensor(values: object, device: torch.device) -> Tensor:
    return torch.from_numpy(np.array(values, np.float32)).to(device)
