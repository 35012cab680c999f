"""Logs that a loop printed: names and numbers, in any punctuation.

A long log has few shapes of line, once its digits are made alike. So each shape is parsed once,
and the other lines of that shape are only sliced.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from fitgap.curves.logs.cells import Record
from fitgap.curves.logs.names import SIDES, clock_of, read_name, words_of
from fitgap.curves.logs.series import Framework

_NUMBER = r"[-+]?(?:\d{1,30}(?:\.\d{0,30})?|\.\d{1,30})(?:e[-+]?\d{1,3})?|[-+]?(?:nan|inf)\b"
_PAIR = re.compile(
    r"(?<![a-z_/])(?P<name>(?:[a-z]{1,20}\.? ){0,2}[a-z](?:[\w/@]|-(?=[a-z])){0,60}?(?: ?\(%\))?)"
    r"['\"\]]?(?:\s{0,3}[:=]\s{0,9}|\s{1,9})[\['#]?\s{0,5}(?:tensor\(|np\.float\d\d\()?"
    rf"(?P<value>{_NUMBER})"
    r"(?:\s?/\s?(?P<of>\d{1,30})| \( {0,4}(?P<mean>\d{1,9}\.\d{1,9})\))?",
    re.IGNORECASE,
)
_ANY_SIDE = "|".join(SIDES)
# Other ways to say `train loss: 0.5`, and tags such as [best] that say nothing of a value.
_REWORDINGS = {
    re.compile(pattern, re.IGNORECASE): plainly
    for pattern, plainly in {
        r"loss (?:at|after|for|in|of) ((?:epoch|step) \d{1,9}) ?(?:is|[:=])": r"\1, loss:",
        rf"loss:? train:? ({_NUMBER}),? ({_ANY_SIDE})\b": r"train loss: \1, \2 loss",
        rf"train/({_ANY_SIDE}) loss\W{{1,3}}({_NUMBER}) ?/": r"train loss: \2, \1 loss: ",
        rf"\bloss\W{{1,3}}({_NUMBER}) \(({_ANY_SIDE})\)": r"\2 loss: \1",
        rf"\bloss ?[(\[]({_ANY_SIDE})[)\]]": r"\1 loss",
        r"loss -+>? (?=\d)": "loss: ",
        r"\bTrain: (\d{1,9}) (?=\[)": r"Train epoch \1 ",  # timm
        r"^\[(\d{1,9})\]\t": r"round \1\t",  # XGBoost and LightGBM
        r"(?<=\w)'s (?=\w+: )": "_",
        rf"\[(?!(?:{_ANY_SIDE})\]|[^\]]{{0,60}}(?:epoch|step|iter|loss))[a-z][\w .-]{{0,60}}\]": "",
        r"(?<=[ =:]\d),(?=\d{3}\b)|(?<=[ =:,]\d\d),(?=\d{3}\b)|(?<=[ =:,]\d{3}),(?=\d{3}\b)": "",
    }.items()
}
_TO_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)
_LOSS_MARK = re.compile(r"(?i)loss\W{1,3}(?:\d{1,9}(\.)|0(,)|\d{1,9}(,)(?!\d{3}\b))\d")
_HEADING = re.compile(rf"(?i)\W{{0,40}}({_ANY_SIDE})(?: \w{{1,12}})?\W{{0,40}}")
_COUNTER = re.compile(r"\[ ?\s{0,4}(\d{1,9})/\d{1,9}(?: \([ \d]{1,3}%\))?\]")
_ASIDE = re.compile(r"(?i)\b(?:best|sav(?:ed|ing)|restor|early.?stop|final|improve|ETA: \S+ -)")
_SIDE = re.compile(rf"(?i)(?<![\w/])({_ANY_SIDE})(?![\w/])")
_BAR = re.compile(r"\d(?:it|batch)/s|\ds/(?:it|batch)")
_ESCAPES = re.compile(r"\x1b\[[0-9;?]{0,20}[A-Za-z]")
_CLUES: dict[str, Framework] = {
    "eval_runtime": "transformers",
    "v_num=": "lightning",
    "s - loss: ": "keras",
    "/step - ": "keras",
}
_LONGEST_LINE, _NARROWEST_TERMINAL = 4000, 79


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
    for line, shape in _cleaned(lines):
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
    for number, (line, shape) in enumerate(_cleaned(lines)):
        for pair in _pairs(shape, _names(line, shape), ""):
            yield number, pair.name, pair.read(line)


def console_framework(text: str) -> Framework:
    return next((name for clue, name in _CLUES.items() if clue in text), "pytorch")


def _cleaned(lines: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Each line in plain words, with its shape."""
    lines = [line[-_LONGEST_LINE:] for line in lines]
    lines = [_ESCAPES.sub("", line) if "\x1b" in line else line for line in lines]
    if {"".join(marks) for marks in _LOSS_MARK.findall("\n".join(lines[-1000:]))} == {","}:
        lines = [re.sub(r"(?<=\d),(?=\d)", ".", line) for line in lines]
    for line in _unwrapped(lines):
        shape = _shape(line)
        for pattern in _rewordings(shape):
            shape = _shape(line := pattern.sub(_REWORDINGS[pattern], line))
        yield line, shape


def _shape(line: str) -> str:
    return line.encode().translate(_TO_ZEROS).decode()


@lru_cache(4096)
def _rewordings(shape: str) -> tuple[re.Pattern[str], ...]:
    needed = []
    for pattern, plainly in _REWORDINGS.items():
        shape, count = pattern.subn(plainly, shape)
        needed += [pattern] * bool(count)
    return tuple(needed)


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


def _unwrapped(lines: list[str]) -> Iterator[str]:
    """Join the lines that a terminal broke at its edge."""
    lengths = Counter(map(len, lines))
    width = max(lengths, default=0)
    wrapped = _NARROWEST_TERMINAL <= width < _LONGEST_LINE and lengths[width] > max(
        2, len(lines) / 8
    )
    begun, last = "", 0
    for line in lines:
        if wrapped and last == width and len(begun) < _LONGEST_LINE and not _begins(line, begun):
            begun += line
        else:
            yield begun
            begun = line
        last = len(line)
    yield begun


def _begins(line: str, before: str) -> bool:
    """Whether a line is one of its own, rather than the rest of the one `before`."""
    if line[:4] == before[:4]:
        return True
    alike = re.sub(r"\d+", "0", line[:30])[:4] == re.sub(r"\d+", "0", before[:30])[:4]
    return alike or bool(re.match(r"(?i)\s*(?:epoch|train|val\w* |test)\b", line))
