"""Any command as a trainer. No shell reads it."""

import math
import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import psutil

from fitgap.ablation import inputs
from fitgap.ablation.shelf import Shelf
from fitgap.ablation.trainings import Factors, Score
from fitgap.curves.logs.finals import Finals, choose, logged_finals, printed_finals
from fitgap.curves.logs.sources import lines_of
from fitgap.errors import InputError

Reuse = Literal["unchanged", "always", "never"]

_READ_AT_MOST = 4_000_000  # bytes at the end of an output


@dataclass
class Command:
    """`words` and `log` hold {seed}, {FACTOR} and {dir}, a new folder for each training.

    `changed` collects the files that have made a kept training stale.
    """

    words: Sequence[str]
    log: str | None
    score: str | None
    rises: bool | None
    shelf: Shelf
    reuse: Reuse = "unchanged"
    threads: int | None = None
    changed: set[str] = field(default_factory=set)
    _running: set[psutil.Popen] = field(default_factory=set)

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
        names = [f"{{{name}}}" for name in ("seed", *factors)]
        if (
            self.log
            and jobs > 1
            and "{dir}" not in self.log
            and not all(n in self.log for n in names)
        ):
            raise InputError("Parallel trainings would share one --log. Have each write in {dir}.")

    def kept(self, seed: int, settings: dict[str, Any]) -> Score | None:
        record = self.shelf.read(self._key(seed, settings))
        if self.reuse == "never" or not {"inputs", "reported"} <= record.keys():
            return None
        now = inputs.fingerprints(inputs.stamps(record["inputs"]))
        changed = {file for file, was in record["inputs"].items() if now.get(file) != was}
        if changed and self.reuse != "always":
            self.changed |= changed
            return None
        try:
            score = self._score(record["reported"])
        except InputError as error:  # a mistyped name is no reason to train again
            raise InputError(f"{error} To train again instead, add --reuse never.") from error
        return score if math.isfinite(score.value) else None

    def train(self, seed: int, settings: dict[str, Any]) -> dict[str, Any]:
        folder = self.shelf.folder(self._key(seed, settings)).absolute()
        shutil.rmtree(folder, ignore_errors=True)
        (own := folder / "dir").mkdir(parents=True)
        values = settings | {"seed": seed, "dir": own}
        words, log = _filled(self.words, values), Path(*_filled([self.log or "{dir}"], values))
        before = inputs.stamps_of_inputs(words, self.shelf.root.absolute())
        read, logged_before = inputs.fingerprints(before), _last_change(log)
        self._run(words, folder)
        if self.log and _last_change(log) == logged_before:
            raise InputError(f"It did not write {log}. Check --log.")
        after = inputs.stamps(before)
        # What changed meanwhile is its output, unless it is a program that someone edited.
        read = {
            f: mark for f, mark in read.items() if after.get(f) == before[f] or f.endswith(".py")
        }
        reported = [logged_finals(log, self.score)]
        if not self.log:
            reported[:0] = [printed_finals(_tail(folder / name)) for name in ("stdout", "stderr")]
        return {"command": shlex.join(words), "reported": reported, "inputs": read}

    def keep(self, seed: int, settings: dict[str, Any], outcome: dict[str, Any]) -> Score:
        score = self._score(outcome["reported"])
        self.shelf.write(self._key(seed, settings), outcome)
        return score

    def stop(self) -> None:
        for process in list(self._running):
            with suppress(psutil.NoSuchProcess):
                for each in [*process.children(recursive=True), process]:
                    each.kill()

    def _key(self, seed: int, settings: dict[str, Any]) -> object:
        values = settings | {"seed": seed}
        # The seed counts even if the command ignores it, since it may then draw its own.
        return _filled(self.words, values), _filled([self.log or ""], values), seed, str(Path.cwd())

    def _score(self, reported: Sequence[Finals]) -> Score:
        """From the first of its outputs that has one."""
        errors = []
        for finals in [each for each in reported if each] or [{}]:
            try:
                name = choose(finals, self.score, self.rises)
                return Score(name, finals[name][1])
            except InputError as error:
                errors.append(error)
        raise errors[0]

    def _run(self, words: list[str], folder: Path) -> None:
        threads = {"OMP_NUM_THREADS": str(self.threads)} if self.threads else {}
        with (folder / "stdout").open("wb") as out, (folder / "stderr").open("wb") as errors:
            process = psutil.Popen(
                words, stdin=subprocess.DEVNULL, stdout=out, stderr=errors, env=threads | os.environ
            )
        self._running.add(process)
        process.communicate()
        self._running.discard(process)
        if status := process.returncode:
            said = [line.strip() for line in lines_of(_tail(folder / "stderr")) if line.strip()]
            last = f": {said[-1][:200]}" if said else ""
            raise InputError(
                f"It exited with status {status}{last} (see {os.path.relpath(folder)})"
            )


def _filled(words: Sequence[str], values: dict[str, Any]) -> list[str]:
    """Other braces stay. A word that is only an empty value is left out, as a flag that is off."""
    slots = re.compile("|".join(re.escape(f"{{{name}}}") for name in values))
    filled = (slots.sub(lambda slot: str(values[slot[0][1:-1]]), word) for word in words)
    return [new for old, new in zip(words, filled, strict=True) if new or not old]


def _last_change(path: Path) -> object:
    return inputs.stamps(map(str, path.rglob("*") if path.is_dir() else [path]))


def _tail(file: Path) -> bytes:
    with file.open("rb") as opened:
        opened.seek(max(0, file.stat().st_size - _READ_AT_MOST))
        return opened.read()
