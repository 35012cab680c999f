"""Pick the trials that make up the final model, by their out-of-fold predictions."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from fitgap.study.metrics import Metric, Values
from fitgap.study.trials import Trial

_PICKS = 8


def blend(
    winner: Trial, pool: Sequence[Trial], metric: Metric, labels: Values
) -> list[tuple[Trial, float]]:
    """Greedy selection with replacement (Caruana et al. 2004), starting from the winner.

    `labels` are those of the folds' validation rows, end to end. Returns each trial's share.
    """
    trials = [winner, *(trial for trial in pool if trial.candidate != winner.candidate)]
    predictions = [np.concatenate([s.val_predictions for s in trial.snapshots]) for trial in trials]
    picks, total = [0], predictions[0]
    for size in range(2, _PICKS + 1):
        picks.append(
            int(np.nanargmin([metric.score((total + p) / size, labels) for p in predictions]))
        )
        total = total + predictions[picks[-1]]
    return [(trials[index], count / _PICKS) for index, count in Counter(picks).items()]
