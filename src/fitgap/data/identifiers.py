"""Recognise columns that name a row or a subject instead of describing it."""

import re
from typing import Literal

import numpy as np
import pandas as pd

from fitgap.data.columns import Rows, describe_column
from fitgap.sheets.table import Table

Role = Literal["row", "subject", "possible subject", "feature"]

_ID_WORDS = {"id", "uid", "uuid", "guid", "identifier", "mrn", "ssn", "pid"}
_SERIAL_WORDS = {"no", "nr", "nbr", "num", "number", "code", "key", "name", "ref"}
_SUBJECTS = {"patient", "subject", "participant", "person", "user", "customer", "client"}
_SUBJECTS |= {"student", "speaker", "respondent", "household", "account", "employee", "donor"}
_SUBJECTS |= {"member", "animal", "individual", "subj", "cust", "pat", "session", "device"}
_KINDS = {"type", "category", "class", "status", "source", "level", "region", "country", "state"}
_KINDS |= {"city", "department", "dept", "gender", "race", "method", "channel", "brand", "color"}
_KINDS |= {"disposition", "reason", "language", "payment", "month", "zone", "location"}
_PLACES = {"zip", "zipcode", "postcode", "postal", "plz", "hospital", "site", "school", "clinic"}
_PLACES |= {"store", "batch", "family", "ticket"}
_FEWEST_SUBJECTS = 8


def identifier_role(table: Table, name: str, rows: Rows) -> Role:
    """A "row" ID differs on nearly every row; a "subject" ID, such as a patient's, repeats."""
    kind = describe_column(table, name, rows).kind
    if kind == "date":
        return "feature"
    words = _words(name)
    says_id = words[-1] in _ID_WORDS or words[0] == "id"
    says_subject = words[0] in _SUBJECTS and set(words[1:]) <= _SERIAL_WORDS
    if kind == "number":
        numbers = table.numbers(name)[rows]
        values = pd.Series(numbers[np.isfinite(numbers)])
        if (values != values.round()).any():
            return "feature"
    else:
        text = table.text(name).iloc[rows]
        values = text[text != ""]
    distinct = values.nunique()
    if distinct < (4 if says_id and names_subjects(name) else _FEWEST_SUBJECTS):
        return "feature"
    if (says_id or says_subject) and distinct < len(values) and not _KINDS & set(words):
        return "subject"
    if distinct > 0.9 * len(values) and (says_id or kind == "category"):
        return "row" if len(values) > len(rows) / 2 else "feature"
    if kind == "number" and distinct > 0.98 * len(rows) and _counts_rows(values):
        return "row"
    repeats_sparsely = kind == "category" and distinct >= max(20, len(values) / 30)
    is_place = words[-1] in _PLACES or (words[0] in _PLACES and words[-1] in _SERIAL_WORDS)
    return "possible subject" if says_id or is_place or repeats_sparsely else "feature"


def names_subjects(name: str) -> bool:
    return bool(_SUBJECTS & set(_words(name)))


def _words(name: str) -> list[str]:
    """'PatientID', 'patient_id' and 'PATIENTID' all give patient, id; 'paid' stays whole."""
    words = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)] or [""]
    stem = words[-1].removesuffix("id")
    if stem != words[-1] and stem in _SUBJECTS | _PLACES | {"passenger", "row", "order", "record"}:
        return [*words[:-1], stem, "id"]
    return words


def _counts_rows(values: pd.Series) -> bool:
    """A running number either fills its range densely, or only ever rises by small steps."""
    density = len(values) / (values.max() - values.min() + 1)
    return bool(density > 0.5 or (density > 0.1 and values.is_monotonic_increasing))
