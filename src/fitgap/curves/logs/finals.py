"""The last value of everything that a training reported, and which of them is its score."""

import difflib
import math
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from fitgap.curves.logs.cells import number
from fitgap.curves.logs.console import printed_values
from fitgap.curves.logs.names import (
    LOSSES,
    SCORES,
    clock_of,
    read_name,
    rises_when_better,
    words_of,
)
from fitgap.curves.logs.records import from_columns
from fitgap.curves.logs.series import Log
from fitgap.curves.logs.sources import lines_of, read_log
from fitgap.curves.logs.table import table_columns
from fitgap.errors import InputError
from fitgap.wording import listed

Finals = Mapping[str, Sequence[float]]  # by name: how late it last came, and its value then

BARE = "last"  # a last line that is only a number

_FILLERS = re.compile(r"(?i)\b(?:final|the|is|was|of|restored?)[ _]")
_BEST = re.compile(r"(?i)\bbest[ _]")
_OF_ANOTHER = {"baseline", "initial", "random", "chance", "previous", "before"}
_PLAINLY = {
    re.compile(r"\S{1,300}\.(?:ckpt|pth?|h5|keras|safetensors)\b"): "",
    re.compile(r"(?<=[:=]) ?(?:null|None|NA)\b"): " nan",
    re.compile(r"(?<=[a-zA-Z]) {0,40}[│┃] {0,40}(?=[-\d.n])"): ": ",
    re.compile(r"^\[1\] |[$€£](?=\d)"): "",
    re.compile(r"(?<=mAP)@[\d.:]{1,9}\d"): "",
    re.compile(r"\bR\^?2(?: score)?"): "r2",
}
_SMALL = 100_000  # bytes; a summary of results, which is no curve
_ENDS = 300  # lines at each end of a log: its header, and its last values


def printed_finals(output: bytes) -> Finals:
    return _printed(lines_of(output))


def _printed(lines: Sequence[str]) -> Finals:
    lines = [line[-4000:] for line in lines if line.strip()]
    for pattern, plainly in _PLAINLY.items():
        lines = [pattern.sub(plainly, line) for line in lines]
    finals = _tabled(lines)
    printed = [(line, _FILLERS.sub("", name), value) for line, name, value in printed_values(lines)]
    times = Counter(name for _, name, _ in printed)
    for line, name, value in printed:
        finals[name] = line, value
        if times[name] == 1:  # a best that is told once, at the end, is of the weights kept
            finals[_BEST.sub("", name)] = line, value
    if lines and (bare := number(lines[-1])) is not None:
        finals[BARE] = len(lines), bare
    return finals


def _tabled(lines: Sequence[str]) -> dict[str, Sequence[float]]:
    """pandas writes NaN as an empty cell, so a column that goes empty for good ends in one."""
    try:
        columns = table_columns(lines, "the output", ())
        finals = _finals_of(from_columns(columns, "the output"))
    except InputError:
        return {}
    blanks = {key: [number(cell) is None for cell in each.cells] for key, each in columns.items()}
    if not any(blank[0] and not blank[-1] for blank in blanks.values()):  # a closing test's row
        for name in finals.keys() & blanks.keys():
            if blanks[name][-1] and blanks[name] == sorted(blanks[name]):
                finals[name] = len(blanks[name]), math.nan
    return finals if any(read_name(name).measure for name in finals) else {}


def logged_finals(path: Path, wanted: str | None) -> Finals:
    """Of a log file, or of a run's folder."""
    finals: dict[str, Sequence[float]] = {}
    with suppress(InputError):
        if path.suffix.lower() not in (".txt", ".log", ".out"):
            finals = _finals_of(read_log(path, str(path), [wanted] if wanted else ()))
    as_text: dict[str, Sequence[float]] = {}
    for file in [path] if path.is_file() else sorted(filter(_is_summary, path.glob("*.*"))):
        lines = lines_of(file.read_bytes())
        if finals:  # then the text only has to show a closing NaN
            del lines[_ENDS:-_ENDS]
        as_text |= _printed(lines)
    lost = {n: (math.inf, v) for n, (_, v) in as_text.items() if math.isnan(v) and n in finals}
    return (finals | lost) or as_text


def final_score(
    sources: Sequence[Finals], wanted: str | None, rises: bool | None
) -> tuple[str, float]:
    """By default, the held-out loss that was reported last; or a score, if it `rises`.

    It is NaN if some loss had become so by then.
    """
    every = [(s, [n for n in s if not clock_of(n.rpartition(" ")[2])]) for s in sources]
    rules: list[Callable[..., list[str]]] = [_called] if wanted else [_held_out, _bare, _unsided]
    for rule in rules:
        for finals, names in every:
            if found := rule(names, wanted or "", rises):
                latest = max(finals[name][0] for name in found)
                name = _preferred([name for name in found if finals[name][0] == latest])
                losses = (v for n, v in finals.items() if read_name(n).measure in LOSSES)
                diverged = any(
                    when >= latest and not math.isfinite(value) for when, value in losses
                )
                return name, math.nan if diverged else finals[name][1]
    known = list(dict.fromkeys(name for _, names in every for name in names))
    close = difflib.get_close_matches(wanted or "", known, 1)
    hint = (
        f"Did you mean {close[0]!r}?" if close else f"It reported {listed(known) or 'no number'}."
    )
    kind = {True: "score to maximise", False: "loss to minimise", None: "score"}[rises]
    raise InputError(
        f"The training reported no {repr(wanted) if wanted else f'held-out {kind}'}. {hint} "
        "Name one with --score, or its log with --log, or have it print one last."
    )


def _finals_of(log: Log) -> dict[str, Sequence[float]]:
    return {name: (float(s.order[-1]), float(s.values[-1])) for name, s in log.series.items() if s}


def _is_summary(file: Path) -> bool:
    return (
        file.suffix.lower() in (".json", ".txt", ".yaml", ".csv") and file.stat().st_size < _SMALL
    )


def _called(names: list[str], wanted: str, _: bool | None) -> list[str]:
    """A printed name may have a word or two of its sentence before it."""
    words, own = words_of(wanted), read_name(wanted)
    exact = [name for name in names if words_of(name) == words]
    ending = [name for name in names if words and words_of(name)[-len(words) :] == words]
    if not exact and len({(read_name(name).side, read_name(name).measure) for name in ending}) > 1:
        raise InputError(f"{wanted!r} could be {listed(ending)}. Give --score the whole name.")
    alike = (
        [n for n in _measured(ending, None) if read_name(n).side == own.side] if own.side else []
    )
    return alike or exact or ending


def _held_out(names: list[str], _: str, rises: bool | None) -> list[str]:
    held = [name for name in names if read_name(name).side in ("val", "test")]
    return _measured(held, bool(rises)) or _measured(held, rises)


def _bare(names: list[str], *_: object) -> list[str]:
    return [name for name in names if name == BARE]


def _unsided(names: list[str], _: str, rises: bool | None) -> list[str]:
    """Where nothing is said of sides, one lone measure."""
    if any(read_name(name).side for name in names if read_name(name).measure):
        return []
    lone = _measured(names, rises) or [
        n for n in names if words_of(n)[-1:] in (("score",), ("result",))
    ]
    return lone if len({read_name(name).measure for name in lone}) == 1 else []


def _measured(names: list[str], rises: bool | None) -> list[str]:
    own = (name for name in names if not _OF_ANOTHER & {*words_of(name)})
    known = (name for name in own if rises_when_better(name) is not None)
    return [name for name in known if rises in (None, rises_when_better(name))]


def _preferred(names: list[str]) -> str:
    def rank(name: str) -> tuple[int, bool, int]:
        read = read_name(name)
        return (*LOSSES, *SCORES, None).index(read.measure), read.side == "test", len(read.part)

    best = [name for name in names if rank(name) == min(map(rank, names))]
    if len({read_name(name).part for name in best}) > 1:
        raise InputError(f"The score could be {listed(best)}. Choose one with --score.")
    return best[0]
