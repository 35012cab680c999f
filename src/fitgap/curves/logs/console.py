"""Logs that a loop printed: names and numbers, in any punctuation."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from fitgap.curves.logs.names import SIDES, clock_of, read_name, words_of
from fitgap.curves.logs.records import Record

_NUMBER = r"[-+]?(?:\d{1,30}(?:\.\d{0,30})?|\.\d{1,30})(?:e[-+]?\d{1,3})?|[-+]?(?:nan|inf)\b"
_PAIR = re.compile(
    r"(?<![a-z_/])(?P<name>(?:[a-z]{1,20}\.? ){0,2}[a-z][\w/@]{0,60}?(?: ?\(%\))?)"
    r"['\"\]]?(?:\s{0,3}[:=]\s{0,9}|\s{1,9})[\['#]?\s{0,5}(?:tensor\(|np\.float\d\d\()?"
    rf"(?P<value>{_NUMBER})(?:\s?/\s?(?P<of>\d{{1,30}})| \((?P<mean>\d{{1,9}}\.\d{{1,9}})\))?",
    re.IGNORECASE,
)
_CLOCK_WITHIN = re.compile(
    r"(?i)(loss) (?:at|after|for|in|of) ((?:epoch|step) \d{1,9})\s?(?:is|[:=])"
)
_ASIDE = re.compile(r"(?i)\b(?:best|sav(?:ed|ing)|restor|early.?stop|final|improve|ETA: \S+ -)")
_SIDE = re.compile(rf"(?i)(?<![\w/])({'|'.join(SIDES)})(?![\w/])")
_BAR = re.compile(r"\d(?:it|batch)/s|\ds/(?:it|batch)")
_ESCAPES = re.compile(r"\x1b\[[0-9;?]{0,20}[A-Za-z]|\x08")
_LONGEST_LINE, _NARROWEST_TERMINAL = 4000, 79


def console_records(lines: Sequence[str], wanted: Sequence[str]) -> list[Record]:
    records: list[dict[str, float]] = []
    epoch, redrawn = None, False
    for line in _unwrapped([_ESCAPES.sub("", line[-_LONGEST_LINE:]) for line in lines]):
        record = _read(_CLOCK_WITHIN.sub(r"\2, \1:", line), wanted)
        if "epoch" in record and epoch is None:  # a pasted log may lack its first heading
            for earlier in records:
                earlier["epoch"] = record["epoch"] - 1
        epoch = record.pop("epoch", epoch)
        if record.keys() - {"step"}:
            record |= {} if epoch is None else {"epoch": epoch}
            bar = bool(_BAR.search(line))
            if (
                bar
                and redrawn
                and records[-1].keys() <= record.keys()
                and records[-1].get("epoch") == epoch
            ):
                records.pop()
            records.append(record)
            redrawn = bar
    return list(records)


def _read(line: str, wanted: Sequence[str]) -> dict[str, float]:
    record: dict[str, float] = {}
    side, end, measured = "", 0, False
    for pair in _PAIR.finditer(line):
        name, value = pair["name"], float(pair["mean"] or pair["value"])
        side = (_SIDE.findall(line, end, pair.end("name")) or [side])[-1]
        aside = not measured and _ASIDE.search(line, end, pair.end())
        end, last = pair.end(), name.rpartition(" ")[2]
        if aside:
            return {}
        if clock := clock_of(last):
            record.setdefault(clock, value)
        elif name in wanted or (read_name(name).measure and read_name(last).measure):
            unsided = side and not SIDES.keys() & words_of(name)
            total = float(pair["of"] or 0)
            is_share = total and "accuracy" in words_of(name)
            record[f"{side} {name}" if unsided else name] = value / total if is_share else value
            measured = True
    return record


def _unwrapped(lines: list[str]) -> Iterator[str]:
    """Join the lines that a terminal broke at its edge."""
    lengths = Counter(map(len, lines))
    width = max(lengths, default=0)
    wrapped = _NARROWEST_TERMINAL <= width < _LONGEST_LINE and lengths[width] > max(
        2, len(lines) / 8
    )
    begun, last = "", 0
    for line in lines:
        begins_alike = re.sub(r"\d+", "0", line[:30])[:4] == re.sub(r"\d+", "0", begun[:30])[:4]
        fresh = begins_alike or re.match(r"(?i)\s*(?:epoch|train|val\w* |test)\b", line)
        if wrapped and last == width and not fresh and len(begun) < _LONGEST_LINE:
            begun += line
        else:
            yield begun
            begun = line
        last = len(line)
    yield begun
