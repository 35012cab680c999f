"""Can it memorise? Train on labels that mean nothing (Zhang et al. 2017)."""

from dataclasses import dataclass, replace

import numpy as np
import torch

from fitgap.attribution.intervals import Estimate, Values, mean_of
from fitgap.data.splits import Fold
from fitgap.seeding import stream
from fitgap.study.probes.subject import Subject
from fitgap.training.ensemble import Team

_FOLDS, _EPOCHS = 3, 200
_ROWS, _OF_COSTLY_NETWORKS, _THEIR_EPOCHS = 500, 300, 40


@dataclass(frozen=True)
class Memorising:
    """Accuracies, or for regression the share of variance explained, on so many `rows`."""

    rows: int
    train: Estimate
    test: Estimate
    chance: float
    majority: float  # what a constant guess would score

    @property
    def share(self) -> float:
        """Of the way from a constant guess to a perfect fit."""
        return (self.train.value - self.majority) / (1 - self.majority)


def memorising(subject: Subject) -> Memorising:
    data, setting, baseline = subject.data, subject.trials.setting, subject.baseline
    rng, cheap = stream(setting.seed, "random labels"), baseline.network.batched
    labels = rng.permutation(data.train.labels)
    most, epochs = (_ROWS, _EPOCHS) if cheap else (_OF_COSTLY_NETWORKS, _THEIR_EPOCHS)
    folds = [Fold(f.number, rng.permutation(f.train)[:most], f.val) for f in subject.folds[:_FOLDS]]
    steps = max(100, epochs * len(folds[0].train) // baseline.schedule.batch_size)
    candidate = replace(baseline, schedule=replace(baseline.schedule, steps=steps, checks=1))
    trials = subject.trials.varied(examples=replace(data.train, labels=labels))
    (trial,) = trials.run("Learning random labels", [candidate], folds)

    def merits(predictions: Values, wanted: Values) -> Values:
        if data.target.classes:
            return np.asarray(predictions.argmax(axis=-1) == wanted, np.float64)
        return np.asarray(1 - (predictions[..., 0] - wanted) ** 2 / wanted.var())

    fitted = []
    for snapshot, fold in zip(trial.snapshots, folds, strict=True):
        team = replace(Team.of(candidate.network, [snapshot]), temperatures=torch.ones(1))
        own = team.predict_each(data.train.inputs.take(fold.train), setting.objective)
        fitted.append(merits(own, labels[fold.train]).mean())
    tested = merits(subject.predict(trial.team), subject.test_labels)
    shares = np.unique(labels, return_counts=True)[1] / len(labels) * bool(data.target.classes)
    train = mean_of(np.array(fitted)).within(-np.inf, 1)
    return Memorising(
        len(folds[0].train), train, mean_of(tested), float(shares @ shares), float(shares.max())
    )
