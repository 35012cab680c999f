"""Cut the table out of a grid of cells that starts at its header."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice, repeat

import numpy as np
import pandas as pd

from fitgap.errors import InputError
from fitgap.sheets.footer import FOOTER_ROWS, without_footer
from fitgap.sheets.header import holds_data, starts_with_units
from fitgap.sheets.table import Table
from fitgap.sheets.text import as_text


@dataclass(frozen=True)
class Layout:
    """`grids` gives blocks of text, from the header on. Their index is the file's row numbers.

    `stored` is the same grid before it became text, if its cells had types.
    """

    grids: Callable[[], Iterator[pd.DataFrame]]
    name: str
    separator: str | None = None
    stored: pd.DataFrame | None = None
    skipped: set[int] = field(default_factory=set)  # rows of units, totals and notes, so far

    def table(self) -> Table:
        header, *bodies = self._parts()
        return self._named(header, pd.concat(bodies), _used(header, *bodies))

    def blocks(self) -> Iterator[Table]:
        """The first block decides which unnamed columns count."""
        parts = self._parts()
        header, used = next(parts), None
        for body in parts:
            used = used or _used(header, body)
            yield self._named(header, body, used)

    def _named(self, header: pd.DataFrame, body: pd.DataFrame, used: list[int]) -> Table:
        names = [cell or f"column {index}" for index, cell in enumerate(header.iloc[0][used], 1)]
        cells = stored = body[used].set_axis(names, axis=1)
        if self.stored is not None:
            stored = self.stored.loc[body.index, used].set_axis(names, axis=1)
        return Table(self.name, cells, self.separator, stored, sorted(self.skipped))

    def _parts(self) -> Iterator[pd.DataFrame]:
        """The header, then each block of the body. The end is held back, as it may be a footer."""
        parts = self._cleaned()
        yield next(parts)
        if (last := next(parts, None)) is None:
            raise InputError(f"{self.name} has a header but no rows. Export the table again.")
        while len(last) < FOOTER_ROWS and (body := next(parts, None)) is not None:
            last = pd.concat([last, body])
        if starts_with_units(last[:FOOTER_ROWS]):
            self.skipped.add(last.index[0])
            last = last[1:]
        for body in parts:
            if len(last) > FOOTER_ROWS:
                yield last[:-FOOTER_ROWS]
            last = pd.concat([last[-FOOTER_ROWS:], body])
        kept = without_footer(last, lambda: islice(self._cleaned(), 1, None))
        self.skipped.update(last.index[len(kept) :])
        yield kept

    def _cleaned(self) -> Iterator[pd.DataFrame]:
        """Without blank rows, or repeats of the header."""
        header = None
        for raw in self.grids():
            text = pd.DataFrame({column: as_text(cells).array for column, cells in raw.items()})
            grid = _rows_unlike(text.set_axis(raw.index), repeat(""))
            if header is None and len(grid):
                if holds_data(header := grid.iloc[0]):
                    raise InputError(
                        f"{self.name} has no header: row {header.name} starts with "
                        f"{header.iloc[0]!r}. Add a first row that names the columns."
                    )
                yield grid[:1]
            if header is not None and len(body := _rows_unlike(grid, header)):
                yield body
        if header is None:
            raise InputError(f"{self.name} is empty. Export the table again.")


def _used(header: pd.DataFrame, *bodies: pd.DataFrame) -> list[int]:
    return [
        column
        for column, name in enumerate(header.iloc[0])
        if name or any((body[column] != "").any() for body in bodies)
    ]


def _rows_unlike(grid: pd.DataFrame, cells: Iterable[str]) -> pd.DataFrame:
    alike = np.ones(len(grid), bool)
    for column, cell in zip(grid, cells, strict=False):
        alike &= (grid[column] == cell).to_numpy(bool)
        if not alike.any():
            return grid
    return grid[~alike]
