"""Logs that are JSON, JSON lines, or the same structures in Python."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from fitgap.curves.logs.cells import Column
from fitgap.curves.logs.names import clock_of, read_name
from fitgap.curves.logs.records import from_columns, from_records
from fitgap.curves.logs.series import LONGEST_CLOCK, Log, Series, side_by_side
from fitgap.errors import InputError

_DEEPEST = 4
_OPENING = re.compile(r"""\s*(?:\[\s*)?(?:\{\s*["']|\[\s*["']|\{?\s*$)""")
_AS_JSON = {
    re.compile(r"(?:tensor|array|np\.float\d\d)\((\[[^][]*\]|[^,()]{1,40})[^()]{0,80}\)"): r"\1",
    re.compile(r"'"): '"',
    re.compile(r"\bnan\b"): "NaN",
    re.compile(r"\binf\b"): "Infinity",
    re.compile(r"\b(?:None|True|False)\b"): "null",
    re.compile(r"(?<=\d)\.(?=[,\]}])|,(?=\s{0,80}(?:[\]}]|$))"): "",
}


def read_json(lines: Sequence[str], name: str) -> Log | None:
    """None if the text is neither one document nor mostly one to a line."""
    opening = "\n".join(line[:1000] for line in lines[:20])
    if not _OPENING.match(opening):
        return None
    # Lines that are whole records make no one document, so a long log is not parsed twice.
    top = [_record(line) is not None for line in lines[:20]]
    listed = opening.lstrip().startswith("[")
    if (listed or not top[0] or len(top) == 1) and (data := _parsed("\n".join(lines))) is not None:
        return from_structure(data, name)
    if sum(top) < min(20, len(lines) + 1) // 2:
        if re.match(r"\s*[{\[]\s*[\n{]|\s*\{[\"'][^\"']*[\"']: ?[\[{]", opening):
            raise InputError(f"{name} is JSON that is damaged or cut short. Save it again.")
        return None
    unread = []

    def records() -> Iterator[dict[str, Any]]:
        for line in lines:
            if (record := _record(line)) is not None:
                yield _flat(record)
            elif line.startswith("{"):
                unread.append(line)

    log = from_records(records(), name)
    return replace(log, unread=(*log.unread, *unread))


def from_structure(data: Any, name: str) -> Log:
    """A list of records, a column per name, or a mapping that holds either."""
    if _is_numbered(data):
        data = [{"index": key, **row} for key, row in _in_order(data) if isinstance(row, Mapping)]
    elif isinstance(data, Mapping) and {"columns", "data"} <= data.keys():  # pandas' split
        data = [data["columns"], *_column(data["data"])]
    if not isinstance(data, Mapping):
        return from_records(_records(_column(data)), name)
    leaves = _flat(data)
    columns = {key: found for key, value in leaves.items() if (found := _column(value))}
    if points := _from_points(columns):
        return points
    tables = {key: rows for key, rows in columns.items() if isinstance(rows[0], Mapping)}
    sided = {key: rows for key, rows in tables.items() if read_name(key).side}
    if len(sided) > 1:
        return side_by_side({f"{key}/": from_structure(rows, name) for key, rows in sided.items()})
    if "log_history" in tables:
        return replace(from_structure(tables["log_history"], name), framework="transformers")
    longest = max(columns, key=lambda key: (len(columns[key]), key in tables), default="")
    if longest in tables:
        return from_structure(tables[longest], name)
    return _from_lists(columns, name) if columns else from_records([leaves], name)


def _records(rows: list[Any]) -> Iterator[dict[str, Any]]:
    """Rows that are lists have their names in the first."""
    header = [str(cell) for cell in _column(rows[0])] if rows else []
    for row in rows:
        if isinstance(row, Mapping):
            yield _flat(row)
        elif row is not rows[0]:
            yield dict(zip(header, _column(row), strict=False))


def _from_lists(columns: Mapping[str, list[Any]], name: str) -> Log:
    """Lists of other lengths were logged at other rates, so each length is a table of its own."""
    tables: dict[int, dict[str, Column]] = {}
    for key, cells in columns.items():
        tables.setdefault(len(cells), {})[key] = Column([*range(len(cells))], cells)
    logs = [from_columns(table, name) for table in tables.values()]
    series = {key: each for log in logs for key, each in log.series.items()}
    unread = tuple(text for log in logs for text in log.unread)
    return side_by_side({"": Log(series, unread=unread)}) if logs[1:] else logs[0]


def _from_points(columns: Mapping[str, list[Any]]) -> Log | None:
    """Measures that each list their own points, on a clock that they share."""
    found = {key: _points(cells) for key, cells in columns.items()}
    points = {key: each for key, each in found.items() if each}
    measured = [key for key in columns if read_name(key).measure == "loss"]
    if not points or any(key not in points for key in measured):
        return None
    if all(s.step is not None and (np.diff(s.step) <= 1).all() for s in points.values()):
        points = {key: replace(s, epoch=s.step, step=None) for key, s in points.items()}
    return Log(points)


def _points(cells: list[Any]) -> Series | None:
    """Each is [step, value], TensorBoard's [time, step, value] or {"step": 1, "value": 0.5}."""
    first = cells[0]
    if isinstance(first, Mapping) and "value" in first and not {"tag", "key"} & first.keys():
        clock = next((key for key in first if clock_of(str(key))), None)
        cells = [(c.get(clock), c.get("value")) for c in cells if isinstance(c, Mapping)]
    elif len(_column(first)) not in (2, 3):
        return None
    try:
        at, values = np.array(cells, float).T[-2:]
    except (TypeError, ValueError, OverflowError):
        return None
    counts = at.ndim == 1 and (np.abs(at) < LONGEST_CLOCK).all() and not (at % 1).any()
    return Series(values, np.maximum.accumulate(at), step=at) if counts and np.ptp(at) else None


def _record(line: str) -> dict[str, Any] | None:
    """A progress bar may come before it."""
    record = _parsed(line[line.find("{") :])
    return record if isinstance(record, dict) else None


def _parsed(text: str) -> Any:
    """Also what Python prints for a dict, and a comma after the last item."""
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    for pattern, plainly in _AS_JSON.items():
        text = pattern.sub(plainly, text)
    with suppress(ValueError, RecursionError):
        return json.loads(text)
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
