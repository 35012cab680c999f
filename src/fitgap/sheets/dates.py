"""Dates in the spellings that spreadsheets and people use."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

_CLOCK = r"(?:[T ,]+\d\d?:\d\d.*)?"
_YEAR_FIRST = rf"\d{{4}}(?:[-/.]\d\d?[-/.]\d\d?{_CLOCK}|-(?:0[1-9]|1[0-2]))"
_YEAR_LAST = rf"^(\d\d?)[-/.](\d\d?)[-/.](\d{{4}}|\d\d)({_CLOCK})$"
MONTH_YEAR = r"^(0[1-9]|1[0-2])[-/.]((?:19|20)\d\d)$"
ZONE = r":\d\d(?:\.\d+)? ?(?:Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)$"
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-zA-Z]*\.?"
_NAMED = rf"(?:\d\d?[- ]?{_MONTH}[- ,]*(?:\d{{4}}|\d\d)|{_MONTH} (?:\d\d?,? )?\d{{4}}){_CLOCK}"


def looks_like_date(text: pd.Series) -> pd.Series:
    forms = (form.strip("^$") for form in (_YEAR_FIRST, _YEAR_LAST, _NAMED, MONTH_YEAR))
    return text.str.fullmatch(f"(?:{'|'.join(forms)})")


def has_year_last(text: pd.Series) -> pd.Series:
    return text.str.fullmatch(_YEAR_LAST)


def shows_day_first(text: pd.Series) -> bool | None:
    """Whether dates such as 01/02/2024 put the day first; None if the cells do not settle it."""
    dates = text[has_year_last(text)]
    days_first = int(dates.str.match(r"(?:1[3-9]|[23]\d)\D|\d+\.").sum())
    days_second = int(dates.str.match(r"\d+\D(?:1[3-9]|[23]\d)\D").sum())
    return None if days_first == days_second == 0 else days_first > days_second


def read_dates(text: pd.Series, day_first: bool) -> NDArray[np.float64]:
    """Days since 1970 in UTC; NaN marks a cell that is no date."""
    codes, spellings = text.factorize()
    dates = pd.Series(spellings)
    dates = dates.where(looks_like_date(dates)).str.replace(MONTH_YEAR, r"\2-\1", regex=True)
    year_last = has_year_last(dates).fillna(False)
    reordered = (
        dates[year_last]
        .str.replace(_YEAR_LAST, r"\3-\2-\1\4" if day_first else r"\3-\1-\2\4", regex=True)
        .str.replace(r"^([0-4]\d-)", r"20\1", regex=True)
        .str.replace(r"^(\d\d-)", r"19\1", regex=True)
    )
    dates = dates.mask(year_last, reordered)
    days = as_days(pd.to_datetime(dates, format="ISO8601", utc=True, errors="coerce"))
    # The lenient parser is slow and would swap an impossible month with the day.
    worded = dates.str.contains("[a-zA-Z]").fillna(False).to_numpy(bool) & np.isnan(days)
    days[worded] = as_days(pd.to_datetime(dates[worded], format="mixed", utc=True, errors="coerce"))
    return np.take(days, codes)


def as_days(stamps: pd.Series) -> NDArray[np.float64]:
    moments = pd.to_datetime(stamps, utc=True).dt.tz_localize(None).to_numpy("datetime64[us]")
    days: NDArray[np.float64] = (moments - np.datetime64(0, "us")) / np.timedelta64(1, "D")
    return days
