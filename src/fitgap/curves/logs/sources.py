"""Whatever holds a log, to its series. Content decides the format, since names prove nothing."""

import os
import re
import unicodedata
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from fitgap.curves.logs import folders
from fitgap.curves.logs.console import console_framework, console_records
from fitgap.curves.logs.names import read_name
from fitgap.curves.logs.nested import from_structure, read_json
from fitgap.curves.logs.records import from_columns, from_records
from fitgap.curves.logs.series import Log, side_by_side
from fitgap.curves.logs.table import table_columns
from fitgap.errors import InputError
from fitgap.limits import check_count, check_memory
from fitgap.sheets.decoding import encoding_of

_PICKLED = re.compile(rb"\x80[\x02-\x05]|\(dp0\r?\n|\x93NUMPY|PK\x03\x04[\s\S]{0,200}data\.pkl")
_BINARY_TABLES = (".xlsx", ".xlsm", ".xls", ".ods", ".parquet", ".pq")
_PLAINLY = {"\r": "\n", "\b": "\n", "\0": "", "\ufeff": "", "\u200b": "", "\u2212": "-"}
_MEMORY_PER_BYTE, _MOST_TRIED = 16, 30


def read_log(source: Any, name: str, wanted: Sequence[str] = (), growing: bool = False) -> Log:
    """`wanted` names count as measures. Of a `growing` file, only whole lines are read."""
    if isinstance(source, str | os.PathLike):
        try:
            return _read_path(Path(source).expanduser(), name, wanted, growing)
        except OSError as error:
            raise InputError(f"Cannot read {name}: {error.strerror}. Check the path.") from error
    if hasattr(source, "read"):
        content = source.read()
        return read_bytes(content.encode() if isinstance(content, str) else content, name, wanted)
    if isinstance(getattr(source, "history", None), Mapping):
        return replace(from_structure(source.history, name), framework="keras")
    if isinstance(getattr(source, "history", None), list):
        return from_structure(source.history, name)
    if hasattr(source, "columns"):
        frame = source.reset_index() if getattr(getattr(source, "index", 0), "name", 0) else source
        return from_structure({str(key): list(frame[key]) for key in frame.columns}, name)
    if isinstance(source, Mapping | list | tuple):
        return from_structure(source, name)
    raise InputError(
        f"Cannot read a log from {type(source).__name__}. Give a path, an open file, a dict of "
        "lists, a list of dicts, a data frame or a Keras History."
    )


def read_bytes(raw: bytes, name: str, wanted: Sequence[str] = (), growing: bool = False) -> Log:
    if _PICKLED.match(raw):
        raise InputError(
            f"{name} is a pickle or a NumPy file, which can run code when opened. Save the history "
            "as JSON: json.dump(history.history, open('history.json', 'w'), default=float)"
        )
    lines = lines_of(raw)
    cut = tuple(lines[-1:]) if not growing and _is_cut_off(lines) else ()
    whole = lines[:-1] if growing or cut else lines
    lines = [line for line in whole if line.strip() and not line.startswith(("```", "//"))]
    if not lines:
        raise InputError(f"{name} is empty. Give the log once the training has written to it.")
    log = read_json(lines, name) or _read_text(lines, name, wanted)
    return replace(log, unread=log.unread + cut)


def lines_of(raw: bytes) -> list[str]:
    """A progress bar starts afresh after a carriage return or backspaces, so those end a line."""
    text = raw.decode(encoding_of(raw[:200_000]) or "utf-8", "replace")
    for odd, plain in _PLAINLY.items():
        text = text.replace(odd, plain)
    return unicodedata.normalize("NFKC", text).split("\n")


def _read_text(lines: Sequence[str], name: str, wanted: Sequence[str]) -> Log:
    """As a table or as console output, whichever finds more."""
    table = from_columns(table_columns(lines, name, wanted), name)
    if _measures(table, wanted) > (1, 2) or _measures(table, wanted)[1:] > (len(lines) / 2,):
        return table
    printed = from_records(console_records(lines, wanted), name)
    printed = replace(printed, framework=console_framework("\n".join(lines)))
    return max(table, printed, key=lambda log: _measures(log, wanted))


def _is_cut_off(lines: Sequence[str]) -> bool:
    """Whether the text ends in "0.", or in a bare 0 where other lines end in fractions."""
    if not (ending := re.search(r"[,=:] ?0\.?$", lines[-1][-5:])):
        return False
    whole = re.compile(r"[,=:] ?\d+$")
    return ending[0].endswith(".") or not any(whole.search(line[-20:]) for line in lines[-50:-1])


def _read_path(path: Path, name: str, wanted: Sequence[str], growing: bool) -> Log:
    if path.is_dir():
        return _read_folder(path, name, wanted, growing)
    if path.suffix.lower() in _BINARY_TABLES:
        from fitgap.sheets.files import read_table

        return read_log(read_table(path, ("epoch", "loss", "val_loss", *wanted)).cells, name)
    check_count("bytes", size := path.stat().st_size, name, "Cut it down.")
    if folders.is_events(path):
        sided = path.resolve().parent.name in ("train", "validation")  # Keras writes both
        beside = path.resolve().parent.parent.glob("[tv]*[n]/*tfevents*") if sided else [path]
        return folders.read_tensorboard(sorted(beside), name)
    if path.is_file() and folders.is_mlflow_metric(path):
        return _read_folder(path.parent, name, wanted, growing)
    check_memory(size * _MEMORY_PER_BYTE, f"Reading {name}")
    return read_bytes(path.read_bytes(), name, wanted, growing)


def _read_folder(folder: Path, name: str, wanted: Sequence[str], growing: bool) -> Log:
    """Files that are plainly logs come first, since they number their epochs."""
    files = folders.files_in(folder)
    metrics = [path for path in files if "metrics" in path.parts or path.parent == folder]
    if metrics := [path for path in metrics[:2000] if folders.is_mlflow_metric(path)]:
        return folders.read_mlflow(metrics, name)
    found = {}
    for path in folders.likely_logs(files)[:_MOST_TRIED]:
        with suppress(InputError):
            log = _read_path(path, name, wanted, growing)
            if (merit := _measures(log, wanted))[1:] > (1,):
                found[path] = merit, log
    events = [path for path in files if folders.is_events(path)]
    best = max(found, key=lambda path: found[path][0], default=None)
    if best is None or (events and not found[best][0][0]):
        return folders.read_tensorboard(events, name)
    sides = {read_name(path.stem).side: found[path][1] for path in found}
    val = sides.get("val") or sides.get("test")
    if val and "train" in sides and not _measures(sides["train"], wanted)[0]:
        return side_by_side({"train/": sides["train"], "val/": val})
    names = found[best][1].series.keys()
    alike = (
        p
        for p in found
        if p.name == best.name or (p.suffix == best.suffix and found[p][1].series.keys() == names)
    )
    folders.refuse_several(list(alike), name)
    return found[best][1]


def _measures(log: Log, wanted: Sequence[str]) -> tuple[int, ...]:
    """Whether it has validation, and how long that or else training is. Empty if it has neither."""
    names = [key for key in log.series if key in wanted or read_name(key).measure]
    merits = ((read_name(key).side in ("val", "test"), len(log.series[key])) for key in names)
    return max(((validates and count > 1, count) for validates, count in merits), default=())
