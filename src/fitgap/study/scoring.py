"""The only place where test rows are predicted. Every choice has been made by now."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from fitgap.attribution.intervals import PairedBootstrap, Values
from fitgap.attribution.shapley import Combination
from fitgap.data.columns import Rows
from fitgap.data.dataset import Dataset
from fitgap.jobs.store import Store
from fitgap.seeding import stream
from fitgap.study.gains import Scorer, gain_lines
from fitgap.study.metrics import metrics_for
from fitgap.study.records import Line, Scores, Stage
from fitgap.study.trials import Trial, Trials
from fitgap.training import chunks
from fitgap.training.ensemble import Ensemble, Team

_TRAINING_SAMPLE, _OF_IMAGES = 10_000, 1000


@dataclass(frozen=True)
class Scored:
    """The lines of each score; the baseline's and the final model's scores; its predictions."""

    lines: dict[str, dict[str, Line]]
    before: Scores
    after: Scores
    predictions: Values


class Scoring:
    def __init__(self, data: Dataset[Any], trials: Trials) -> None:
        self._data, self._setting, self._meter = data, trials.setting, trials.meter
        self._metrics, self._objective = metrics_for(data.target.task), trials.setting.objective

    def attribution(
        self, combinations: Mapping[Combination, Trial], models: Mapping[str, Ensemble | None]
    ) -> Scored:
        data = self._data
        bootstrap = PairedBootstrap(data.test_units, stream(self._setting.seed, "bootstrap"))
        scorers = {key: Scorer(m, data.test.labels, bootstrap) for key, m in self._metrics.items()}

        def singles(outputs: Tensor, temperatures: Tensor) -> dict[str, Values]:
            predictions = self._objective.predictions(outputs, temperatures)
            return {key: scorer.singles(predictions) for key, scorer in scorers.items()}

        values = {}
        for on, trial in combinations.items():
            outputs = self._outputs(team := trial.team, data.test.inputs)
            values[on] = singles(outputs, team.temperatures)
            if not on:
                baseline = singles(outputs, torch.ones(len(outputs)))
        taken = {name: model for name, model in models.items() if model}
        ensembles = {}
        for name, model in taken.items():
            predictions = self._test_predictions(model, exact=name == [*taken][-1])
            ensembles[name] = {key: scorer.ensemble(predictions) for key, scorer in scorers.items()}
        lines = {
            key: gain_lines(
                scorer,
                baseline[key],
                {on: value[key] for on, value in values.items()},
                {name: ensembles[name][key] if name in taken else None for name in models},
            )
            for key, scorer in scorers.items()
        }
        before, final = {key: float(v[0]) for key, v in baseline.items()}, predictions.mean(axis=0)
        return Scored(lines, before, self._scores(final, data.test.labels), final)

    def baseline(self, trial: Trial, test: Scores) -> Stage:
        """Each network is scored on the rows that it was trained on."""
        each = []
        for snapshot, fold in zip(trial.snapshots, self._data.folds.final, strict=True):
            team, rows = Team.of(trial.candidate.network, [snapshot]), self._sample(fold.train)
            outputs = self._outputs(team, self._data.train.inputs.take(rows))
            predictions = self._objective.predictions(outputs, torch.ones(1))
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
        predictions = linear.team.predict_each(self._data.test.inputs, self._objective)
        return {
            "constant": self._scores(np.tile(guess, (len(test), 1)), test),
            "linear": self._scores(predictions.mean(axis=0), test),
        }

    def _test_predictions(self, model: Ensemble, exact: bool) -> Values:
        """(trainings, rows, outputs): the teams are blended fold by fold."""
        outputs = (self._outputs(team, self._data.test.inputs, exact) for team in model.teams)
        shares = zip(model.shares, outputs, model.teams, strict=True)
        return np.asarray(
            sum(s * self._objective.predictions(o, t.temperatures) for s, o, t in shares)
        )

    def _outputs(self, team: Team, inputs: Any, exact: bool = False) -> Tensor:
        """Costly networks run as they trained, unless they are the model that is saved."""
        network, setting = team.network, self._setting
        rough = not (exact or network.batched)
        place = (setting.device, setting.dtype) if rough else ()
        store = Store() if network.batched else setting.store
        outputs = torch.from_numpy(
            store.kept((team, inputs, rough), lambda: team.outputs(inputs, *place).numpy())
        )
        passes = len(inputs) * len(outputs) * len(network.views) * (1 if rough else 3)
        work = passes * chunks.forward_work(network.size(inputs).products)
        self._meter.advance("Scoring the test rows", work)
        return outputs

    def _scores(self, predictions: Values, labels: Values) -> Scores:
        return {key: metric.score(predictions, labels) for key, metric in self._metrics.items()}

    def _sample(self, rows: Rows) -> Rows:
        most = _OF_IMAGES if self._data.train.names else _TRAINING_SAMPLE
        return stream(self._setting.seed, "training score").permutation(rows)[:most]


def _mean(scores: Sequence[Scores]) -> Scores:
    return {key: float(np.mean([each[key] for each in scores])) for key in scores[0]}


def _stage(trial: Trial, train: Scores, test: Scores) -> Stage:
    curves = trial.curves
    return Stage(train, test, curves, float(np.mean([curves.at[s.check] for s in trial.snapshots])))
