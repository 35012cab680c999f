"""Any command as a trainer. No shell reads it."""

import math
import os
import re
import shlex
import shutil
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import psutil

from fitgap.ablation import processes
from fitgap.ablation.processes import ERRORS, OUTPUT, OWN_FOLDER, tail
from fitgap.ablation.remote import run_on_a_node
from fitgap.ablation.shelf import Shelf
from fitgap.ablation.trainings import Factors, Score
from fitgap.curves.logs.finals import final_score, logged_finals, printed_finals
from fitgap.curves.logs.sources import lines_of
from fitgap.errors import InputError
from fitgap.jobs import inputs
from fitgap.jobs.cluster import Cluster
from fitgap.output import write_files
from fitgap.wording import listed

Reuse = Literal["unchanged", "always", "never"]

_WRITTEN = "written"


@dataclass
class Command:
    """`words` and `log` hold {seed}, {FACTOR} and {dir}, a new folder for each training.

    `changed` collects the files that have made a kept training stale, and `misread` why others
    have no score.
    """

    words: Sequence[str]
    log: str | None
    score: str | None
    rises: bool | None
    shelf: Shelf
    reuse: Reuse = "unchanged"
    threads: int | None = None
    cluster: Cluster | None = None
    changed: set[str] = field(default_factory=set)
    misread: list[InputError] = field(default_factory=list)
    _finished: list[dict[str, Any]] = field(default_factory=list)
    _running: dict[Path, psutil.Process] = field(default_factory=dict)

    def check(self, factors: Factors, jobs: int) -> None:
        if not self.words:
            raise InputError("Give the command after --, such as: -- python train.py --seed {seed}")
        for name in factors:
            if not any(f"{{{name}}}" in word for word in self.words):
                raise InputError(f"The command never uses {{{name}}}. Put it where the value goes.")
        if "{" not in self.words[0].partition(" ")[0] and not shutil.which(self.words[0]):
            raise InputError(
                f"Cannot run {self.words[0]!r}. No shell reads the command, so give a program "
                "and then its arguments, unquoted: -- python train.py --seed {seed}"
            )
        if self.cluster and self.log and not self.log.startswith("{dir}"):
            raise InputError("On Ray, only {dir} comes back from a node. Put the --log there.")
        names = [f"{{{name}}}" for name in ("seed", *factors)]
        if (
            self.log
            and jobs > 1
            and "{dir}" not in self.log
            and not all(n in self.log for n in names)
        ):
            raise InputError("Parallel trainings would share one --log. Have each write in {dir}.")

    def kept(self, seed: int, settings: dict[str, Any]) -> Score | None:
        key = self._key(seed, settings)
        if self.reuse == "never":  # at once, so that no old score can join the new ones later
            self.shelf.forget(key)
        if "reported" not in (record := self.shelf.read(key)):
            return None
        if self.reuse != "always" and self._is_stale(record):
            return None
        try:
            score = Score(*final_score(record["reported"], self.score, self.rises))
        except InputError as error:
            self.misread.append(error)
            return None
        return score if math.isfinite(score.value) else None

    def train(self, seed: int, settings: dict[str, Any]) -> dict[str, Any]:
        folder = self.shelf.folder(self._key(seed, settings)).absolute()
        processes.end_any_orphan(folder)
        shutil.rmtree(folder, ignore_errors=True)
        write_files(own := folder / OWN_FOLDER, {})
        values, root = settings | {"seed": seed, "dir": own}, self.shelf.root.absolute()
        words, log = _filled(self.words, values), Path(*_filled([self.log or "{dir}"], values))
        before, earlier = inputs.stamps_of_inputs(words, root), _Log.of(log)
        read = inputs.fingerprints(before)
        status = (
            self._run_on_ray(words, folder, before) if self.cluster else self._run(words, folder)
        )
        if status:
            said = [line.strip() for line in lines_of(tail(folder / ERRORS)) if line.strip()]
            last = f": {said[-1][:200]}" if said else ""
            raise InputError(
                f"It exited with status {status}{last} (see {os.path.relpath(folder)})"
            )
        after = inputs.stamps_of_inputs(words, root)
        touched = {file for file, _ in before.items() ^ after.items()}
        written = {f: 1 if f in before and inputs.is_code(Path(f)) else 2 for f in touched}
        if self.log:
            reported = [logged_finals(earlier.what_is_new(folder), self.score)]
        else:
            reported = [printed_finals(tail(folder / name)) for name in (OUTPUT, ERRORS)]
            reported.append(logged_finals(own, self.score))
        return {
            "command": shlex.join(words),
            "reported": reported,
            "inputs": read,
            _WRITTEN: written,
        }

    def keep(self, seed: int, settings: dict[str, Any], outcome: dict[str, Any]) -> Score:
        written = {file: n for file, n in outcome.pop(_WRITTEN).items() if not file.endswith(".py")}
        if written:
            self._written.update(written)
            self.shelf.write(_WRITTEN, self._written)
        self.shelf.write(self._key(seed, settings), outcome)
        self._finished.append(outcome)
        return Score(*final_score(outcome["reported"], self.score, self.rises))

    def check_unchanged(self) -> None:
        self.changed.clear()
        if self.reuse != "always" and any(map(self._is_stale, self._finished)):
            names = listed(sorted(Path(file).name for file in self.changed), 3)
            raise InputError(
                f"{names} changed during the study, so its trainings do not compare. Run it again "
                "to repeat the earlier ones, or add --reuse always if the change does not matter."
            )

    def stop(self) -> None:
        if self.cluster:
            self.cluster.cancel()
        for process in list(self._running.values()):
            processes.kill(process)

    @cached_property
    def _written(self) -> Counter[str]:
        return Counter(self.shelf.read(_WRITTEN))

    def _is_stale(self, record: dict[str, Any]) -> bool:
        # A person's edit falls in one training. What trainings write, they make or often change.
        then = {file: mark for file, mark in record["inputs"].items() if self._written[file] < 2}
        changed = dict(then.items() - inputs.fingerprints(inputs.stamps(then)).items())
        self.changed |= changed.keys()
        return bool(changed)

    def _key(self, seed: int, settings: dict[str, Any]) -> object:
        values = settings | {"seed": seed}
        # The seed counts even if the command ignores it, since it may then draw its own.
        return _filled(self.words, values), _filled([self.log or ""], values), seed, str(Path.cwd())

    def _run(self, words: list[str], folder: Path) -> int:
        def started(process: psutil.Process) -> None:
            self._running[folder] = process
            processes.note(process, folder)

        status = processes.run(words, folder, self.threads, started)
        self._running.pop(folder, None)
        return status

    def _run_on_ray(self, words: list[str], folder: Path, read: Iterable[str]) -> int:
        """With the code and the files that it names. The program and data folders must be there."""
        assert self.cluster
        named = {*map(str, inputs.named_paths(words[1:]))}
        files = [file for file in read if file in named or inputs.is_code(Path(file))]
        status, left = self.cluster.submit(run_on_a_node, words, folder, files=files).result()
        for name, content in left.items():
            write_files((folder / name).parent, {Path(name).name: content})
        return int(status)


def _filled(words: Sequence[str], values: dict[str, Any]) -> list[str]:
    """Other braces stay. A word that is only an empty value is left out, as a flag that is off."""
    slots = re.compile("|".join(re.escape(f"{{{name}}}") for name in values))
    filled = (slots.sub(lambda slot: str(values[slot[0][1:-1]]), word) for word in words)
    return [new for old, new in zip(words, filled, strict=True) if new or not old]


@dataclass(frozen=True)
class _Log:
    """As it was before a training, which may write it anew or add to it."""

    path: Path
    stamps: dict[str, inputs.Stamp]
    content: bytes

    @staticmethod
    def of(path: Path) -> "_Log":
        stamps = inputs.stamps(map(str, path.rglob("*") if path.is_dir() else [path]))
        return _Log(path, stamps, path.read_bytes() if path.is_file() else b"")

    def what_is_new(self, folder: Path) -> Path:
        if (now := _Log.of(self.path)).stamps == self.stamps:
            raise InputError(f"It did not write {self.path}. Check --log.")
        if not (
            self.content and now.content.startswith(self.content) and now.content != self.content
        ):
            return self.path
        header = self.content.partition(b"\n")[0] + b"\n" if self.path.suffix == ".csv" else b""
        (added := folder / f"log{self.path.suffix}").write_bytes(
            header + now.content[len(self.content) :]
        )
        return added
