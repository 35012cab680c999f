"""A skewed target is fitted as its logarithm, if that does as well on validation rows."""

from dataclasses import replace
from typing import Any

from fitgap.data.dataset import Dataset
from fitgap.scores.metrics import RMSLE
from fitgap.study.plan import Plan
from fitgap.study.trials import Candidate, Trials
from fitgap.training.networks.perceptron import Perceptron
from fitgap.training.objective import Objective


def with_the_better_scale(
    data: Dataset[Any], plan: Plan, trials: Trials
) -> tuple[Dataset[Any], Trials]:
    """A user's model is left predicting what it was built to."""
    logged = data.target.logged(data.train.labels, 1.0 if trials.setting.watched == RMSLE else None)
    if logged is None or not isinstance(plan.networks[0], Perceptron):
        return data, trials
    pilots = [Candidate(network, plan.schedule, plan.starter) for network in plan.networks[:2]]
    both = trials, trials.varied(objective=Objective(logged))
    tried = (each.run("Trying a log target", pilots, data.folds.search) for each in both)
    plain, log = (min(trial.with_better_stopping().val_cost for trial in each) for each in tried)
    return (replace(data, target=logged), both[1]) if log < plain else (data, trials)
