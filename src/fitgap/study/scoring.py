"""The only place where test rows are predicted. Every choice has been made by now."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from fitgap.attribution.intervals import Values
from fitgap.attribution.shapley import Combination
from fitgap.data.columns import Rows
from fitgap.data.dataset import Dataset
from fitgap.data.images.inputs import Pictures
from fitgap.jobs.store import Store
from fitgap.scores.decisions import Decision
from fitgap.scores.metrics import Metric
from fitgap.seeding import stream
from fitgap.study.gains import THRESHOLD, Scorer, gain_lines
from fitgap.study.goal import Goal
from fitgap.study.records import Line, Scores, Stage
from fitgap.study.trials import Trial, Trials, out_of_fold
from fitgap.training import chunks
from fitgap.training.ensemble import Ensemble, Team

_TRAINING_SAMPLE, _OF_IMAGES = 10_000, 1000


@dataclass(frozen=True)
class Scored:
    """The lines of each score; the scores of the baseline, of the final model and of its leading
    member; and the predictions of those two."""

    lines: dict[str, dict[str, Line]]
    before: Scores
    after: Scores
    single: Scores
    predictions: Values
    of_single: Values


class Scoring:
    def __init__(self, data: Dataset[Any], trials: Trials, goal: Goal) -> None:
        self._data, self._setting, self._meter = data, trials.setting, trials.meter
        self._metrics, self._objective = goal.metrics, trials.setting.objective
        self._fewest = goal.test_positives(data)

    def attribution(
        self,
        combinations: Mapping[Combination, Trial],
        models: Mapping[str, Ensemble | None],
        decision: Decision,
    ) -> Scored:
        """`decision` is the final model's. Until then, each metric decides as suits it."""
        data, seed = self._data, self._setting.seed
        scorers = {
            key: Scorer.of(m, data.test.labels, data.test_units, seed, self._fewest)
            for key, m in self._metrics.items()
        }
        values: dict[str, dict[Combination, Values]] = {key: {} for key in scorers}
        for on, trial in combinations.items():
            outputs = self._outputs(team := trial.team, data.test.inputs)
            predictions = self._objective.predictions(outputs, team.temperatures)
            suited = self._suited(team)
            for key, scorer in scorers.items():
                values[key][on] = scorer.singles(predictions, suited[key])
            if not on:
                raw = self._objective.predictions(outputs, torch.ones(len(outputs)))
                # Of two classes a temperature keeps the order, which `raw` may round away.
                baseline = {
                    key: values[key][on]
                    if scorer.metric.ranks and raw.shape[2] == 2
                    else scorer.singles(raw, Decision())
                    for key, scorer in scorers.items()
                }

        steps: dict[str, dict[str, Values | None]] = {key: dict.fromkeys(models) for key in scorers}
        taken = {name: model for name, model in models.items() if model}
        for name, model in taken.items():
            predictions, first = self._test_predictions(model, exact=name == [*taken][-1])
            suited = self._suited(model)
            for key, scorer in scorers.items():
                steps[key][name] = scorer.ensemble(predictions, suited[key])
        if decision != Decision():
            for key, scorer in scorers.items():
                steps[key][THRESHOLD] = scorer.ensemble(predictions, decision)

        lines = {
            key: gain_lines(scorer, baseline[key], values[key], steps[key])
            for key, scorer in scorers.items()
        }
        before = {key: self._metrics[key].shown(float(each[0])) for key, each in baseline.items()}
        final = predictions.mean(axis=0)
        after, single = (self._scores(each, data.test.labels, decision) for each in (final, first))
        return Scored(lines, before, after, single, final, first)

    def baseline(self, trial: Trial, test: Scores) -> Stage:
        """Each network is scored on the rows that it was trained on."""
        each = []
        for snapshot, fold in zip(trial.snapshots, self._data.folds.final, strict=True):
            team, rows = Team.of(trial.candidate.network, [snapshot]), self._sample(fold.train)
            outputs = self._outputs(team, self._data.train.inputs.take(rows))
            predictions = self._objective.predictions(outputs, torch.ones(1))
            each.append(self._scores(predictions, self._data.train.labels[rows], Decision()))
        return _stage(trial, _mean(each), test)

    def final(self, winner: Trial, model: Ensemble, test: Scores) -> Stage:
        train = self._data.train
        rows = self._sample(np.unique(np.concatenate([f.train for f in self._data.folds.final])))
        predictions = model.predict(train.inputs.take(rows))
        return _stage(winner, self._scores(predictions, train.labels[rows], model.decision), test)

    def references(self, linear: Trial) -> dict[str, Scores]:
        train, test = self._data.train.labels, self._data.test.labels
        guesses: list[Any] = (
            [np.bincount(train.astype(np.intp)) / len(train)]
            if self._data.target.classes
            else _middles(train)
        )
        predictions = linear.team.predict_each(self._data.test.inputs, self._objective)

        def constant(metric: Metric) -> float:
            best = min(guesses, key=lambda each: metric.cost(np.tile(each, (len(train), 1)), train))
            return metric.shown(metric.cost(np.tile(best, (len(test), 1)), test))

        return {
            "constant": {key: constant(metric) for key, metric in self._metrics.items()},
            "linear": self._scores(predictions.mean(axis=0), test, self._suited(linear.team)),
        }

    def _suited(self, model: Team | Ensemble) -> dict[str, Decision]:
        if not any(metric.tune for metric in self._metrics.values()):
            return dict.fromkeys(self._metrics, Decision())
        whole = Ensemble.of(self._objective, model) if isinstance(model, Team) else model
        rows, predictions = out_of_fold(whole, self._data.folds.final)
        return {
            key: m.decision(predictions, self._data.train.labels[rows])
            for key, m in self._metrics.items()
        }

    def _test_predictions(self, model: Ensemble, exact: bool) -> tuple[Values, Values]:
        """(trainings, rows, outputs), the teams blended fold by fold; and the leading member's."""
        blend: Any = 0
        for share, team in zip(model.shares, model.teams, strict=True):
            outputs = self._outputs(team, self._data.test.inputs, exact)
            predictions = self._objective.predictions(outputs, team.temperatures)
            blend = blend + share * predictions
            if team is model.leading:
                first = predictions[0]
        return blend, first

    def _outputs(self, team: Team, inputs: Any, exact: bool = False) -> Tensor:
        """Costly networks run as they trained, unless they are the model that is saved."""
        network, setting = team.network, self._setting
        rough = not (exact or network.batched)
        place = (setting.device, setting.dtype) if rough else ()
        store = Store() if network.batched else setting.store
        outputs = torch.from_numpy(
            store.kept(
                (team.network, team.weights, inputs, rough),
                lambda: team.outputs(inputs, *place).numpy(),
            )
        )
        passes = len(inputs) * len(outputs) * len(network.views) * (1 if rough else 3)
        work = passes * chunks.forward_work(network.size(inputs).products)
        self._meter.advance("Scoring the test rows", work)
        return outputs

    def _scores(
        self, predictions: Values, labels: Values, decision: Decision | dict[str, Decision]
    ) -> Scores:
        each = decision if isinstance(decision, dict) else dict.fromkeys(self._metrics, decision)
        return {
            key: m.shown(m.cost(m.seen(predictions, each[key]), labels))
            for key, m in self._metrics.items()
        }

    def _sample(self, rows: Rows) -> Rows:
        most = _OF_IMAGES if isinstance(self._data.train.inputs, Pictures) else _TRAINING_SAMPLE
        return stream(self._setting.seed, "training score").permutation(rows)[:most]


def _middles(values: Values) -> list[Any]:
    """The best guesses under squared error, absolute error and squared error of logarithms."""
    return [values.mean(), np.median(values), np.expm1(np.log1p(values.clip(0)).mean())]


def _mean(scores: Sequence[Scores]) -> Scores:
    return {key: float(np.mean([each[key] for each in scores])) for key in scores[0]}


def _stage(trial: Trial, train: Scores, test: Scores) -> Stage:
    curves = trial.curves
    return Stage(train, test, curves, float(np.mean([curves.at[s.check] for s in trial.snapshots])))
