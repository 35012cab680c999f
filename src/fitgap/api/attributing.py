"""`fitgap.attribute`. It imports no torch."""

import json
import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import islice
from numbers import Integral
from pathlib import Path
from typing import Any

from fitgap.ablation.commands import Command, Reuse
from fitgap.ablation.functions import Function
from fitgap.ablation.procedure import Ablating, Ablation
from fitgap.ablation.shelf import Shelf
from fitgap.ablation.trainings import Factors
from fitgap.api.runs import RESULT
from fitgap.errors import InputError
from fitgap.jobs.cluster import connected
from fitgap.jobs.contents import home_of
from fitgap.jobs.inputs import code_in
from fitgap.jobs.workers import cores_per_job, own_pool
from fitgap.output import json_values, write_files
from fitgap.report.ablations import words

_MOST_FACTORS, _MOST_SEEDS = 30, 10_000


@dataclass(frozen=True, repr=False)
class Attribution(Ablation):
    """What `attribute` returns. In a notebook it shows as a waterfall."""

    def to_dict(self) -> dict[str, Any]:
        """An entry per factor, as `fitgap attribute --json` prints. None stands for infinity."""
        study = {
            "score": self.score,
            "direction": "maximize" if self.maximize else "minimize",
            "baseline": self.baseline,
            "final": self.final,
            "seeds": self.seeds,
            "trainings": self.trainings,
            "exact": self.exact,
            "failures": [vars(each) for each in self.failures],
        }
        entries = {
            name: {
                "gain": effect.gain.value,
                "interval": effect.gain.interval,
                "alone": effect.alone.value,
                "alone_interval": effect.alone.interval,
                "if_removed": effect.if_removed.value,
                "if_removed_interval": effect.if_removed.interval,
                "reading": effect.reading,
                "more_seeds": effect.more_seeds,
                "interactions": {
                    other: {"gain": each.value, "interval": each.interval}
                    for other, each in effect.interactions.items()
                },
                "study": study,
            }
            for name, effect in self.effects.items()
        }
        return json_values(entries)

    def _repr_html_(self) -> str:
        return self._html(whole=False)

    def _html(self, whole: bool) -> str:
        from fitgap.report.ablations.page import render_ablation

        return render_ablation(self, whole)

    def __repr__(self) -> str:
        return words.as_text(self)


def attribute(
    train: Callable[..., Any],
    factors: Factors,
    seeds: int | Iterable[int] = 5,
    *,
    maximize: bool | None = None,
    score: str | None = None,
    jobs: int | None = None,
    ray: str | None = None,
    out: str | os.PathLike[str] | None = None,
    progress: Callable[[str, float], None] | None = None,
) -> Attribution:
    """Train with each factor off and on, under the same seeds, and say what each one bought.

    Args:
        train: Called as `train(seed, **settings)`. It returns a held-out loss or score.
        factors: The (off, on) values of each setting.
        seeds: How many, counting from 0; or the seeds themselves.
        maximize: Whether higher is better. By default only if `score` says so, as "accuracy" does.
        score: The score's name, and its key if `train` returns a dict.
        jobs: How many trainings run at once, each in a process of its own. By default one, or
            on Ray as many as there are GPUs or else CPUs.
        ray: The address of a Ray cluster to train on.
        out: A folder for the report and for finished trainings, which are then never repeated.
        progress: Called with the number of trainings before any starts, then after each one.

    Raises:
        InputError: The input is bad, or no seed was free of failures.
    """
    factors, chosen = _checked(factors, seeds, jobs)
    with ExitStack() as stack:
        shelf = None if out is None else stack.enter_context(Shelf.claimed(Path(out).expanduser()))
        study = Ablating(Function(train, factors, score, shelf), factors, chosen)
        stage, told = words.plan(study), progress or (lambda *_: None)
        told(stage, 0.0)
        if cluster := stack.enter_context(connected(ray)):
            cluster.files += map(str, code_in(home_of(train).parent))
        jobs = jobs or (cluster.lanes if cluster else 1)
        pool = cluster or stack.enter_context(own_pool(jobs if study.left else 1))
        study.run(pool, jobs, lambda done: told(stage, done))
        result = _finished(study, maximize, shelf)
    if result.failures:
        warnings.warn(" ".join(islice(words.failures(result), 4)), stacklevel=2)
    return result


@dataclass(frozen=True)
class CommandStudy:
    """The same, of a command. It is planned at once, so that its cost can be told first."""

    command: Command
    study: Ablating
    jobs: int

    @staticmethod
    @contextmanager
    def planned(
        command: Sequence[str],
        factors: Factors,
        seeds: int,
        jobs: int | None,
        out: Path,
        *,
        ray: str | None,
        log: str | None,
        score: str | None,
        maximize: bool | None,
        reuse: Reuse,
    ) -> Iterator["CommandStudy"]:
        factors, chosen = _checked(factors, seeds, jobs)
        with Shelf.claimed(out) as shelf, connected(ray) as cluster:
            jobs = jobs or (cluster.lanes if cluster else 1)
            threads = cores_per_job(jobs) if jobs > 1 else None
            trainer = Command(command, log, score, maximize, shelf, reuse, threads, cluster)
            trainer.check(factors, jobs)
            study = Ablating(trainer, factors, chosen)
            if trainer.misread and not study.scores:  # a mistyped name is no reason to train again
                raise InputError(f"{trainer.misread[0]} To train again instead, add --reuse never.")
            yield CommandStudy(trainer, study, jobs)

    def run(self, progress: Callable[[float], None]) -> Attribution:
        with ThreadPoolExecutor(self.jobs) as pool:
            try:
                self.study.run(pool, self.jobs, progress)
            finally:
                self.command.stop()
        self.command.check_unchanged()
        return _finished(self.study, self.command.rises, self.command.shelf)


def _finished(study: Ablating, maximize: bool | None, shelf: Shelf | None) -> Attribution:
    result = Attribution(**vars(study.result(maximize)))
    if shelf:
        page, values = result._html(whole=True), json.dumps(result.to_dict(), indent=1)
        files = {"report.html": page.encode(errors="replace"), RESULT: values.encode()}
        write_files(shelf.root, files)
    return result


def _checked(factors: Any, seeds: Any, jobs: Any) -> tuple[Factors, list[int]]:
    if not (isinstance(factors, Mapping) and 0 < len(factors) <= _MOST_FACTORS):
        raise InputError(
            f"Give 1 to {_MOST_FACTORS} factors, each a name with its off and on values."
        )
    for name, values in factors.items():
        if not isinstance(name, str) or name in ("seed", "dir"):
            raise InputError(f"A factor cannot be named {name!r}. Choose another name.")
        if not (isinstance(values, tuple | list) and len(values) == 2):
            raise InputError(
                f"The factor {name!r} needs two values, off and on, not {values!r:.60}."
            )
    if not (jobs is None or (isinstance(jobs, Integral) and int(jobs) > 0)):
        raise InputError(f"The number of jobs must be 1 or more, not {jobs!r}.")
    every = range(seeds) if isinstance(seeds, Integral) else seeds
    chosen = list(islice(every, _MOST_SEEDS + 1)) if isinstance(every, Iterable) else []
    whole = all(isinstance(each, Integral) and int(each) >= 0 for each in chosen)
    if not (whole and 0 < len(chosen) == len(set(chosen)) <= _MOST_SEEDS):
        raise InputError(
            f"The seeds must be a count from 1 to {_MOST_SEEDS:,}, or different whole numbers, "
            f"not {seeds!r:.60}."
        )
    return {name: (off, on) for name, (off, on) in factors.items()}, [*map(int, chosen)]
