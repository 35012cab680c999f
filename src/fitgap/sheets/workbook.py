"""Read the table in a workbook."""

from collections.abc import Collection
from datetime import timedelta
from pathlib import Path

import pandas as pd
from python_calamine import (
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from fitgap import limits
from fitgap.errors import InputError
from fitgap.sheets.header import TOP_ROWS, count_named, header_position
from fitgap.sheets.layout import Layout
from fitgap.sheets.table import Table
from fitgap.sheets.text import TEXT


def read_workbook(path: Path, expected: Collection[str]) -> Table:
    """The table is the largest visible sheet with the expected names; the others are notes."""
    has_merges = path.suffix.lower() != ".ods"  # calamine cannot read those of an ods file
    with CalamineWorkbook.from_path(path) as book:
        sheets = [
            book.get_sheet_by_name(each.name, load_merged_cells=has_merges)
            for each in book.sheets_metadata
            if each.typ == SheetTypeEnum.WorkSheet and each.visible == SheetVisibleEnum.Visible
        ]
    tops = {
        sheet.name: [list(map(_spelt, row)) for row in sheet.to_python(nrows=TOP_ROWS)]
        for sheet in sheets
    }
    if not any(cell.strip() for top in tops.values() for row in top for cell in row):
        raise InputError(f"{path.name} is empty. Export the table again.")
    sheet, *others = sorted(
        sheets, key=lambda s: (-count_named(tops[s.name], expected), -s.height * s.width)
    )
    table = _read_sheet(sheet, path.name, expected, has_merges)
    for other in others:
        if any(set(table.columns) <= set(row) for row in tops[other.name]):
            raise InputError(
                f"{path.name} holds the same columns on sheets {sheet.name!r} and {other.name!r}. "
                "Save the sheet that you mean as a file of its own."
            )
    return table


def _read_sheet(
    sheet: CalamineSheet, name: str, expected: Collection[str], has_merges: bool
) -> Table:
    limits.check_table(name, sheet.height, sheet.width)
    stored = pd.DataFrame(sheet.to_python(False, preserve_errors=True), dtype=object)
    # Cells merged down a column all show the value that only the first one holds.
    for (first, left), (last, right) in sheet.merged_cell_ranges if has_merges else ():
        if left == right < stored.shape[1] and first < len(stored):
            stored.iloc[first : last + 1, left] = stored.iloc[first].to_numpy()[left]
    stored.index += 1
    grid = stored.map(_spelt).astype(TEXT)
    top = grid[(grid != "").any(axis=1)][:TOP_ROWS]
    header = top.index[header_position(top.to_numpy().tolist(), expected)]
    return Layout(lambda: iter([grid.loc[header:]]), name, stored=stored).table()


def _spelt(cell: object) -> str:
    """As the sheet would spell it in a CSV file."""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(round(abs(cell).total_seconds(), 3), 60)
        return f"{'-' * (cell.days < 0)}{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}"
    return cell.value if isinstance(cell, CellError) else str(cell)
