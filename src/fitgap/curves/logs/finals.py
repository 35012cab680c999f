"""The last value of everything that a training reported, and which of them is its score."""

import difflib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from fitgap.curves.logs.console import printed_values
from fitgap.curves.logs.names import LOSSES, SCORES, clock_of, read_name, words_of
from fitgap.curves.logs.records import from_records, number
from fitgap.curves.logs.series import Log
from fitgap.curves.logs.sources import lines_of, read_log
from fitgap.curves.logs.table import table_records
from fitgap.errors import InputError
from fitgap.wording import listed

Finals = dict[str, tuple[float, float]]  # by name: how late it last came, and its value then

BARE = "the last number printed"
_FILLERS = ("final", "the", "is", "was", "of")
_SMALL = 100_000  # bytes; a summary of results, which is no curve


def printed_finals(output: bytes) -> Finals:
    lines = [line for line in lines_of(output) if line.strip()]
    finals: Finals = {}
    with suppress(InputError):
        finals = _finals_of(from_records(table_records(lines, ()) or (), "the output"))
    if not any(read_name(name).measure for name in finals):
        finals = {}
    for line, name, value in printed_values(lines):
        finals[" ".join(w for w in name.split() if w.lower() not in _FILLERS) or name] = line, value
    if lines and (bare := number(lines[-1])) is not None:
        finals[BARE] = len(lines) + 1, bare
    return finals


def logged_finals(path: Path, wanted: str | None) -> Finals:
    """Of a log file, or of a run's folder."""
    with suppress(InputError):
        finals = _finals_of(read_log(path, str(path), [wanted] if wanted else ()))
        if finals and (path.is_dir() or path.suffix.lower() not in (".txt", ".log", ".out")):
            return finals
    files = [path] if path.is_file() else [f for f in sorted(path.glob("*.*")) if _is_summary(f)]
    return {
        name: final for file in files for name, final in printed_finals(file.read_bytes()).items()
    }


def choose(
    finals: Mapping[str, tuple[float, float]], wanted: str | None, rises: bool | None
) -> str:
    """By default, the held-out loss that was reported last; or a score, if it `rises`."""
    names = [name for name in finals if not clock_of(name.rpartition(" ")[2])]
    found = _called(wanted, names) if wanted else _held_out(names, rises)
    if found:
        latest = max(finals[name][0] for name in found)
        return min((name for name in found if finals[name][0] == latest), key=_preference)
    close = difflib.get_close_matches(wanted or "", names, 1)
    hint = (
        f"Did you mean {close[0]!r}?" if close else f"It reported {listed(names) or 'no number'}."
    )
    what = f"no {wanted!r}" if wanted else "no held-out score that can be told by its name"
    raise InputError(
        f"The training reported {what}. {hint} Name one with --score, name its log with --log, "
        "or have it print a line such as `val_loss: 0.42`."
    )


def _finals_of(log: Log) -> Finals:
    return {name: (float(s.order[-1]), float(s.values[-1])) for name, s in log.series.items() if s}


def _is_summary(file: Path) -> bool:
    return file.suffix.lower() in (".json", ".txt", ".yaml") and file.stat().st_size < _SMALL


def _called(wanted: str, names: list[str]) -> list[str]:
    """A printed name may have a word or two of its sentence before it."""
    words = words_of(wanted)
    exact = [name for name in names if words_of(name) == words]
    ending = [name for name in names if words and words_of(name)[-len(words) :] == words]
    if not exact and len({(read_name(name).side, read_name(name).measure) for name in ending}) > 1:
        raise InputError(f"{wanted!r} could be {listed(ending)}. Give --score the whole name.")
    side = read_name(wanted).side
    alike = [name for name in ending if read_name(name).side == side and not _is_record(name)]
    return (alike if side else exact) or exact or ending


def _held_out(names: list[str], rises: bool | None) -> list[str]:
    if BARE in names:
        return [BARE]
    # A running best is used only for want of anything else.
    plain = [name for name in names if not _is_record(name)] or names
    held = [name for name in plain if read_name(name).side in ("val", "test")]
    if not held and not any(read_name(name).side for name in plain):
        measured = [name for name in plain if _measure(name)] or plain
        held = measured if len({_measure(name) or name for name in measured}) == 1 else []
        return held
    losses, scores = ([n for n in held if _measure(n) in kind] for kind in (LOSSES, SCORES))
    return scores if rises else losses if rises is False else losses or scores


def _is_record(name: str) -> bool:
    return bool({"best", "lowest", "min", "max"} & {*words_of(name)})


def _measure(name: str) -> str | None:
    return next((each for each in (*LOSSES, *SCORES) if each in words_of(name)), None)


def _preference(name: str) -> tuple[int, bool, int]:
    measure, read = _measure(name), read_name(name)
    return (*LOSSES, *SCORES, None).index(measure), read.side == "test", len(read.part)
