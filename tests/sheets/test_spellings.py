from datetime import timedelta

import numpy as np
import openpyxl
import pandas as pd
import pytest

from fitgap import InputError
from fitgap.data.columns import describe_column
from fitgap.sheets.files import read_table

BODY = "".join(f"{n},{n % 3 + 1},x\n" for n in range(1, 11))


def column(*cells, name="x"):
    return read_table(pd.DataFrame({name: cells}))


@pytest.mark.parametrize(
    "text",
    [
        f"a,b,c\nkg,(m/s),\n{BODY}",
        f"```csv\na,b,c\n{BODY}```\n",
        f"# one, two, three\na,b,c\n{BODY}# end\n",
        f"a,b,c\n{BODY}55,20,\n",
        f"a,b,c\n{BODY}55,20,Total\n5.5,2,Average\nSource: our records\n",
        "sep=^\n" + f"a,b,c\n{BODY}".replace(",", "^"),
    ],
)
def test_only_rows_of_data_are_read(text, tmp_path):
    (tmp_path / "t.csv").write_text(text)
    assert read_table(tmp_path / "t.csv").numbers("a").tolist() == list(range(1, 11))


def test_a_level_named_average_is_data(tmp_path):
    (tmp_path / "t.csv").write_text(f"a,b,c\n{BODY}9,2,Average\n")
    assert len(read_table(tmp_path / "t.csv")) == 11


def test_date_spellings():
    cells = ["Feb-70", "Sunday, February 1st, 1970", "1970-02-01 02:00 GMT+2", "1970-02-01 00:00"]
    assert column(*cells, "25600", "19700201").dates("x").tolist() == [31] * 6
    assert describe_column(column(25600, 25601, name="date"), "date", np.arange(2)).kind == "date"
    with pytest.raises(InputError, match="start or end with its year"):
        column("24-01-31", "24-02-15").dates("x")


def test_number_spellings():
    numbers = column("1.5", "2,5", "1:30 PM", "125:00:00", "$ -", "10²").numbers("x")
    np.testing.assert_array_equal(numbers, [1.5, 2.5, 13.5, 125, 0, np.nan])


def test_a_workbook_reads_as_it_shows(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["real", "typed", "merged"])
    book.active.append([1.234, "1,5", timedelta(hours=30)])
    book.active.append([2.345, "2,5"])
    book.active.merge_cells("C2:C3")
    (hidden := book.create_sheet()).append(list(range(50)))
    hidden.sheet_state = "hidden"
    book.save(tmp_path / "t.xlsx")
    table = read_table(tmp_path / "t.xlsx")
    numbers = [table.numbers(name).tolist() for name in table.columns]
    assert numbers == [[1.234, 2.345], [1.5, 2.5], [30, 30]]
