"""`fitgap.explain`, and what each of `fitgap.probes` returns."""

import json
import math
import os
from dataclasses import dataclass, fields, is_dataclass, replace
from numbers import Real
from pathlib import Path
from typing import Any, Generic, TypeVar

from fitgap.api.fitting import Data, fitted
from fitgap.api.runs import EXPLANATION, EXPLANATION_FILE
from fitgap.curves.prescribing import Step
from fitgap.errors import InputError
from fitgap.jobs.folders import locked
from fitgap.output import json_values, write_files
from fitgap.report.explanations import views, words
from fitgap.report.logs.pastes import paste_for
from fitgap.study.probes.findings import Explained, probes
from fitgap.study.probes.more_data import MoreData

Found = TypeVar("Found")

_SHARE_OF_A_FIT = 1.3  # of its work, that the probes add


@dataclass(frozen=True, repr=False)
class Probed(Generic[Found]):
    """A probe's `record`, whose fields it also has itself. In a notebook it shows its chart."""

    record: Found

    @property
    def sentence(self) -> str:
        return words.sentence(self.record)

    def to_dict(self) -> dict[str, Any]:
        plain = _plain(self.record) | {"sentence": self.sentence}
        if isinstance(found := self.record, MoreData):
            del plain["forecasts"]
            for multiple in (2, 4):
                each = found.forecasts.get(multiple)
                plain[f"{multiple}x"] = {
                    "loss": each and each.value,
                    "interval": each and each.interval,
                }
        return json_values(plain)

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "record"), name)

    def _repr_html_(self) -> str:
        return views.render_records([self.record])

    def __repr__(self) -> str:
        return f"{words.QUESTIONS[type(self.record)]} {self.sentence}"


@dataclass(frozen=True, repr=False)
class Explanation(Explained):
    """What `explain` returns: the `study` of a fit, and a record for each probe."""

    @property
    def next_steps(self) -> list[Step]:
        """Best first."""
        return [replace(s, code=paste_for(s.remedy, "pytorch", None)) for s in self.ranked_steps()]

    def to_dict(self) -> dict[str, Any]:
        """What `fitgap explain --json` prints."""
        probed = {name: Probed(record).to_dict() for name, record in self.records.items()}
        return json_values(
            probed | {"next_steps": _plain(self.next_steps), "fit": self.study.to_dict()}
        )

    def save(self, out: str | os.PathLike[str]) -> Path:
        """Write the report and the result to a new or empty folder, or over an earlier one."""
        EXPLANATION.check(folder := Path(out).expanduser())
        page = views.render_explanation(self, self.next_steps)
        values = json.dumps(self.to_dict(), indent=1)
        with locked(folder):
            write_files(
                folder,
                {EXPLANATION_FILE: values.encode(), "report.html": page.encode(errors="replace")},
            )
        return folder

    def _repr_html_(self) -> str:
        return views.render_records(self.records.values())

    def __repr__(self) -> str:
        return "\n".join(repr(Probed(record)) for record in self.records.values())


def explain(
    data: Data,
    target: str | None = None,
    *,
    goal: float | None = None,
    out: str | os.PathLike[str] | None = None,
    **options: Any,
) -> Explanation:
    """Fit, and then find out why the network overfits and whether more data would cure it.

    Args:
        data: As for `fit`, like `target` and all other options.
        goal: A test loss to count the rows for.
        out: A folder for the report, and until then for finished work. By default, none.
    """
    check_goal(goal)
    with fitted(data, target, kind=EXPLANATION, afterwards=_SHARE_OF_A_FIT, out=out, **options) as (
        _,
        subject,
    ):
        records = {name: probe(subject) for name, probe in probes(goal).items()}
        result = Explanation(subject.study, **records)
        if out is not None:
            result.save(out)
    return result


def check_goal(goal: object) -> None:
    if not (goal is None or (isinstance(goal, Real) and 0 < float(goal) < math.inf)):
        raise InputError(f"The goal is a test loss above 0, not {goal!r}.")


def _plain(value: Any) -> Any:
    if is_dataclass(value):
        return {each.name: _plain(getattr(value, each.name)) for each in fields(value)}
    if hasattr(value, "_asdict") or isinstance(value, dict):
        return {
            k: _plain(each)
            for k, each in (value if isinstance(value, dict) else value._asdict()).items()
        }
    return [*map(_plain, value)] if isinstance(value, tuple | list) else value
