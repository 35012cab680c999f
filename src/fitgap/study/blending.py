"""Choose the networks that make up the final model."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fitgap.attribution.intervals import Values
from fitgap.data.dataset import Dataset
from fitgap.scores.metrics import Metric
from fitgap.study.trials import Trial, Trials
from fitgap.training.ensemble import Ensemble

_PICKS = 8
_FADE = 0.03  # a trial this much worse than another gets 1/e of its share
_SMALLEST_SHARE = 0.09  # less hardly moves a score, and costs as much to predict with
_RETRAINED_SHARE = 1 / 3


def blended_model(winner: Trial, trials: Trials, data: Dataset[Any]) -> Ensemble | None:
    """None if nothing adds to the winner."""
    folds = data.folds.final
    kind = type(winner.candidate.network)  # so a run on a user's model holds nothing else
    finished = (each for each in trials.finished(folds) if type(each.candidate.network) is kind)
    others = (trial.with_better_stopping() for trial in finished)
    pool = [
        winner,
        *(
            trial
            for trial in others
            if trial.candidate != winner.candidate
            and trial.candidate.obeys(winner.candidate.schedule)
        ),
    ]
    labels = trials.validation_labels(folds)
    # Greedy picks find trials that complement each other, but chase noise; merit steadies them.
    shares = (_greedy(pool, trials.metric, labels) + _by_merit(pool)) / 2
    kept = np.union1d(0, np.flatnonzero(shares >= _SMALLEST_SHARE))
    teams, shares = [pool[index].team for index in kept], shares[kept] / shares[kept].sum()

    if not winner.candidate.recipe.early_stopping:  # then it can do without validation rows
        (trial,) = trials.run("Using every training row", [winner.candidate], data.folds.whole)
        teams.append(replace(trial.team, temperatures=winner.team.temperatures))
        shares = np.append(shares * (1 - _RETRAINED_SHARE), _RETRAINED_SHARE)
    model = Ensemble(trials.setting.objective, tuple(teams), tuple(shares.tolist()))
    return model if len(teams) > 1 else None


def best_share(new: Trial, old: Trial, trials: Trials, data: Dataset[Any]) -> float:
    """Of `new` in a blend of the two, in quarters, by out-of-fold loss."""
    labels = trials.validation_labels(data.folds.final)
    loss, ours, theirs = trials.metric, new.out_of_fold, old.out_of_fold
    shares = 0.0, 0.25, 0.5, 0.75, 1.0
    losses = [loss.tuned_cost(s * ours + (1 - s) * theirs, labels) for s in shares]
    return shares[int(np.nan_to_num(losses, nan=np.inf).argmin())]


def _greedy(pool: Sequence[Trial], metric: Metric, labels: Values) -> Values:
    """Selection with replacement by out-of-fold loss (Caruana et al. 2004), from the first."""
    predictions = [trial.out_of_fold for trial in pool]
    picks, total = [0], predictions[0]
    for size in range(2, _PICKS + 1):
        losses = [metric.tuned_cost((total + each) / size, labels) for each in predictions]
        picks.append(int(np.nanargmin(losses)))
        total = total + predictions[picks[-1]]
    return np.bincount(picks, minlength=len(pool)) / _PICKS


def _by_merit(pool: Sequence[Trial]) -> Values:
    costs = np.array([trial.val_cost for trial in pool])
    merits: Values = (1 + (costs - costs.min()) / max(abs(costs.min()), 1e-100)) ** (-1 / _FADE)
    return merits / float(merits.sum())
