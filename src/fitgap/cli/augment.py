"""`fitgap augment`."""

import warnings
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from fitgap.wording import counted, listed, printable


def augment(
    source: Annotated[Path, Argument(metavar="IMAGES", help="An image, a folder or an .npz file.")],
    out: Annotated[Path, Option(metavar="SHEET.png", help="Where to write the sheet.")],
    images: Annotated[
        Literal["photos", "digits", "overhead"], Option(help="The preset: what the images are.")
    ] = "photos",
    strength: Annotated[float, Option(metavar="X", help="Scales the preset, from 0 to 3.")] = 1.0,
    seed: Annotated[int, Option(metavar="N", min=0, help="Decides the images and the draws.")] = 0,
) -> None:
    """Draw a sheet of images beside their augmented variants."""
    from fitgap.api.previewing import write_sheet

    shown, unread = write_sheet(source, out, images, strength, seed)
    if unread:
        warnings.warn(f"Left out {listed(unread)}.", stacklevel=1)
    what = f"{counted(shown, 'image')} on the left, beside variants from --images {images}"
    print(printable(f"Wrote {out}: {what}"))
