"""Dates in the spellings that spreadsheets and people use."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

MONTH_YEAR = r"(0[1-9]|1[0-2])[-/.]((?:19|20)\d\d)"
ZONE = r"\d(?::\d\d(?:\.\d+)?| ?[aApP][mM]) ?(?:Z|UTC|GMT|(?:UTC|GMT)?[-+]\d\d?(?::?\d\d)?)$"

_CLOCK = r"((?:[T ,]+(?:at )?\d\d?(?::\d\d| ?[aApP][mM]).*)?)"
_YEAR, _DAY = r"(\d{4}|\d\d)", r"(\d\d?)(?:st|nd|rd|th|\.)?"
_MONTH = (
    r"((?i:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?))\.?"
)
_WEEKDAY = r"(?:(?i:mon|tue|wed|thu|fri|sat|sun)[a-zA-Z]*\.?,? )?"
_YEAR_FIRST = rf"\d{{4}}(?:[-/.]\d\d?[-/.]\d\d?{_CLOCK}|-(?:0[1-9]|1[0-2]))"
_YEAR_LAST = rf"{_WEEKDAY}(\d\d?)[-/.](\d\d?)[-/.]{_YEAR}{_CLOCK}"
# The spellings whose order is never in doubt, and how to put their year first.
_REORDERED = {
    MONTH_YEAR: r"\2-\1",
    r"((?:19|20)\d\d)/(0[1-9]|1[0-2])": r"\1-\2",
    rf"(\d{{4}})[年년] ?(\d\d?)[月월] ?(\d\d?)[日일]{_CLOCK}": r"\1-\2-\3\4",
    rf"(\d{{4}})[-/ ]{_MONTH}[-/ ](\d\d?){_CLOCK}": r"\1-\2-\3\4",
    rf"{_WEEKDAY}{_DAY}[-/ ]?{_MONTH}[-/ ,]*{_YEAR}{_CLOCK}": r"\3-\2-\1\4",
    rf"{_WEEKDAY}{_MONTH}[-/ ]{_DAY}[-/ ,]+{_YEAR}{_CLOCK}": r"\3-\1-\2\4",
    rf"{_MONTH}[-/ ,]+(\d{{4}})": r"\2-\1-01",
    rf"{_MONTH}-(\d\d)": r"\2-\1-01",  # as spreadsheets show a month; a day would be 20-Jan
}
_TIDIED = {
    r"^([0-4]\d-)": r"20\1",
    r"^(\d\d-)": r"19\1",
    r",? at |, ": " ",
    r"(?:UTC|GMT)([-+])": r"\1",  # pandas would take GMT+2 as POSIX does, for two hours behind
}

_SERIAL_OF_1970 = 25_569
_SERIALS = (10_000, 73_051)  # 1927 to 2100: a smaller number is likelier a year or an amount
_DAY_SECONDS = 86_400


def looks_like_date(text: pd.Series) -> pd.Series:
    has_digits = text.str.contains(r"\d.*\d")
    if not has_digits.any():  # the full pattern is slow to compile
        return has_digits
    return text.str.fullmatch(f"(?:{'|'.join([_YEAR_FIRST, _YEAR_LAST, *_REORDERED])})")


def has_year_last(text: pd.Series) -> pd.Series:
    return text.str.fullmatch(_YEAR_LAST)


def shows_day_first(text: pd.Series) -> bool | None:
    """Whether dates such as 01/02/2024 put the day first; None if the cells do not settle it."""
    dates = text[has_year_last(text)]
    days_first = int(dates.str.match(r"\D*(?:(?:1[3-9]|[23]\d)\D|\d+\.)").sum())
    days_second = int(dates.str.match(r"\D*\d+\D(?:1[3-9]|[23]\d)\D").sum())
    return None if days_first == days_second == 0 else days_first > days_second


def may_end_in_day(year_last: pd.Series) -> bool:
    """Whether dates such as 24-01-31 vary at their end as days do, and less at their start."""
    if not year_last.str.match(r"\d\d\D(?:0[1-9]|1[0-2])\D(?:0[1-9]|[12]\d|3[01])\b").all():
        return False
    starts, ends = (year_last.str.slice(at, at + 2).unique() for at in (0, 6))
    return len(ends) > len(starts) and max(ends) >= "28"


def read_dates(text: pd.Series, day_first: bool) -> NDArray[np.float64]:
    """Days since 1970 in UTC; NaN marks a cell that is no date."""
    codes, spellings = text.factorize()
    dates = pd.Series(spellings)
    dates = dates.where(looks_like_date(dates), "")
    other = ~dates.str.fullmatch(_YEAR_FIRST)
    reordered = dates[other]
    year_last = {_YEAR_LAST: r"\3-\2-\1\4" if day_first else r"\3-\1-\2\4"}
    for form, order in (year_last | _REORDERED).items():
        reordered = reordered.str.replace(f"^{form}$", order, regex=True)
    dates = dates.mask(other, reordered)
    for pattern, replacement in _TIDIED.items():
        dates = dates.str.replace(pattern, replacement, regex=True)
    # Apart, since pandas 2 gives a time without a zone that of the time before it.
    days = np.empty(len(dates))
    zoned = dates.str.contains(ZONE).to_numpy(bool)
    for rows in (zoned, ~zoned):
        days[rows] = _parsed(dates[rows])
    return np.asarray(days[codes], np.float64)


def numbered_days(numbers: NDArray[np.float64]) -> NDArray[np.float64]:
    """Days since 1970 from a spreadsheet's serial numbers, or from 20240131; otherwise NaN."""
    is_serial = (_SERIALS[0] <= numbers) & (numbers < _SERIALS[1])
    serials = np.where(is_serial, numbers, np.nan)
    seconds = np.round((serials - _SERIAL_OF_1970) * _DAY_SECONDS)
    days: NDArray[np.float64] = seconds / _DAY_SECONDS
    packed = (numbers > 1900_00_00) & (numbers < 2100_00_00) & (numbers == numbers.round())
    digits = pd.Series(numbers[packed].astype(np.int64).astype(str))
    days[packed] = as_days(pd.to_datetime(digits, format="%Y%m%d", errors="coerce"))
    return days


def as_days(stamps: pd.Series) -> NDArray[np.float64]:
    moments = pd.to_datetime(stamps, utc=True).dt.tz_localize(None).to_numpy("datetime64[us]")
    days: NDArray[np.float64] = (moments - np.datetime64(0, "us")) / np.timedelta64(1, "D")
    return days


def _parsed(dates: pd.Series) -> NDArray[np.float64]:
    days = as_days(pd.to_datetime(dates, format="ISO8601", utc=True, errors="coerce"))
    # The lenient parser is slow and would swap an impossible month with the day.
    worded = dates.str.contains("[a-zA-Z]").to_numpy(bool) & np.isnan(days)
    days[worded] = as_days(pd.to_datetime(dates[worded], format="mixed", utc=True, errors="coerce"))
    return days
