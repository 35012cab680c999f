"""Logs that a loop printed: names and numbers, in any punctuation.

A long log has few shapes of line, once its digits are made alike. So each shape is parsed once,
and the other lines of that shape are only sliced.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from fitgap.curves.logs.cells import Record
from fitgap.curves.logs.names import SIDES, clock_of, read_name, words_of
from fitgap.curves.logs.series import Framework
from fitgap.curves.logs.tidying import ANY_SIDE, NUMBER, tidied

_PAIR = re.compile(
    r"(?<![a-z_/])(?P<name>(?:[a-z]{1,20}\.? ){0,2}[a-z](?:[\w/@]|-(?=[a-z])){0,60}?(?: ?\(%\))?)"
    r"['\"\]]?(?:\s{0,3}[:=]\s{0,9}|\s{1,9})[\['#]?\s{0,5}(?:tensor\(|np\.float\d\d\()?"
    rf"(?P<value>{NUMBER})"
    r"(?:\s?/\s?(?P<of>\d{1,30})| \( {0,4}(?P<mean>\d{1,9}\.\d{1,9})\))?",
    re.IGNORECASE,
)
_HEADING = re.compile(rf"(?i)\W{{0,40}}({ANY_SIDE})(?: \w{{1,12}})?\W{{0,40}}")
_COUNTER = re.compile(r"\[ ?\s{0,4}(\d{1,9})/\d{1,9}(?: \([ \d]{1,3}%\))?\]")
_ASIDE = re.compile(r"(?i)\b(?:best|sav(?:ed|ing)|restor|early.?stop|final|improve|ETA: \S+ -)")
_SIDE = re.compile(rf"(?i)(?<![\w/])({ANY_SIDE})(?![\w/])")
_BAR = re.compile(r"\d(?:it|batch)/s|\ds/(?:it|batch)")
_CLUES: dict[str, Framework] = {
    "eval_runtime": "transformers",
    "v_num=": "lightning",
    "s - loss: ": "keras",
    "/step - ": "keras",
}


@dataclass(frozen=True, slots=True)
class _Pair:
    """A name, with the side that its line last spoke of, and where its value lies."""

    name: str
    value: slice
    out_of: slice | None

    def read(self, line: str) -> float:
        value = float(line[self.value])
        return value / (float(line[self.out_of]) or 1) if self.out_of else value


@dataclass(frozen=True, slots=True)
class _Layout:
    """What a line holds. `heading` is the side that it opens, if it is only that."""

    pairs: tuple[_Pair, ...]
    measures: bool
    heading: str
    is_bar: bool
    counter: slice | None  # of the batches in a pass, each of which replaces the one before


def console_records(lines: Sequence[str], wanted: Sequence[str]) -> Sequence[Record]:
    records: list[dict[str, float]] = []
    epoch, heading, wanted = None, "", tuple(wanted)
    earlier: tuple[str, _Layout] | None = None
    for line, shape in tidied(lines):
        layout = _layout(shape, _names(line, shape), heading, wanted)
        record = {pair.name: pair.read(line) for pair in layout.pairs}
        heading = layout.heading or heading
        if "epoch" in record:
            for each in records if epoch is None else ():  # a pasted log may lack its first heading
                each["epoch"] = record["epoch"] - 1
            epoch, heading = record["epoch"], ""
        if layout.measures:
            if epoch is not None:
                record["epoch"] = epoch
            if earlier and _updates(record, (line, layout), records[-1], earlier):
                records.pop()
            records.append(record)
            earlier = line, layout
    return records


def printed_values(lines: Sequence[str]) -> Iterator[tuple[int, str, float]]:
    """Every named number with its line's, in order, closing remarks included."""
    for number, (line, shape) in enumerate(tidied(lines)):
        for pair in _pairs(shape, _names(line, shape), ""):
            yield number, pair.name, pair.read(line)


def console_framework(text: str) -> Framework:
    return next((name for clue, name in _CLUES.items() if clue in text), "pytorch")


def _updates(
    record: Record, now: tuple[str, _Layout], last: Record, before: tuple[str, _Layout]
) -> bool:
    """Whether a line only redraws a progress bar, or carries on a pass over batches."""
    (line, layout), (last_line, last_layout) = now, before
    if record.get("epoch") != last.get("epoch") or not last.keys() <= record.keys():
        return False
    if layout.is_bar and last_layout.is_bar:
        return "epoch" in record or record == last
    if layout.counter and last_layout.counter:
        return int(last_line[last_layout.counter]) < int(line[layout.counter])
    return False


@lru_cache(4096)
def _matches(shape: str) -> tuple[re.Match[str], ...]:
    return tuple(_PAIR.finditer(shape))


@lru_cache(4096)
def _with_digits(shape: str) -> tuple[slice, ...]:
    return tuple(slice(*match.span("name")) for match in _matches(shape) if "0" in match["name"])


def _names(line: str, shape: str) -> tuple[str, ...]:
    """Those that the shape has lost, such as f1 and Acc@5."""
    spans = _with_digits(shape)
    return tuple([line[span] for span in spans]) if spans else ()


@lru_cache(4096)
def _pairs(shape: str, names: tuple[str, ...], side: str) -> tuple[_Pair, ...]:
    pairs, end, lost = [], 0, iter(names)
    for match in _matches(shape):
        name = next(lost) if "0" in match["name"] else match["name"]
        side, end = (_SIDE.findall(shape, end, match.end("name")) or [side])[-1], match.end()
        words, value = words_of(name), slice(*match.span("mean" if match["mean"] else "value"))
        out_of = slice(*match.span("of")) if match["of"] and "accuracy" in words else None
        sided = f"{side} {name}" if side and not SIDES.keys() & words else name
        pairs.append(_Pair(sided, value, out_of))
    return tuple(pairs)


@lru_cache(4096)
def _layout(shape: str, names: tuple[str, ...], side: str, wanted: tuple[str, ...]) -> _Layout:
    """Clocks and measures, without those in a remark such as "best so far"."""
    found: dict[str, _Pair] = {}
    end, measures, averaged = 0, False, False
    pairs = _pairs(shape, names, "" if "epoch" in shape.lower() else side)
    for pair, match in zip(pairs, _matches(shape), strict=True):
        name = pair.name[-len(match["name"]) :]
        last = name.rpartition(" ")[2]
        aside, end = _ASIDE.search(shape, end, match.end()), match.end()
        if aside and not measures:
            found = {}
            break
        if clock := clock_of(last):
            found.setdefault(clock, replace(pair, name=clock))
        elif not aside and (
            name in wanted or (read_name(name).measure and read_name(last).measure)
        ):
            found.setdefault(pair.name, pair)
            measures, averaged = True, averaged or bool(match["mean"])
    validates = all(read_name(key).side in ("val", "test") or clock_of(key) for key in found)
    counters = [slice(*each.span(1)) for each in _COUNTER.finditer(shape)]
    heading = _HEADING.fullmatch(shape)
    return _Layout(
        tuple(found.values()),
        measures,
        heading[1] if heading else "",
        bool(_BAR.search(shape)),
        counters[-1] if counters and (validates or averaged) else None,
    )
