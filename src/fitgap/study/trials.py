"""Ask the engine for recipes, never training the same one twice."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from fitgap.curves.diagnosis import Diagnosis, diagnose_curves
from fitgap.curves.history import Curves
from fitgap.data.columns import Rows
from fitgap.data.splits import Fold
from fitgap.remedies.recipe import Recipe
from fitgap.scores.metrics import ERROR_RATE, Metric, Values, usual_loss
from fitgap.study.meter import Meter
from fitgap.training import chunks, engine
from fitgap.training.engine import Spread
from fitgap.training.ensemble import Ensemble, Team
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
        """With as much decay in all, unless the user set it."""
        decay = schedule.decay(self.schedule.e_folds(self.recipe.weight_decay))
        recipe = asdict(self.recipe) | {"weight_decay": decay} | dict(schedule.fixed)
        return Candidate(self.network, schedule, Recipe.of(recipe))

    def obeys(self, schedule: Schedule) -> bool:
        """Whether it has the strengths that the user set there."""
        return all(getattr(self.recipe, name) == value for name, value in schedule.fixed)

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
        network, schedule = self.candidate.network, self.candidate.schedule
        end = schedule.check_steps[max(1, round(np.mean([each.check for each in self.snapshots])))]
        trained_by = network, replace(schedule, end=end), self.candidate.stopping(False).recipe
        return replace(Team.of(network, self.snapshots), trained_by=trained_by)

    @property
    def out_of_fold(self) -> Values:
        return np.concatenate([snapshot.val_predictions for snapshot in self.snapshots])

    @property
    def curves(self) -> Curves:
        return Curves.mean([run.curves for run in self.runs])

    @property
    def val_loss(self) -> float:
        """After calibration."""
        return self._crossed([run.calibrated for run in self.runs])

    @property
    def val_cost(self) -> float:
        """What makes the choices: the loss, or the user's metric."""
        return self._crossed([run.watched for run in self.runs])

    def with_better_stopping(self) -> "Trial":
        fixed = dict(self.candidate.schedule.fixed).get("early_stopping")
        allowed = (False, True) if fixed is None else (bool(fixed),)
        trials = (Trial(self.candidate.stopping(early), self.runs) for early in allowed)
        return min(trials, key=lambda trial: trial.val_cost)

    def _crossed(self, series: Sequence[Sequence[float]]) -> float:
        """A fold is read at the checks that the *other* folds kept: its own best is the lowest of
        many noisy values, and would always favour early stopping."""
        kept = [snapshot.check for snapshot in self.snapshots]
        crossed = np.array(series)[:, kept]
        loss = crossed[~np.eye(len(kept), dtype=bool)].mean() if len(kept) > 1 else crossed.item()
        return float(np.nan_to_num(loss, nan=np.inf))


def out_of_fold(model: Ensemble, folds: Sequence[Fold]) -> tuple[Rows, Values]:
    """Training rows, and the mean prediction for each of the members that never trained on it."""
    rows = np.unique(np.concatenate([fold.val for fold in folds]))
    totals, weights = np.zeros((len(rows), model.leading.network.outputs)), np.zeros(len(rows))
    for share, team in zip(model.shares, model.teams, strict=True):
        for fold, predictions in zip(folds, team.held_out, strict=True):
            if not np.isnan(predictions).any():
                at = np.searchsorted(rows, fold.val)
                totals[at] += share * predictions
                weights[at] += share
    return rows[weights > 0], totals[weights > 0] / weights[weights > 0, None]


class Trials:
    def __init__(self, setting: Setting, meter: Meter, spread: Spread | None = None) -> None:
        self.setting, self.meter = setting, meter
        self.spread = spread or Spread.local(setting.device)
        self._trained: dict[Job, Trained] = {}

    def __len__(self) -> int:
        return len(self._trained)

    @property
    def metric(self) -> Metric:
        """What makes the choices."""
        return self.setting.watched or usual_loss(bool(self.setting.objective.target.classes))

    def diagnosis(self, trial: Trial, folds: Sequence[Fold]) -> Diagnosis:
        if not self.setting.objective.target.classes:
            return diagnose_curves(trial.curves)
        labels = self.validation_labels(folds)
        return diagnose_curves(trial.curves, errors=[ERROR_RATE.cost(trial.out_of_fold, labels)])

    def validation_labels(self, folds: Sequence[Fold]) -> Values:
        """In the order of a trial's `out_of_fold`."""
        return np.concatenate([self.setting.examples.labels[fold.val] for fold in folds])

    def varied(self, **changes: Any) -> "Trials":
        """New trials, under another setting."""
        setting = replace(self.setting, store=self.setting.store.within(changes), **changes)
        return Trials(setting, self.meter, self.spread)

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
                self.setting, new, partial(self.meter.advance, stage), self.spread
            )
            self._trained.update(zip(new, trained, strict=True))
        return [Trial(each, tuple(self._trained[job] for job in own)) for each, own in wanted]

    def finished(self, folds: Sequence[Fold]) -> list[Trial]:
        """Everything that has been trained on all of `folds`."""
        seen = dict.fromkeys(Candidate(j.network, j.schedule, j.recipe) for j in self._trained)
        whole = [each for each in seen if all(each.job(fold) in self._trained for fold in folds)]
        return self.run("", whole, folds)
