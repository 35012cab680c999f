"""The final model again, on every row. Nothing is left to score it on."""

from dataclasses import replace

import numpy as np

from fitgap.data.dataset import Examples
from fitgap.data.splits import Fold
from fitgap.study.probes.subject import Subject
from fitgap.study.trials import Candidate
from fitgap.training.backbone import Backbone
from fitgap.training.ensemble import Ensemble, Team
from fitgap.training.networks.tuned import Tuned

_FIRST_NUMBER = 300  # of these folds, so that their draws are new


def refitted(subject: Subject, model: Ensemble, backbone: Backbone | None) -> Ensemble:
    """Each team keeps its recipe, its share and its temperatures, and stops where it did."""
    train, test = subject.data.train, subject.data.test
    every = Examples(train.inputs.joined(test.inputs), np.append(train.labels, test.labels))
    rows = np.arange(len(every.labels))
    folds = [Fold(_FIRST_NUMBER + f.number, rows, f.val, leaks=True) for f in subject.folds]

    def again(team: Team) -> Team:
        assert team.trained_by
        start = backbone.arrays if backbone and isinstance(team.network, Tuned) else {}
        trials = subject.trials.varied(examples=every, start=start)
        (trial,) = trials.run("Refitting on every row", [Candidate(*team.trained_by)], folds)
        return replace(team, weights=trial.team.weights, held_out=())

    return replace(model, teams=tuple(map(again, model.teams)))
