"""Ask the engine for recipes, never training the same one twice."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fitgap.curves.history import Curves
from fitgap.data.splits import Fold
from fitgap.remedies.recipe import Recipe
from fitgap.study.meter import Meter
from fitgap.training import chunks, engine
from fitgap.training.engine import Spread
from fitgap.training.ensemble import Team
from fitgap.training.jobs import Job, Schedule, Snapshot, Trained
from fitgap.training.loop import Setting
from fitgap.training.networks.base import Network


@dataclass(frozen=True)
class Candidate:
    network: Network
    schedule: Schedule
    recipe: Recipe = field(default_factory=Recipe)

    def using(self, recipe: Recipe) -> "Candidate":
        return replace(self, recipe=recipe)

    def on(self, schedule: Schedule) -> "Candidate":
        """With as much decay in all."""
        decay = schedule.decay(self.schedule.e_folds(self.recipe.weight_decay))
        return Candidate(self.network, schedule, replace(self.recipe, weight_decay=decay))

    def stopping(self, early: bool) -> "Candidate":
        return self.using(replace(self.recipe, early_stopping=self.schedule.patience * early))

    def job(self, fold: Fold) -> Job:
        """Early stopping only picks a snapshot, so one training serves with and without it."""
        return Job(self.network, self.schedule, self.stopping(False).recipe, fold)


@dataclass(frozen=True)
class Trial:
    """A candidate, trained once per fold."""

    candidate: Candidate
    runs: tuple[Trained, ...]

    @property
    def snapshots(self) -> list[Snapshot]:
        return [run.best if self.candidate.recipe.early_stopping else run.last for run in self.runs]

    @property
    def team(self) -> Team:
        return Team.of(self.candidate.network, self.snapshots)

    @property
    def out_of_fold(self) -> NDArray[np.float64]:
        return np.concatenate([snapshot.val_predictions for snapshot in self.snapshots])

    @property
    def curves(self) -> Curves:
        return Curves.mean([run.curves for run in self.runs])

    @property
    def val_loss(self) -> float:
        """Calibrated. A fold is read at the checks that the *other* folds kept: its own best is
        the lowest of many noisy values, and would always favour early stopping."""
        kept = [snapshot.check for snapshot in self.snapshots]
        crossed = np.array([run.watched for run in self.runs])[:, kept]
        loss = crossed[~np.eye(len(kept), dtype=bool)].mean() if len(kept) > 1 else crossed.item()
        return float(np.nan_to_num(loss, nan=np.inf))

    def with_better_stopping(self) -> "Trial":
        both = (Trial(self.candidate.stopping(early), self.runs) for early in (False, True))
        return min(both, key=lambda trial: trial.val_loss)


class Trials:
    def __init__(self, setting: Setting, meter: Meter, spread: Spread | None = None) -> None:
        self.setting, self.meter, self._spread = setting, meter, spread
        self._trained: dict[Job, Trained] = {}

    def __len__(self) -> int:
        return len(self._trained)

    def varied(self, **changes: Any) -> "Trials":
        """New trials, under another setting."""
        setting = replace(self.setting, store=self.setting.store.within(changes), **changes)
        return Trials(setting, self.meter, self._spread)

    def run(
        self, stage: str, candidates: Iterable[Candidate], folds: Sequence[Fold]
    ) -> list[Trial]:
        return self.run_on(stage, [(each, folds) for each in candidates])

    def run_on(self, stage: str, asked: Iterable[tuple[Candidate, Sequence[Fold]]]) -> list[Trial]:
        """Each candidate on folds of its own."""
        wanted = [(each, [each.job(fold) for fold in folds]) for each, folds in asked]
        jobs = dict.fromkeys(job for _, own in wanted for job in own)
        new = [job for job in jobs if job not in self._trained]
        self.meter.allow_for(sum(chunks.work(job, self.setting.examples.inputs) for job in new))
        if new:
            trained = engine.train(
                self.setting, new, partial(self.meter.advance, stage), self._spread
            )
            self._trained.update(zip(new, trained, strict=True))
        return [Trial(each, tuple(self._trained[job] for job in own)) for each, own in wanted]

    def finished(self, folds: Sequence[Fold]) -> list[Trial]:
        """Everything that has been trained on all of `folds`."""
        seen = dict.fromkeys(Candidate(j.network, j.schedule, j.recipe) for j in self._trained)
        whole = [each for each in seen if all(each.job(fold) in self._trained for fold in folds)]
        return self.run("", whole, folds)
