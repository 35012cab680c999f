"""`fitgap augment`: originals beside their variants."""

from pathlib import Path

import numpy as np

from fitgap.augment.presets import PRESETS
from fitgap.augment.variants import side_by_side
from fitgap.errors import InputError
from fitgap.output import check_output_file, write_files
from fitgap.pictures.decoding import Shape, decode, survey
from fitgap.pictures.sheet import sheet
from fitgap.pictures.sources import unlabelled_album
from fitgap.seeding import stream
from fitgap.wording import listed

_ROWS, _LARGEST = 8, 160


def write_sheet(
    images: Path, out: Path, preset: str, strength: float, seed: int
) -> tuple[int, list[str]]:
    """How many images the sheet shows, and those that were chosen but could not be read."""
    check_output_file(out, ".png", images)
    entries = unlabelled_album(images).entries
    files = (entry.picture for entry in entries if isinstance(entry.picture, Path))
    if out.exists() and any(map(out.samefile, files)):
        raise InputError(f"{out} is one of the images. Choose another --out.")
    chosen = [entries[i] for i in np.sort(stream(seed, "sheet").permutation(len(entries))[:_ROWS])]
    found = survey(chosen)
    size = min(found.side, _LARGEST)
    decoded = decode(chosen, Shape(2 * size, found.channels, found.deep), 1, lambda _: None)
    unread = [f"{chosen[row].name} ({why})" for row, why in decoded.failures.items()]
    if len(unread) == len(chosen):
        raise InputError(f"Cannot read {listed(unread, 5)}. Give images such as JPEG or PNG.")
    pixels = np.delete(decoded.cache.whole(), list(decoded.failures), axis=0)
    cells = side_by_side(pixels, size, PRESETS[preset], strength, seed)
    write_files(out.parent, {out.name: sheet(cells)})
    return len(pixels), unread
