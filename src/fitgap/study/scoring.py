"""The only place where test rows are predicted. Every choice has been made by now."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import torch

from fitgap.attribution.intervals import PairedBootstrap
from fitgap.attribution.shapley import Combination
from fitgap.data.columns import Rows
from fitgap.data.dataset import Dataset
from fitgap.seeding import stream
from fitgap.study.gains import Scorer, gain_lines
from fitgap.study.metrics import Values, metrics_for
from fitgap.study.records import Line, Scores, Stage
from fitgap.study.trials import Trial
from fitgap.training.ensemble import Ensemble, Team
from fitgap.training.objective import Objective

_TRAINING_SAMPLE = 10_000


class Scoring:
    def __init__(self, data: Dataset, seed: int) -> None:
        self._data, self._seed, self._objective = data, seed, Objective(data.target)
        self._metrics = metrics_for(data.target.task)

    def attribution(
        self, combinations: Mapping[Combination, Trial], model: Ensemble
    ) -> tuple[dict[str, dict[str, Line]], Scores, Scores]:
        """The lines of each score, then the test scores of the baseline and of the final model."""
        data = self._data
        bootstrap = PairedBootstrap(data.test_units, stream(self._seed, "bootstrap"))
        scorers = {key: Scorer(m, data.test.labels, bootstrap) for key, m in self._metrics.items()}

        def singles(team: Team) -> dict[str, Values]:
            predictions = self._test_predictions(team)
            return {key: scorer.singles(predictions) for key, scorer in scorers.items()}

        baseline = singles(_uncalibrated(combinations[frozenset()].team))
        values = {on: singles(trial.team) for on, trial in combinations.items()}
        winner = blended = self._test_predictions(model.teams[0])
        if len(model.teams) > 1:
            blended = winner * model.shares[0]
            for team, share in zip(model.teams[1:], model.shares[1:], strict=True):
                blended += share * self._test_predictions(team)
        lines = {}
        for key, scorer in scorers.items():
            ensemble = scorer.ensemble(winner)
            final = ensemble if blended is winner else scorer.ensemble(blended)
            own = {on: value[key] for on, value in values.items()}
            lines[key] = gain_lines(scorer, baseline[key], own, ensemble, final)
        before = {key: float(vector[0]) for key, vector in baseline.items()}
        return lines, before, self._scores(blended.mean(axis=0), data.test.labels)

    def baseline(self, trial: Trial, test: Scores) -> Stage:
        """Each network is scored on the rows that it was trained on."""
        each = []
        for snapshot, fold in zip(trial.snapshots, self._data.folds.final, strict=True):
            team, rows = Team.of(trial.candidate.network, [snapshot]), self._sample(fold.train)
            inputs = self._data.train.inputs.take(rows)
            predictions = _uncalibrated(team).predict_each(inputs, self._objective)
            each.append(self._scores(predictions, self._data.train.labels[rows]))
        return _stage(trial, _mean(each), test)

    def final(self, winner: Trial, model: Ensemble, test: Scores) -> Stage:
        train = self._data.train
        rows = self._sample(np.unique(np.concatenate([f.train for f in self._data.folds.final])))
        return _stage(
            winner, self._scores(model.predict(train.inputs.take(rows)), train.labels[rows]), test
        )

    def references(self, linear: Trial) -> dict[str, Scores]:
        train, test = self._data.train.labels, self._data.test.labels
        guess = (
            np.bincount(train.astype(np.intp)) / len(train)
            if self._data.target.classes
            else train.mean()
        )
        return {
            "constant": self._scores(np.tile(guess, (len(test), 1)), test),
            "linear": self._scores(self._test_predictions(linear.team).mean(axis=0), test),
        }

    def _test_predictions(self, team: Team) -> Values:
        return team.predict_each(self._data.test.inputs, self._objective)

    def _scores(self, predictions: Values, labels: Values) -> Scores:
        return {key: metric.score(predictions, labels) for key, metric in self._metrics.items()}

    def _sample(self, rows: Rows) -> Rows:
        return stream(self._seed, "training score").permutation(rows)[:_TRAINING_SAMPLE]


def _uncalibrated(team: Team) -> Team:
    return replace(team, temperatures=torch.ones_like(team.temperatures))


def _mean(scores: Sequence[Scores]) -> Scores:
    return {key: float(np.mean([each[key] for each in scores])) for key in scores[0]}


def _stage(trial: Trial, train: Scores, test: Scores) -> Stage:
    curves = trial.curves
    return Stage(train, test, curves, float(np.mean([curves.at[s.check] for s in trial.snapshots])))
