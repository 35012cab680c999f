import contextlib

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fitgap import InputError, limits
from fitgap.sheets.files import read_blocks, read_table
from samples import customers

FRAME = customers(60)
CSV = FRAME.to_csv(index=False)
LINES = CSV.splitlines(keepends=True)
GERMAN = FRAME.to_csv(index=False, sep=";", decimal=",", date_format="%d.%m.%Y")

SAVED = {
    "clean": CSV.encode(),
    "byte-order mark": CSV.encode("utf-8-sig"),
    "windows": CSV.replace("\n", "\r\n").encode("cp1252"),
    "old mac line ends": CSV.replace("\n", "\r").encode(),
    "unicode text": FRAME.to_csv(index=False, sep="\t").encode("utf-16"),
    "german": GERMAN.encode("cp1252"),
    "separator line": f"sep=;\n{GERMAN}".encode(),
    "american dates": FRAME.to_csv(index=False, date_format="%m/%d/%y").encode(),
    "named months": FRAME.to_csv(index=False, date_format="%d %b %Y").encode(),
    "title": f"Customers, all regions\n\n{CSV}".encode(),
    "padded title": f"Customers,,,,,\n,,,,,\n{CSV},,,,,\n".encode(),
    "blank rows": "".join([*LINES[:9], "\n", "  \n", ",,,,,\n", *LINES[9:]]).encode(),
    "repeated header": "".join([*LINES[:9], LINES[0], *LINES[9:]]).encode(),
    "footnote": f"{CSV}\nSource: our own records\n".encode(),
    "totals": f"{CSV}Total,{FRAME.income.sum():.2f},,,,\n".encode(),
    "trailing separator": CSV.replace("\n", ",\n").encode(),
    "spaces": CSV.replace(",", ", ").encode(),
    "money": FRAME.assign(income=[f"${x:,.2f}" if x > 0 else f"(${-x:,.2f})" for x in FRAME.income])
    .to_csv(index=False)
    .encode(),
}


def assert_is_the_frame(table):
    assert table.columns == list(FRAME.columns)
    for name in ("income", "rate", "visits"):
        np.testing.assert_array_equal(table.numbers(name), FRAME[name])
    assert table.text("city").tolist() == FRAME.city.tolist()
    assert table.dates("joined").tolist() == (FRAME.joined - pd.Timestamp(0)).dt.days.tolist()


def read(tmp_path, text, name="t.csv"):
    (tmp_path / name).write_text(text, encoding="utf-8")
    return read_table(tmp_path / name)


@pytest.mark.parametrize("form", SAVED)
def test_every_saved_form_reads_alike(form, tmp_path):
    (tmp_path / "t.csv").write_bytes(SAVED[form])
    assert_is_the_frame(read_table(tmp_path / "t.csv"))


def test_frames_parquet_and_workbooks_read_alike(tmp_path):
    FRAME.to_parquet(tmp_path / "t.parquet")
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        pd.DataFrame({"Notes": ["exported today"]}).to_excel(book, sheet_name="About", index=False)
        FRAME.to_excel(book, sheet_name="Data", index=False, startrow=2, startcol=1)
        book.sheets["Data"]["A1"] = "Customers"
    for source in (FRAME, tmp_path / "t.parquet", tmp_path / "t.xlsx"):
        assert_is_the_frame(read_table(source))


def test_two_sheets_with_the_same_columns_are_refused(tmp_path):
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        FRAME[:40].to_excel(book, sheet_name="2023", index=False)
        FRAME[40:].to_excel(book, sheet_name="2024", index=False)
    with pytest.raises(InputError, match="'2023' and '2024'"):
        read_table(tmp_path / "t.xlsx")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x;y\n1.234,5;a\n12,5;b\n", [1234.5, 12.5]),
        ("x;y\n1\u00a0234,5;a\n\u221212;b\n", [1234.5, -12]),
        ("x;y\n1.234;0,5\n2.000;1,25\n", [1234, 2000]),
        ("x;y\n1.234;0.5\n2.000;1.25\n", [1.234, 2]),
        ("x;y\n1,234;a\n2,500;b\n", [1.234, 2.5]),
        ('x,y\n"1,234",a\n"2,500",b\n', [1234, 2500]),
        ("x,y\n1.234,a\n2.500,b\n", [1.234, 2.5]),
        ("x,y\n12%,a\n1e-3,b\n", [0.12, 0.001]),
        ("x,y\nNA,a\n?,b\n3,c\n", [np.nan, np.nan, 3]),
    ],
)
def test_number_spellings(text, expected, tmp_path):
    np.testing.assert_array_equal(read(tmp_path, text).numbers("x"), expected)


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=20))
def test_any_float_survives_as_text(values):
    table = read_table(pd.DataFrame({"x": [repr(value) for value in values]}))
    assert table.numbers("x").tolist() == values


def test_ambiguous_numbers_and_dates_are_named_not_guessed(tmp_path):
    with pytest.raises(InputError, match=r"row 2.*'1\.234' could be 1\.234 or 1234"):
        read(tmp_path, "x;y\n1.234;a\n2.500;b\n").numbers("x")
    table = read(tmp_path, "x,y\n01/02/1970,a\n03/01/1970,b\n")
    with pytest.raises(InputError, match="day/month or month/day"):
        table.dates("x")
    assert table.dates("x", day_first=True).tolist() == [31, 2]


def test_clock_times_and_zones(tmp_path):
    table = read(
        tmp_path, "x,y\n1970-01-02T06:00:00+06:00,a\n1/13/1970 6:00 PM,b\n1970-01-01 6:00,c\n"
    )
    assert table.dates("x").tolist() == [1, 12.75, 0.25]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("t.csv", "", "empty"),
        ("t.csv", "a,b\n", "no rows"),
        ("t.csv", "a,a,b\n1,2,3\n", "two columns named 'a'"),
        ("t.csv", "5.1,3.5,4.4,x\n4.9,3.0,1.4,y\n", "no header"),
        ("t.csv", "a,b\n1,2\n1,2,3\n4,5\n", "row 3 has more cells"),
        ("t.csv", 'a,b\n1,"2\n3,4\n', "line 2: a quote opens"),
        ("t.tsv", 'a\tb\n1\t"Big deal\n2\tx\n3\t12" pipe\n4\ty\n', "line 2: a quote opens"),
        ("t.pkl", "anything", "pickle"),
        ("t.xlsx", "not a workbook", "damaged"),
        ("t.parquet", "not parquet", "damaged"),
    ],
)
def test_bad_files_are_refused_by_cause(name, text, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text, name)


def test_limits_are_named(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="limit is 10,000"):
        read(tmp_path, ",".join(f"c{i}" for i in range(10_001)) + "\n" + "1," * 10_000 + "1\n")
    monkeypatch.setitem(limits.LIMITS, "rows", 59)
    with pytest.raises(InputError, match="60 rows"):
        read(tmp_path, CSV)


def test_a_misspelt_column_gets_a_suggestion():
    table = read_table(FRAME)
    assert table.find("Income ") == "income"
    with pytest.raises(InputError, match="Did you mean 'income'"):
        table.find("incme")


@given(st.binary(max_size=200) | st.text('ab1,;\t"\n\r .', max_size=60).map(str.encode))
def test_any_bytes_give_a_table_or_a_message(tmp_path_factory, content):
    path = tmp_path_factory.getbasetemp() / "fuzz.csv"
    path.write_bytes(content)
    with contextlib.suppress(InputError):
        table = read_table(path)
        assert all(len(table.numbers(name)) == len(table) > 0 for name in table.columns)


@pytest.mark.parametrize(
    ("text", "columns", "rows"),
    [
        ("genres,y\n" + "Action|Drama|Crime,1\n" * 50, ["genres", "y"], 50),
        ("Report,2024\na,b,c\n1,2,3\n4,5,6\n7,8,9\n", ["a", "b", "c"], 3),
        (",a,b\n0,2,3\n1,5,6\n", ["column 1", "a", "b"], 2),
        ("a,b,c\n1,2,3\n1,2,4\n1,2,5\n\n4,,\n", ["a", "b", "c"], 4),
        ('a,b\n1,"two\nlines"\n2,x\n', ["a", "b"], 2),
    ],
)
def test_layouts_that_mislead(text, columns, rows, tmp_path):
    table = read(tmp_path, text)
    assert (table.columns, len(table)) == (columns, rows)


@pytest.mark.parametrize("size", [40, 700])
@pytest.mark.parametrize("form", SAVED)
def test_blocks_hold_what_the_whole_does(form, size, tmp_path, monkeypatch):
    (path := tmp_path / "t.csv").write_bytes(SAVED[form])
    whole = read_table(path).cells
    monkeypatch.setattr("fitgap.sheets.delimited._BLOCK", size)
    blocks = [table.cells for table in read_blocks(path, ())]
    assert len(blocks) > 1
    pd.testing.assert_frame_equal(pd.concat(blocks), whole)


def test_one_block_settles_what_another_leaves_open(tmp_path, monkeypatch):
    rows = ["1.250\t01/02/1970\tx"] * 99 + ['1.250.000\t13/02/1970\t "two, ""quoted"""']
    (path := tmp_path / "t.tsv").write_text("\n".join(["n\tday\tnote", *rows]))
    monkeypatch.setattr("fitgap.sheets.delimited._BLOCK", 50)
    first, *_, last = read_blocks(path, ())
    assert (first.numbers("n")[0], first.dates("day", day_first=False)[0]) == (1250, 31)
    assert last.text("note").iloc[-1] == 'two, "quoted"'


@pytest.mark.parametrize("size", [5, 10**6])
@pytest.mark.parametrize(
    ("typed", "cells"),
    [
        ('7, "two\nlines", 1', ["7", "two\nlines", "1"]),
        ('7, "Smith, J"', ["7", "Smith, J", ""]),
        (' "q",5" pipe,"Big" one', ["q", '5" pipe', "Big one"]),
        ('7," ""hi""", 1', ["7", '"hi"', "1"]),
    ],
)
def test_quotes_as_people_type_them(typed, cells, size, tmp_path, monkeypatch):
    monkeypatch.setattr("fitgap.sheets.delimited._BLOCK", size)
    table = read(tmp_path, f'a,b,c\n1,12" rod,3\n{typed}\n4,5,6\n')
    assert table.cells.to_numpy().tolist() == [["1", '12" rod', "3"], cells, ["4", "5", "6"]]


@pytest.mark.parametrize(
    ("text", "rows", "skipped"),
    [
        ("brand,year\nBP,2004\nShell,2018\nBP,2011\nTotal,2019\n", 4, []),
        (
            "rating,year\nGood,2004\nPoor,2018\nGood,2011\nAverage,2015\n",
            4,
            [],
        ),
        ("land,a,b\nPeru,1,2\nChad,3,4\n*New Zealand,5,\n", 3, []),
        ("answer,a,b\nunsure,-,-\n1,2,3\n4,5,6\n7,8,9\n", 4, []),
        ("a\n1\n2\n1\n3\n2\n9\n", 6, []),
        ("name,a,b\nx,1,0.9\ny,2,1\nz,1.5,0.95\nAverage,1.5,0.9\n", 3, [5]),
        ("name,a,b\nx,1,2\ny,2,1\nz,3,3\nTotal,,\nSource: a survey, 2020\n", 3, [5, 6]),
        ("a,b\nkg,cm\n1,2\n3,4\n", 2, [2]),
    ],
)
def test_only_rows_that_are_no_data_are_skipped_and_they_are_named(text, rows, skipped, tmp_path):
    (tmp_path / "t.csv").write_text(text)
    table = read_table(tmp_path / "t.csv")
    assert (len(table), table.skipped) == (rows, skipped)
