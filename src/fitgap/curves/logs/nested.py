"""Logs that are JSON, JSON lines, or the same structures in Python."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fitgap.curves.logs.names import read_name
from fitgap.curves.logs.records import Record, from_records
from fitgap.curves.logs.series import Log, side_by_side
from fitgap.errors import InputError

_DEEPEST = 4
_PYTHON = {"'": '"', "nan": "NaN", "inf": "Infinity", "None": "null"}


def read_json(lines: Sequence[str], name: str) -> Log | None:
    """None if the text is neither one document nor mostly one to a line."""
    text = "\n".join(lines)
    if not re.match(r"""\s*(?:\[\s*)?(?:\{\s*["']|\{?\s*$)""", text[:1000]):
        return None
    if (document := _parsed(text)) is not None:
        return from_structure(document, name)
    if sum(isinstance(_parsed(line), dict) for line in lines[:20]) < min(20, len(lines) + 1) // 2:
        if re.match(r"\s*[{\[]\s*[\r\n{]|\s*\{\"[^\"]*\": ?[\[{]", text[:1000]):
            raise InputError(f"{name} is JSON that is damaged or cut short. Save it again.")
        return None
    records = (_flat(record) for line in lines if isinstance(record := _parsed(line), dict))
    return from_records(records, name)


def from_structure(data: Any, name: str) -> Log:
    """A list of records, a column per name, or a mapping that holds either."""
    if _is_numbered(data):
        data = [{"index": key, **row} for key, row in _in_order(data) if isinstance(row, Mapping)]
    if not isinstance(data, Mapping):
        rows = data if isinstance(data, Sequence) else ()
        return from_records((_flat(row) for row in rows if isinstance(row, Mapping)), name)
    leaves = _flat(data)
    columns = {key: found for key, value in leaves.items() if (found := _column(value))}
    tables = {key: rows for key, rows in columns.items() if isinstance(rows[0], Mapping)}
    sided = {key: rows for key, rows in tables.items() if read_name(key).side}
    if len(sided) > 1:
        return side_by_side({f"{key}/": from_structure(rows, name) for key, rows in sided.items()})
    if (
        longest := max(columns, key=lambda key: (len(columns[key]), key in tables), default="")
    ) in tables or "log_history" in tables:
        log = from_structure(tables.get("log_history") or tables[longest], name)
        return replace(log, framework="transformers") if "log_history" in tables else log
    if not columns:
        return from_records([leaves], name)
    # Columns of other lengths were logged at other rates, so each length is a table of its own.
    logs = [
        from_records(
            _rows({key: each for key, each in columns.items() if len(each) == length}), name
        )
        for length in sorted({len(column) for column in columns.values()})
    ]
    if len(logs) == 1:
        return logs[0]
    return side_by_side({"": Log({key: each for log in logs for key, each in log.series.items()})})


def _parsed(text: str) -> Any:
    """Also what Python prints for a dict."""
    if re.match(r"[\s\[]*\{\s*'", text[:100]):
        text = re.sub(r"'|\b(?:nan|inf|None)\b", lambda match: _PYTHON[match[0]], text)
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def _flat(data: Mapping[Any, Any], depth: int = 0) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in data.items():
        if isinstance(value, Mapping) and depth < _DEEPEST and not _is_numbered(value):
            flat |= {f"{key}/{name}": leaf for name, leaf in _flat(value, depth + 1).items()}
        else:
            flat[str(key)] = value
    return flat


def _column(value: Any) -> list[Any]:
    if _is_numbered(value):
        return [cell for _, cell in _in_order(value)]
    if hasattr(value, "tolist") and np.ndim(value):
        return list(value.tolist())
    return list(value) if isinstance(value, list | tuple) else []


def _is_numbered(data: Any) -> bool:
    is_number = re.compile(r"[0-9]{1,15}").fullmatch
    return isinstance(data, Mapping) and bool(data) and all(is_number(str(key)) for key in data)


def _in_order(data: Mapping[Any, Any]) -> list[tuple[Any, Any]]:
    return sorted(data.items(), key=lambda item: int(item[0]))


def _rows(columns: Mapping[str, list[Any]]) -> Iterator[Record]:
    return (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
