"""Where in the user's own code something happens, and what that code calls things."""

import linecache
import re
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import islice
from pathlib import Path
from types import CodeType, FrameType
from typing import Literal, NamedTuple

from fitgap.authorship import is_users
from fitgap.curves.logs.names import SIDES

Side = Literal["train", "val"]


class Site(NamedTuple):
    """The user's calls that led somewhere, innermost first, each as its code and instruction."""

    calls: tuple[tuple[CodeType, int], ...]

    def __bool__(self) -> bool:
        return bool(self.calls)

    def __str__(self) -> str:
        code, at = self.calls[0]
        path = Path(code.co_filename)
        shown = path.relative_to(_start()) if path.is_relative_to(_start()) else path
        return f"{shown}:{_position(code, at)[0]}"

    def side(self, training: Iterable["Site"]) -> Side | None:
        """By the words of the nearest call that speaks of one side, or else of its function.

        A call that leads to `training` as well says nothing.
        """
        shared = {call for site in training for call in site.calls}
        own = (call for call in self.calls if call not in shared)
        spoken = (side_of(re.findall(r"\w+", _arguments(*call))) for call in own)
        named = side_of(code.co_name for code, _ in self.calls[:1] if "train" not in code.co_name)
        return next(filter(None, spoken), named)

    @property
    def has_masks(self) -> bool:
        """Whether its function may pick validation rows out of a model's outputs for all rows."""
        if not self.calls:
            return False
        code, at = self.calls[0]
        line = linecache.getline(code.co_filename, _position(code, at)[0] or 0)
        masks = (n for n in (*code.co_names, *code.co_varnames) if re.search("(?i)mask|idx|ind", n))
        return any(side_of([name]) == "val" for name in (*re.findall(r"\w+", line), *masks))


def here() -> Site:
    calls, frame = [], sys._getframe(1)
    while True:
        if is_users((code := frame.f_code).co_filename):
            calls.append((code, frame.f_lasti))
        if (back := frame.f_back) is None:
            return Site(tuple(calls))
        frame = back


def users_frames() -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe(1)
    while frame:
        if is_users(frame.f_code.co_filename):
            yield frame
        frame = frame.f_back


def side_by_name(*things: object) -> Side | None:
    """By the variables that hold the first thing which has any; outer ones say the most."""
    scopes = [scope for f in users_frames() for scope in (f.f_locals, f.f_globals)][::-1]
    for thing in things:
        for scope in scopes:
            names = [name for name, value in _named(scope) if value is thing]
            if sides := {side_of([name]) for name in names} - {None}:
                return sides.pop() if len(sides) == 1 else None
    return None


def side_of(names: Iterable[str]) -> Side | None:
    """None if they speak of neither or of both. "Eval" may be said of either."""
    sides: set[Side] = set()
    for name in names:
        words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
        bare = (re.sub(r"^[xy](?=tr|val|test)|(set|loader|data)$", "", word) for word in words)
        if own := {SIDES[word] for word in bare if word in SIDES and "eval" not in word}:
            sides.add("train" if "train" in own else "val")
    return sides.pop() if len(sides) == 1 else None


def _named(scope: dict[str, object]) -> Iterator[tuple[str, object]]:
    """Variables, and what the small dicts and the `self` among them hold."""
    for name, value in list(scope.items()):
        yield name, value
        inner = getattr(value, "__dict__", None) if name == "self" else value
        if type(inner) is dict and len(inner) < 200 and not name.startswith("_"):
            yield from ((str(key), each) for key, each in list(inner.items()))


def _position(code: CodeType, at: int) -> tuple[int | None, ...]:
    return next(islice(code.co_positions(), at // 2, None))


def _arguments(code: CodeType, at: int) -> str:
    first, last, start, end = _position(code, at)
    lines = [linecache.getline(code.co_filename, n) for n in range(first or 0, (last or 0) + 1)]
    text = lines[0].encode()[start:end].decode(errors="ignore") if first == last else "".join(lines)
    return text.partition("(")[2]


@cache
def _start() -> Path:
    return Path.cwd()
