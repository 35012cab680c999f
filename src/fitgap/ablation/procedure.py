"""Plan the trainings, run those that are not kept, and share out the gain."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from fitgap.ablation.trainings import Factors, Failure, Score, Trainer, Training
from fitgap.attribution.designs import Design
from fitgap.attribution.seeds import Effect, effects
from fitgap.curves.logs.finals import BARE
from fitgap.curves.logs.names import read_name, rises_when_better, words_of
from fitgap.errors import InputError
from fitgap.jobs.cluster import ClusterError
from fitgap.output import Unwritable
from fitgap.wording import listed

_FIRST_TRIES = 3  # if so many fail before any succeeds, the rest would too


@dataclass(frozen=True)
class Ablation:
    """Gains are positive where the score got better. `seeds` are those with no failure."""

    factors: Factors
    score: str
    maximize: bool
    direction_assumed: bool
    baseline: float
    final: float
    effects: dict[str, Effect]
    seeds: tuple[int, ...]
    trainings: int
    exact: bool
    seeds_alike: bool
    failures: tuple[Failure, ...]


class Ablating:
    """`wanted` trainings are `scores` once finished, and `left` until then."""

    def __init__(self, trainer: Trainer, factors: Factors, seeds: Sequence[int]) -> None:
        self._trainer, self._factors = trainer, factors
        self._designs = {seed: Design.of(list(factors), seed) for seed in seeds}
        self.wanted = [
            Training(seed, on) for seed, each in self._designs.items() for on in each.combinations
        ]
        kept = {each: trainer.kept(each.seed, each.settings(factors)) for each in self.wanted}
        self.scores = {each: score for each, score in kept.items() if score}
        self.left = [each for each in self.wanted if each not in self.scores]
        self._failures: dict[Training, str] = {}

    def run(self, pool: Executor | None, jobs: int, progress: Callable[[float], None]) -> None:
        for done, (training, outcome) in enumerate(self._outcomes(pool, jobs), 1):
            settings = training.settings(self._factors)
            try:
                score = self._trainer.keep(training.seed, settings, outcome())
                if not math.isfinite(score.value):
                    raise InputError(f"Its {score.name} was {score.value}.")
                self.scores[training] = score
            except (ClusterError, Unwritable):  # no fault of this training's
                raise
            except Exception as error:
                kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
                self._failures[training] = f"{kind}{error}"
                if not self.scores and len(self._failures) >= min(_FIRST_TRIES, len(self.left)):
                    raise self._hopeless("The first trainings all failed.") from error
            progress(done / len(self.left))

    def result(self, maximize: bool | None) -> Ablation:
        name = self._common_name()
        assumed = (
            maximize is None and rises_when_better(name) is None and name not in ("score", BARE)
        )
        maximize = bool(rises_when_better(name)) if maximize is None else maximize
        # A seed is used whole or not at all, so that every comparison stays paired.
        spoilt, sign = {training.seed for training in self._failures}, -1 if maximize else 1
        by_seed = {
            seed: {on: sign * self.scores[Training(seed, on)].value for on in design.combinations}
            for seed, design in self._designs.items()
            if seed not in spoilt
        }
        if not by_seed:
            raise self._hopeless("Every seed had a failure, so nothing can be compared.")
        ends = [[each[frozenset(on)] for on in ((), self._factors)] for each in by_seed.values()]
        baseline, final = (sign * np.mean(ends, axis=0)).tolist()
        return Ablation(
            factors=self._factors,
            score="the last number" if name == BARE else name,
            maximize=maximize,
            direction_assumed=assumed,
            baseline=baseline,
            final=final,
            effects=effects(list(self._factors), by_seed),
            seeds=tuple(by_seed),
            trainings=len(self.wanted),
            exact=not next(iter(self._designs.values())).orders,
            seeds_alike=len(ends) > 1 and all(each == ends[0] for each in ends),
            failures=tuple(self._failed()),
        )

    def _outcomes(
        self, pool: Executor | None, jobs: int
    ) -> Iterator[tuple[Training, Callable[[], Any]]]:
        """Each training as it ends, with a function that gives its outcome or raises its error."""
        running: dict[Future[Any], Training] = {}
        waiting = self._in_order()
        while waiting or running:
            while waiting and len(running) < jobs:
                training = waiting.pop(0)
                arguments = training.seed, training.settings(self._factors)
                if pool is None:
                    yield training, partial(self._trainer.train, *arguments)
                else:
                    running[pool.submit(self._trainer.train, *arguments)] = training
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                yield running.pop(future), future.result

    def _in_order(self) -> list[Training]:
        """Seed by seed, after a few unlike ones that show early whether anything works."""
        ends = frozenset[str](), frozenset(self._factors)
        seeds = list(self._designs)
        unlike = (Training(seeds[i % len(seeds)], ends[i % 2]) for i in range(_FIRST_TRIES))
        return list(
            dict.fromkeys([*(each for each in unlike if each not in self.scores), *self.left])
        )

    def _common_name(self) -> str:
        """A training that ended on some other number has not given the score."""

        def meaning(score: Score) -> object:
            name = read_name(score.name)
            return (name.side, name.measure) if name.measure else words_of(score.name)[-1:]

        usual = Counter(map(meaning, self.scores.values())).most_common(1)
        name = next((s.name for s in self.scores.values() if meaning(s) == usual[0][0]), "score")
        for training, score in self.scores.items():
            if meaning(score) != usual[0][0]:
                self._failures[training] = f"It ended on {score.name}, and others on {name}."
        return name

    def _failed(self) -> list[Failure]:
        failed = (each for each in self.wanted if each in self._failures)
        return [Failure(t.seed, t.settings(self._factors), self._failures[t]) for t in failed]

    def _hopeless(self, why: str) -> InputError:
        first, *others = self._failed()
        also = f" Also failed: {listed([f'({each.which})' for each in others], 3)}." * bool(others)
        return InputError(f"{why} With {first.which}: {first.reason.rstrip('.')}.{also}")
