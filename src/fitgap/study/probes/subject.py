"""What every probe starts from: a finished fit, and ways to train and score more."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from fitgap.attribution.intervals import Values
from fitgap.data.columns import Rows
from fitgap.data.dataset import Dataset
from fitgap.data.splits import Fold
from fitgap.remedies.recipe import Recipe
from fitgap.scores.metrics import Metric, usual_loss
from fitgap.seeding import stream
from fitgap.study.records import Study
from fitgap.study.trials import Candidate, Trial, Trials
from fitgap.training.ensemble import Team

_MOST_TEST_ROWS, _OF_COSTLY_NETWORKS = 4000, 1000


@dataclass(frozen=True)
class Subject:
    """`winner` is the recipe that the search chose, on the final folds."""

    data: Dataset[Any]
    study: Study
    trials: Trials
    winner: Trial
    predictions: Values  # of the final model, on every test row
    held_out: tuple[Rows, Values]  # training rows, and its out-of-fold predictions for them

    @property
    def metric(self) -> Metric:
        return usual_loss(bool(self.data.target.classes))

    @property
    def folds(self) -> tuple[Fold, ...]:
        return self.data.folds.final

    @property
    def regularised(self) -> Candidate:
        return self.winner.candidate

    @property
    def baseline(self) -> Candidate:
        return self.regularised.using(Recipe())

    @cached_property
    def test_rows(self) -> Rows:
        most = _MOST_TEST_ROWS if self.regularised.network.batched else _OF_COSTLY_NETWORKS
        return np.sort(
            stream(self.study.plan.seed, "probed").permutation(len(self.data.test.labels))[:most]
        )

    @property
    def test_inputs(self) -> Any:
        return self.data.test.inputs.take(self.test_rows)

    @property
    def test_labels(self) -> Values:
        return self.data.test.labels[self.test_rows]

    def predict(self, team: Team) -> Values:
        """(members, test rows, outputs), calibrated."""
        setting = self.trials.setting
        dtype = None if team.network.batched else setting.dtype
        outputs = team.outputs(self.test_inputs, setting.device, dtype)
        return setting.objective.predictions(outputs, team.temperatures)

    def test_costs(self, trial: Trial) -> Values:
        """(folds, test rows)."""
        return self.metric.costs(self.predict(trial.team), self.test_labels)

    def on_parts(self, stage: str, wanted: Sequence[tuple[Candidate, float, bool]]) -> list[Trial]:
        """Each candidate on a share of every fold's training rows, from their start or their end.

        Shares from the start are nested. Steps shrink as `fit` would shrink them.
        """
        every = [(self._shortened(c, share), self._parts(share, end)) for c, share, end in wanted]
        return self.trials.run_on(stage, every)

    def _shortened(self, candidate: Candidate, share: float) -> Candidate:
        schedule, recipe = candidate.schedule, candidate.recipe
        steps = max(min(schedule.steps, 300), round(schedule.steps * share**0.55))
        shorter = replace(schedule, steps=steps)
        decay = recipe.weight_decay * schedule.steps / steps
        return Candidate(candidate.network, shorter, replace(recipe, weight_decay=decay))

    def _parts(self, share: float, from_the_end: bool) -> tuple[Fold, ...]:
        if share == 1:
            return self.folds
        if (key := (share, from_the_end)) not in self._known_parts:
            orders = [order[::-1] if from_the_end else order for order in self._orders]
            self._known_parts[key] = tuple(
                Fold(fold.number + 200 * from_the_end, order[: int(share * len(order))], fold.val)
                for fold, order in zip(self.folds, orders, strict=True)
            )
        return self._known_parts[key]

    @cached_property
    def _known_parts(self) -> dict[tuple[float, bool], tuple[Fold, ...]]:
        return {}

    @cached_property
    def _orders(self) -> list[Rows]:
        """Groups stay together, since new data would bring new groups."""
        units, orders = self.data.folds.units, []
        for fold in self.folds:
            places = stream(self.study.plan.seed, "subsets", fold.number).permutation(
                units.max() + 1
            )
            orders.append(fold.train[np.argsort(places[units[fold.train]], kind="stable")])
        return orders
