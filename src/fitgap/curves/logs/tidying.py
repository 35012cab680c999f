"""Console lines as one plain form: whole, without colours, and worded as `name: value`."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache

from fitgap.curves.logs.names import SIDES

NUMBER = r"[-+]?(?:\d{1,30}(?:\.\d{0,30})?|\.\d{1,30})(?:e[-+]?\d{1,3})?|[-+]?(?:nan|inf)\b"
ANY_SIDE = "|".join(SIDES)
# Other ways to say `train loss: 0.5`, and tags such as [best] that say nothing of a value.
_REWORDINGS = {
    re.compile(pattern, re.IGNORECASE): plainly
    for pattern, plainly in {
        r"loss (?:at|after|for|in|of) ((?:epoch|step) \d{1,9}) ?(?:is|[:=])": r"\1, loss:",
        rf"loss:? train:? ({NUMBER}),? ({ANY_SIDE})\b": r"train loss: \1, \2 loss",
        rf"train/({ANY_SIDE}) loss\W{{1,3}}({NUMBER}) ?/": r"train loss: \2, \1 loss: ",
        rf"\bloss\W{{1,3}}({NUMBER}) \(({ANY_SIDE})\)": r"\2 loss: \1",
        rf"\bloss ?[(\[]({ANY_SIDE})[)\]]": r"\1 loss",
        r"loss -+>? (?=\d)": "loss: ",
        r"\bTrain: (\d{1,9}) (?=\[)": r"Train epoch \1 ",  # timm
        r"^\[(\d{1,9})\]\t": r"round \1\t",  # XGBoost and LightGBM
        r"(?<=\w)'s (?=\w+: )": "_",
        rf"\[(?!(?:{ANY_SIDE})\]|[^\]]{{0,60}}(?:epoch|step|iter|loss))[a-z][\w .-]{{0,60}}\]": "",
        r"(?<=[ =:]\d),(?=\d{3}\b)|(?<=[ =:,]\d\d),(?=\d{3}\b)|(?<=[ =:,]\d{3}),(?=\d{3}\b)": "",
    }.items()
}
_TO_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)
_LOSS_MARK = re.compile(r"(?i)loss\W{1,3}(?:\d{1,9}(\.)|0(,)|\d{1,9}(,)(?!\d{3}\b))\d")
_ESCAPES = re.compile(r"\x1b\[[0-9;?]{0,20}[A-Za-z]")
_LONGEST_LINE, _NARROWEST_TERMINAL = 4000, 79


def tidied(lines: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Each line, with its shape: the same with every digit 0."""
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
