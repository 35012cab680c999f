"""Logs that a loop printed: names and numbers, in any punctuation."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache

from fitgap.curves.logs.names import SIDES, clock_of, read_name, words_of
from fitgap.curves.logs.records import Record
from fitgap.curves.logs.series import Framework

_NUMBER = r"[-+]?(?:\d{1,30}(?:\.\d{0,30})?|\.\d{1,30})(?:e[-+]?\d{1,3})?|[-+]?(?:nan|inf)\b"
_PAIR = re.compile(
    r"(?<![a-z_/])(?P<name>(?:[a-z]{1,20}\.? ){0,2}[a-z](?:[\w/@]|-(?=[a-z])){0,60}?(?: ?\(%\))?)"
    r"['\"\]]?(?:\s{0,3}[:=]\s{0,9}|\s{1,9})[\['#]?\s{0,5}(?:tensor\(|np\.float\d\d\()?"
    rf"(?P<value>{_NUMBER})(?:\s?/\s?(?P<of>\d{{1,30}})| \((?P<mean>\d{{1,9}}\.\d{{1,9}})\))?",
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
        rf"\[(?!(?:{_ANY_SIDE})\]|[^\]]{{0,60}}(?:epoch|step|iter|loss))[a-z][\w .-]{{0,60}}\]": "",
        r"(?<=[ =:]\d),(?=\d{3}\b)|(?<=[ =:,]\d\d),(?=\d{3}\b)|(?<=[ =:,]\d{3}),(?=\d{3}\b)": "",
    }.items()
}
_TO_ZEROS = str.maketrans("123456789", "0" * 9)
_HEADING = re.compile(rf"(?i)\W{{0,40}}({_ANY_SIDE})(?: \w{{1,12}})?\W{{0,40}}")
_COUNTER = re.compile(r"\[ ?\s{0,4}(\d{1,9})/\d{1,9}\]")
_ASIDE = re.compile(r"(?i)\b(?:best|sav(?:ed|ing)|restor|early.?stop|final|improve|ETA: \S+ -)")
_SIDE = re.compile(rf"(?i)(?<![\w/])({_ANY_SIDE})(?![\w/])")
_BAR = re.compile(r"\d(?:it|batch)/s|\ds/(?:it|batch)")
_ESCAPES = re.compile(r"\x1b\[[0-9;?]{0,20}[A-Za-z]|\x08")
_CLUES: dict[str, Framework] = {
    "eval_runtime": "transformers",
    "v_num=": "lightning",
    "s - loss: ": "keras",
    "/step - ": "keras",
}
_LONGEST_LINE, _NARROWEST_TERMINAL = 4000, 79


def console_records(lines: Sequence[str], wanted: Sequence[str]) -> list[Record]:
    records: list[dict[str, float]] = []
    epoch, heading, earlier = None, "", ""
    for line in _cleaned(lines):
        if match := _HEADING.fullmatch(line):
            heading = match[1]
        record = _read(line, "" if "epoch" in line.lower() else heading, wanted)
        if "epoch" in record:
            for each in records if epoch is None else ():  # a pasted log may lack its first heading
                each["epoch"] = record["epoch"] - 1
            epoch, heading = record["epoch"], ""
        if record.keys() - {"epoch", "step"}:
            record |= {} if epoch is None else {"epoch": epoch}
            if records and _updates(record, line, records[-1], earlier):
                records.pop()
            records.append(record)
            earlier = line
    return list(records)


def printed_values(lines: Sequence[str]) -> Iterator[tuple[int, str, float]]:
    """Every named number with its line's, in order, closing remarks included."""
    for number, line in enumerate(_cleaned(lines)):
        yield from ((number, name, value) for name, value, _ in _pairs(line, ""))


def console_framework(text: str) -> Framework:
    return next((name for clue, name in _CLUES.items() if clue in text), "pytorch")


def _cleaned(lines: Sequence[str]) -> Iterator[str]:
    for line in _unwrapped([_ESCAPES.sub("", line[-_LONGEST_LINE:]) for line in lines]):
        yield _reworded(line) if _needs_rewording(line.translate(_TO_ZEROS)) else line


def _reworded(line: str) -> str:
    for pattern, plainly in _REWORDINGS.items():
        line = pattern.sub(plainly, line)
    return line


@lru_cache(4096)
def _needs_rewording(shape: str) -> bool:
    """A long log has few shapes of line, once their digits are made alike."""
    return _reworded(shape) != shape


def _updates(record: Record, line: str, last: Record, last_line: str) -> bool:
    """Whether a line only redraws a progress bar, or carries on a pass over validation batches."""
    if last.keys() - record.keys() or record.get("epoch") != last.get("epoch"):
        return False
    if _BAR.search(line) and _BAR.search(last_line):
        return "epoch" in record or record == last
    counts = [_COUNTER.findall(each) for each in (last_line, line)]
    validates = all(read_name(key).side in ("val", "test") or clock_of(key) for key in record)
    return validates and all(counts) and int(counts[0][-1]) < int(counts[1][-1])


def _read(line: str, side: str, wanted: Sequence[str]) -> dict[str, float]:
    record: dict[str, float] = {}
    end, measured = 0, False
    for sided, value, pair in _pairs(line, side):
        name = pair["name"]
        aside, end, last = _ASIDE.search(line, end, pair.end()), pair.end(), name.rpartition(" ")[2]
        if aside and not measured:
            return {}
        if clock := clock_of(last):
            record.setdefault(clock, value)
        elif not aside and (
            name in wanted or (read_name(name).measure and read_name(last).measure)
        ):
            record.setdefault(sided, value)
            measured = True
    return record


def _pairs(line: str, side: str) -> Iterator[tuple[str, float, re.Match[str]]]:
    """Each name, with the side that the line last spoke of, and its value."""
    end = 0
    for pair in _PAIR.finditer(line):
        name, value = pair["name"], float(pair["mean"] or pair["value"])
        side, end = (_SIDE.findall(line, end, pair.end("name")) or [side])[-1], pair.end()
        total, words = float(pair["of"] or 0), words_of(name)
        value = value / total if total and "accuracy" in words else value
        yield f"{side} {name}" if side and not SIDES.keys() & words else name, value, pair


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
    alike = re.sub(r"\d+", "0", line[:30])[:4] == re.sub(r"\d+", "0", before[:30])[:4]
    return alike or bool(re.match(r"(?i)\s*(?:epoch|train|val\w* |test)\b", line))
