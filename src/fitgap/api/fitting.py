"""`fitgap.fit`."""

import os
from collections.abc import Iterable, Sequence
from numbers import Integral
from pathlib import Path
from typing import get_args

from fitgap.api.result import FitResult
from fitgap.api.saving import check_run_folder
from fitgap.data.dataset import Request, prepare
from fitgap.data.target import Task
from fitgap.errors import InputError
from fitgap.sheets.files import Source
from fitgap.study.plan import Effort
from fitgap.study.procedure import run_study
from fitgap.study.trials import Progress
from fitgap.training.hardware import find_device


def fit(
    data: Source,
    target: str | None = None,
    *,
    task: Task | None = None,
    test: Source | None = None,
    group: str | None = None,
    time: str | None = None,
    drop: str | Iterable[str] | None = None,
    effort: Effort = "standard",
    seed: int = 0,
    device: str = "cpu",
    out: str | os.PathLike[str] | None = None,
    progress: Progress | None = None,
) -> FitResult:
    """Diagnose a network on a table, fix it, and measure what each fix bought.

    Args:
        data: A data frame, or the path of a CSV, TSV, Parquet or xlsx file.
        target: The column to predict. By default, the last.
        task: By default, inferred from the target.
        test: Test rows. By default, a quarter of `data` is set aside.
        group: A column whose rows stay on one side of every split. By default, a repeating ID
            if there is one; "none" turns that off.
        time: A column of dates or numbers. Training then precedes validation, which precedes test.
        drop: Columns to leave out.
        effort: How long to train, and how many strengths to try.
        seed: Decides the splits and every draw of training.
        device: Where to train, as PyTorch names it.
        out: A folder to save the run in. By default, nothing is written.
        progress: Called often, from any thread, with the stage and the share done.

    Raises:
        InputError: The input is bad. This happens before any training.
    """
    _check_choice("effort", effort, get_args(Effort))
    if task is not None:
        _check_choice("task", task, get_args(Task))
    if not isinstance(seed, Integral) or seed < 0:
        raise InputError(f"The seed must be a whole number, 0 or more, not {seed!r}.")
    if out is not None:
        check_run_folder(Path(out).expanduser())
    hardware = find_device(device)
    target, group, time = (None if name is None else str(name) for name in (target, group, time))
    names = drop if isinstance(drop, Iterable) and not isinstance(drop, str) else [drop]
    dropped = tuple(str(name) for name in names if name is not None)

    dataset = prepare(data, test, Request(target, task, group, time, dropped), int(seed))
    study, ensemble = run_study(dataset, effort, int(seed), hardware, progress or (lambda *_: None))
    result = FitResult(dataset.encoder, ensemble, study)
    if out is not None:
        result.save(out)
    return result


def _check_choice(name: str, value: str, choices: Sequence[str]) -> None:
    if value not in choices:
        raise InputError(f"The {name} must be one of {', '.join(choices)}, not {value!r}.")
