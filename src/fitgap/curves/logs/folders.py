"""Logs that are folders: TensorBoard's, MLflow's, or a run's with a log somewhere inside."""

import os
import re
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from fitgap.curves.logs.cells import number
from fitgap.curves.logs.events import read_events
from fitgap.curves.logs.names import SIDES, words_of
from fitgap.curves.logs.series import LONGEST_CLOCK, Log, Series
from fitgap.curves.noise import Floats
from fitgap.errors import InputError
from fitgap.wording import listed

_MOST_FOLDERS, _DEEPEST = 2000, 5
_LOG_SUFFIXES = (".csv", ".tsv", ".json", ".jsonl", ".log", ".txt", ".out")
_USUAL = re.compile(r"(?i)trainer_state|metrics|results|summary|history|log|train|out")
_MLFLOW_LINE = re.compile(rb"\d{10,16} \S{1,40} -?\d{1,19}\s")


def is_events(path: Path) -> bool:
    return "tfevents" in path.name


def is_mlflow_metric(path: Path) -> bool:
    with path.open("rb") as file:
        return bool(_MLFLOW_LINE.match(file.read(80)))


def files_in(folder: Path) -> list[Path]:
    found: list[Path] = []
    for root, below, names in islice(os.walk(folder), _MOST_FOLDERS):
        deep = len(Path(root).relative_to(folder).parts) >= _DEEPEST
        below[:] = [] if deep else sorted(name for name in below if not name.startswith("."))
        found += [path for name in sorted(names) if (path := Path(root, name)).is_file()]
    return found


def likely_logs(files: Sequence[Path]) -> list[Path]:
    """A Trainer's last checkpoint has the whole history, so the earlier ones are left out."""

    def checkpoint(path: Path) -> int:
        match = re.fullmatch(r"checkpoint-([0-9]{1,15})", path.parent.name)
        return int(match[1]) if match else -1

    logs = [path for path in files if path.suffix.lower() in _LOG_SUFFIXES]
    logs.sort(key=lambda path: not _USUAL.search(path.stem))
    saved = [path for path in logs if checkpoint(path) >= 0]
    last = {path.parent.parent: checkpoint(path) for path in sorted(saved, key=checkpoint)}
    return [
        path
        for path in logs
        if checkpoint(path) < 0
        or (
            checkpoint(path) == last[path.parent.parent]
            and path.parent.parent / path.name not in logs
        )
    ]


def read_tensorboard(files: Sequence[Path], name: str) -> Log:
    """A folder such as train/ or Loss_val/ is part of the name of every tag in it."""
    runs: dict[Path, dict[str, list[Series]]] = {}
    for path in files:
        folder = path.resolve().parent
        words = words_of(folder.name)
        ends = [*words[-1:], *words[:1] * (len(words) <= 3)]
        side = next((word for word in ends if word in SIDES), None)
        sided = side and any(other.resolve().parent != folder for other in files)
        for tag, series in read_events(path).items():
            # A chart's title may name both sides, as in "Training vs. Validation Loss".
            own = [word for word in words_of(tag) if word not in (*SIDES, "vs")]
            named = " ".join(own) if SIDES.keys() & words_of(tag) and "vs" in words else tag
            run, key = (folder.parent, f"{side}/{named}") if sided else (folder, tag)
            runs.setdefault(run, {}).setdefault(key, []).append(series)
    refuse_several(list(runs), name)
    return Log({tag: _joined(parts) for run in runs.values() for tag, parts in run.items()})


def read_mlflow(files: Sequence[Path], name: str) -> Log:
    """A file per metric, with a time, a value and a step on each line."""
    homes = {
        path: next((p for p in path.parents if p.name == "metrics"), path.parent) for path in files
    }
    refuse_several(sorted({home.parent for home in homes.values()}), name)
    found, others = {}, 0
    for path, home in homes.items():
        lines = path.read_text(errors="replace").split("\n")[:-1]
        cells = ([number(cell) for cell in line.split()[:3]] for line in lines)
        rows = np.array([row for row in cells if len(row) == 3 and None not in row], float)
        rows = rows.reshape(-1, 3)
        if len(rows := rows[(np.abs(rows[:, ::2]) < LONGEST_CLOCK).all(axis=1)]):
            series, earlier = _last_mlflow_run(rows[np.argsort(rows[:, 0], kind="stable")])
            found[path.relative_to(home).as_posix()], others = series, max(others, earlier)
    return Log(found, others=others)


def _last_mlflow_run(rows: Floats) -> tuple[Series, int]:
    """With the number of runs before it. Each begins where the first step gets a new value."""
    times, values, steps = rows.T
    if not np.ptp(steps):
        return Series(values, times), 0
    first = steps == steps.min()
    starts = np.sort(times[first][np.unique(values[first], return_index=True)[1]])
    starts = starts[starts < times[~first].max()]
    last = times >= starts[-1] if len(starts) > 1 else slice(None)
    steps, places = np.unique(steps[last], return_index=True)
    return Series(values[last][places], steps, step=steps), max(0, len(starts) - 1)


def refuse_several(runs: Sequence[Path], name: str) -> None:
    if len(runs) > 1:
        raise InputError(
            f"{name} holds {len(runs)} runs: {listed([os.path.relpath(run) for run in runs])}. "
            "Name one, or several to compare them."
        )


def _joined(parts: list[Series]) -> Series:
    parts = sorted(parts, key=lambda part: part.order[0])
    steps = np.concatenate([part.step for part in parts if part.step is not None])
    values, order = (np.concatenate([getattr(p, f) for p in parts]) for f in ("values", "order"))
    return Series(values, order, step=steps)
