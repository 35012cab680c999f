"""`fitgap.diagnose` and `fitgap.prescribe`. Neither imports torch."""

import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, get_args

from fitgap.curves.assessment import Assessment, assess
from fitgap.curves.diagnosis import Verdict
from fitgap.curves.history import Curves
from fitgap.curves.logs.folders import files_in
from fitgap.curves.logs.picking import pick
from fitgap.curves.logs.series import Framework
from fitgap.curves.logs.sources import read_log
from fitgap.curves.prescribing import Data, Sign, Step, remedies_for
from fitgap.errors import InputError, check_choice
from fitgap.output import json_values, write_files
from fitgap.report.logs.pastes import paste_for

_LOOK_EVERY, _WAIT_FOR_PATH = 1.0, 60.0  # seconds


@dataclass(frozen=True, repr=False)
class LogDiagnosis(Assessment):
    """What `diagnose` returns."""

    @property
    def next_steps(self) -> list[Step]:
        return prescribe(self)

    def to_dict(self) -> dict[str, Any]:
        """What `fitgap diagnose --json` prints. A value that is not finite is None."""
        found = asdict(replace(self, curves=Curves((), (), ()), score=None))
        del found["curves"], found["score"]
        found["val_points"] = self.val_points
        found |= {"should_stop": self.should_stop, "next_steps": [*map(asdict, self.next_steps)]}
        plain = json_values(found)
        for check in filter(None, (plain["best"], plain["keep"])):
            check |= {
                k: int(check[k])
                for k in ("at", "step")
                if check.get(k) is not None and not check[k] % 1
            }
        return plain

    def _repr_html_(self) -> str:
        return _html([self], whole=False)

    def __repr__(self) -> str:
        return f"<fitgap diagnosis: {self.verdict}. {' '.join(self.evidence)}>"


def diagnose(
    log: Any, *, train: str | None = None, val: str | None = None, metric: str | None = None
) -> LogDiagnosis:
    """Say whether a training overfits, from its log.

    Args:
        log: A path to a file or a run's folder, an open file, a dict of lists, a list of dicts, a
            data frame or a Keras History.
        train: The series of training loss; "a+b" is a sum. By default, found by its name.
        val: Likewise, of validation loss.
        metric: The validation score to weigh beside the loss. By default, mAP, F1 or accuracy.

    Raises:
        InputError: The log is no training curve, or its series cannot be told apart.
    """
    return _diagnose(log, (train, val, metric), growing=False)


def prescribe(
    evidence: Assessment | Verdict | None = None,
    *,
    signs: Iterable[Sign] = (),
    data: Data | None = None,
    using: Iterable[str] = (),
    framework: Framework | None = None,
) -> list[Step]:
    """Remedies, best first, each with its reason and lines to paste.

    Args:
        evidence: What `diagnose` returned, or just a verdict.
        signs: What else you have seen, or want.
        data: What the network reads.
        using: The remedies that are already in use.
        framework: For the lines to paste. By default, the log's, or else plain PyTorch.
    """
    if framework is not None:
        check_choice("framework", framework, get_args(Framework))
    run = evidence if isinstance(evidence, Assessment) else None
    framework = framework or (run.framework if run else "pytorch")
    steps = remedies_for(evidence, signs, data, using)
    return [replace(step, code=paste_for(step.remedy, framework, run)) for step in steps]


def follow(
    path: Path, names: Sequence[str | None], waiting: Callable[[InputError], None]
) -> Iterator[LogDiagnosis]:
    """A diagnosis whenever a growing log has more checks. `waiting` hears why it cannot be read."""
    stamp, shown, seen = None, None, time.monotonic()
    while True:
        if path.exists():
            seen = time.monotonic()
        elif time.monotonic() - seen > _WAIT_FOR_PATH:
            raise InputError(
                f"{path} did not appear in {_WAIT_FOR_PATH:g} seconds. Check the path, or start "
                "the training first."
            )
        if stamp != (stamp := _stamp(path)):
            try:
                found = _diagnose(path, names, growing=True)
            except InputError as error:
                waiting(error)
            else:
                if shown != (shown := (found.curves.at[-1], found.val_points, found.verdict)):
                    yield found
        time.sleep(_LOOK_EVERY)


def write_page(runs: Sequence[LogDiagnosis], path: Path) -> None:
    write_files(path.parent, {path.name: _html(runs, whole=True).encode(errors="replace")})


def _diagnose(log: Any, names: Sequence[str | None], growing: bool) -> LogDiagnosis:
    name = str(log) if isinstance(log, str | os.PathLike) else "the history"
    name = str(getattr(log, "name", "the file")) if hasattr(log, "read") else name
    found = read_log(log, name, [each for each in names if each], growing)
    return LogDiagnosis(**vars(assess(found, pick(found, name, *names), name)))


def _stamp(path: Path) -> list[tuple[int, int]]:
    try:
        stats = [each.stat() for each in (files_in(path) if path.is_dir() else [path])]
    except OSError:
        return []
    return [(stat.st_size, stat.st_mtime_ns) for stat in stats]


def _html(runs: Sequence[LogDiagnosis], whole: bool) -> str:
    from fitgap.report.logs.page import render_logs

    return render_logs(runs, [run.next_steps for run in runs], whole)
