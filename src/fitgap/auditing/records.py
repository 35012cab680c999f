"""What an audit found. No torch."""

import tomllib
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from typing import Any, Literal, NamedTuple

from fitgap.errors import check_choice
from fitgap.findings import Finding

Ending = Literal["finished", "cut short", "capped", "crashed", "interrupted"]


class Outcome(NamedTuple):
    """Of one check on one model, loader or optimiser."""

    code: str
    state: Literal["found", "sound", "unchecked"]
    evidence: str
    where: str | None = None


@dataclass(frozen=True)
class Note:
    code: str
    message: str


@dataclass
class Audit:
    """Every code is among the `findings`, or was `checked` and is sound, or is `unchecked`."""

    findings: list[Finding] = field(default_factory=list)
    checked: list[Note] = field(default_factory=list)
    unchecked: list[Note] = field(default_factory=list)
    watched: str = ""

    def take(self, outcomes: Iterable[Outcome], otherwise: str, ignore: Collection[str]) -> None:
        """A code with no outcome is unchecked for the reason `otherwise`."""
        every = list(dict.fromkeys(outcomes))
        for code, about in codes().items():
            own = [each for each in every if each.code == code]
            found = {each.where: each for each in reversed(own) if each.state == "found"}
            if code in ignore:
                self.unchecked.append(Note(code, "Ignored, as asked."))
            elif found:
                self.findings += [
                    Finding(
                        code, about["severity"], f"{o.evidence} {about['why']}", about["fix"], where
                    )
                    for where, o in reversed(found.items())
                ]
            elif doubt := [each.evidence for each in own if each.state == "unchecked"]:
                self.unchecked.append(Note(code, doubt[0]))
            elif own:
                self.checked.append(Note(code, own[0].evidence))
            else:
                self.unchecked.append(Note(code, otherwise))

    @property
    def faults(self) -> list[Finding]:
        return [each for each in self.findings if each.severity == "fault"]


def found(code: str, evidence: str, where: object = None) -> Outcome:
    return Outcome(code, "found", evidence, str(where) if where else None)


def sound(code: str, evidence: str) -> Outcome:
    return Outcome(code, "sound", evidence)


def unchecked(code: str, why: str) -> Outcome:
    return Outcome(code, "unchecked", why)


@cache
def codes() -> dict[str, dict[str, Any]]:
    return tomllib.loads((files("fitgap.auditing") / "codes.toml").read_text("utf-8"))


def known_codes(given: str | Iterable[str]) -> list[str]:
    names = [
        n.strip()
        for each in ([given] if isinstance(given, str) else given)
        for n in each.split(",")
    ]
    for name in names:
        check_choice("code to ignore", name, tuple(codes()))
    return names
