"""Recognise columns that name a row or a subject instead of describing it."""

import re
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from fitgap.data.columns import Column, Rows
from fitgap.sheets.table import Table
from fitgap.sheets.text import means_missing

Role = Literal["row", "subject", "possible subject", "feature"]

# In order of precedence, should a table have IDs for several.
_SUBJECTS = ["household", "patient", "pat", "pt", "subject", "subj", "usubj", "participant"]
_SUBJECTS += ["donor", "person", "individual", "respondent", "student", "speaker", "animal"]
_SUBJECTS += ["employee", "customer", "cust", "client", "member", "user", "account"]
_ID_WORDS = {"id", "uid", "uuid", "guid", "identifier", "mrn", "ssn", "pid"}
_SERIAL_WORDS = {"no", "nr", "nbr", "num", "number", "code", "key", "name", "ref"}
_ASIDES = {"anon", "anonymised", "anonymized", "hash", "hashed", "str", "x", "y"}
_KINDS = {"type", "category", "class", "status", "source", "level", "region", "country", "state"}
_KINDS |= {"city", "department", "dept", "gender", "race", "method", "channel", "brand", "color"}
_KINDS |= {"disposition", "reason", "language", "payment", "month", "zone", "location"}
_PLACES = {"zip", "zipcode", "postcode", "postal", "plz", "hospital", "site", "school", "clinic"}
_PLACES |= {"store", "batch", "family", "ticket", "session", "device"}
_AMOUNTS = {"year", "age", "day", "week", "hour", "time", "rank", "score", "size", "count"}


def identifier_role(table: Table, column: Column, rows: Rows) -> Role:
    """A "row" ID differs on nearly every row; a "subject" ID, such as a patient's, repeats."""
    name, kind, words = column.name, column.kind, _words(column.name)
    numbers = table.numbers(name)[rows]
    numbers = numbers[np.isfinite(numbers)]
    if kind == "date" or column.unit or (kind == "number" and (numbers != numbers.round()).any()):
        return "feature"
    text = table.text(name).iloc[rows]  # as numbers, long IDs would lose their last digits
    values = text[~means_missing(text)]
    distinct = values.nunique()

    says_id, says_person = _says_id(words), _says_person(words)
    is_person = subject_rank(name) < len(_SUBJECTS)
    might_only_be = (says_id or says_person) and not _is_plainly_id(name)
    if kind == "number" and might_only_be and _is_spread_like_an_amount(numbers):
        return "feature"
    # With few values, some_id is likelier a kind of thing than a subject.
    fewest = 4 if says_id and is_person else 8 if says_person or words == ["id"] else 20
    if may_name_subject(name) and fewest <= distinct < len(values):
        return "subject"
    if distinct < 8:
        return "feature"
    if distinct > 0.9 * len(values) and (says_id or kind == "category"):
        return "row" if len(values) > len(rows) / 2 else "feature"
    is_serial = kind == "number" and distinct > 0.98 * len(rows) and _counts_rows(numbers)
    if is_serial and not _AMOUNTS & set(words):
        return "row"
    repeats_sparsely = kind == "category" and distinct >= max(20, len(values) / 30)
    is_place = words[-1] in _PLACES or (words[0] in _PLACES and words[-1] in _SERIAL_WORDS)
    return "possible subject" if says_id or is_place or repeats_sparsely else "feature"


def may_name_subject(name: str) -> bool:
    words = _words(name)
    # In Pipe_ID_mm or 3SsnPorch, the word only happens to be there.
    of_a_person = _says_id(words) and subject_rank(name) < len(_SUBJECTS)
    is_id = of_a_person or words[0] == "id" or _last_word(words) in _ID_WORDS
    return (is_id or _says_person(words)) and not _KINDS & set(words)


def subject_rank(name: str) -> int:
    """Lower for a name that more surely identifies whom a row is about."""
    words = _words(name)
    return next((rank for rank, word in enumerate(_SUBJECTS) if word in words), len(_SUBJECTS))


def _last_word(words: list[str]) -> str:
    return next((word for word in reversed(words) if word not in _SERIAL_WORDS | _ASIDES), "")


def _is_plainly_id(name: str) -> bool:
    """Household and id_01 might be; household_id and CustomerNo are."""
    words = _words(name)
    if subject_rank(name) < len(_SUBJECTS):
        return len(words) > 1
    return _last_word(words) in _ID_WORDS and not name[-1].isdigit()


def _is_spread_like_an_amount(numbers: NDArray[np.float64]) -> bool:
    """One value is usual, or neighbouring values are about as common while distant ones are not."""
    counts = np.unique(numbers, return_counts=True)[1]
    if len(counts) < 4 or counts.std() < counts.mean() / 2 or counts.mean() < 2:
        return False
    is_smooth = np.mean(np.diff(counts) ** 2) < 0.6 * counts.var()
    return bool(counts.max() > len(numbers) / 3 or is_smooth)


def _says_id(words: list[str]) -> bool:
    return bool(_ID_WORDS & set(words))


def _says_person(words: list[str]) -> bool:
    return words[0] in _SUBJECTS and set(words[1:]) <= _SERIAL_WORDS


def _words(name: str) -> list[str]:
    """'PatientID', 'patient_id' and 'PATIENTID' all give patient, id; 'paid' stays whole."""
    words = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)] or [""]
    stem = words[-1].removesuffix("id")
    if stem != words[-1] and stem in {*_SUBJECTS, *_PLACES, "passenger", "row", "order", "record"}:
        return [*words[:-1], stem, "id"]
    return words


def _counts_rows(numbers: NDArray[np.float64]) -> bool:
    """A running number either fills its range densely, or only ever rises by small steps."""
    density = len(numbers) / (np.ptp(numbers) + 1)
    return bool(density > 0.5 or (density > 0.1 and (np.diff(numbers) >= 0).all()))
