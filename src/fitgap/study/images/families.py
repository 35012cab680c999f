"""Find out, on validation rows, which families of augmentation suit these images."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fitgap.attribution.intervals import Values
from fitgap.augment.presets import PRESETS
from fitgap.data.columns import Rows
from fitgap.data.splits import Fold
from fitgap.remedies.recipe import Recipe
from fitgap.scores.metrics import LOG_LOSS
from fitgap.study.plan import Plan
from fitgap.study.records import Family
from fitgap.study.trials import Candidate, Trial, Trials
from fitgap.training.ensemble import Team
from fitgap.training.jobs import Schedule
from fitgap.training.networks.base import altered

# No network needs training to cope with these if the labels really are invariant to them.
_SYMMETRIES = ("mirror", "turn")
# Augmentation slows learning, so in a short training a little harm is no harm.
_TOLERATED_SHARE, _TOLERATED_LOSS = 0.1, 0.02
_BAFFLED = 0.25  # a rise in log loss


def with_suited_families(
    trials: Trials, plan: Plan, schedule: Schedule, folds: Sequence[Fold], varied: Rows
) -> tuple[Plan, tuple[Family, ...]]:
    (network,), strength = plan.networks, min(1, plan.starter.augmentation)
    families = audition(trials, Candidate(network, schedule), strength, folds, varied)
    kept = tuple(family.name for family in families if family.kept)
    strengths = {
        name: s
        for name, s in plan.strengths.items()
        if kept or name != "augmentation" or name in dict(plan.schedule.fixed)
    }
    return replace(plan, networks=(altered(network, families=kept),), strengths=strengths), families


def audition(
    trials: Trials, plain: Candidate, strength: float, folds: Sequence[Fold], varied: Rows
) -> tuple[Family, ...]:
    """Each family of `plain`'s network, alone against none. Only `varied` rows have every view."""
    stage, names = "Trying kinds of augmentation", plain.network.families
    (none,) = trials.run(
        stage, [replace(plain, network=altered(plain.network, families=()))], folds
    )
    rows = np.concatenate([fold.val for fold in folds])
    labels, shown = trials.setting.examples.labels[rows], np.isin(rows, varied)
    before = LOG_LOSS.costs(_out_of_fold(none), labels)

    verdicts = {}
    for name in (name for name in names if name in _SYMMETRIES):
        after = LOG_LOSS.costs(_in_view(none, name, trials, folds), labels)
        seen = _judged(name, before[shown], after[shown])
        if seen.reading == "hurt":
            baffled = seen.gain and seen.gain < -_BAFFLED
            verdicts[name] = replace(seen, reading="changes the label") if baffled else seen
    rest = [name for name in names if name not in verdicts]
    networks = (altered(plain.network, families=(name,)) for name in rest)
    alone = [Candidate(each, plain.schedule, Recipe(augmentation=strength)) for each in networks]
    # A short training cannot show every harm, so only the usual families get the benefit of doubt.
    usual = PRESETS["digits" if "mirror" in verdicts else "photos" if verdicts else "overhead"]
    for name, trial in zip(rest, trials.run(stage, alone, folds), strict=True):
        found = _judged(name, before, LOG_LOSS.costs(_out_of_fold(trial), labels))
        unproven = found.reading == "did no clear harm" and name not in (*usual, *_SYMMETRIES)
        verdicts[name] = replace(found, reading="did not help") if unproven else found
    return tuple(verdicts[name] for name in names)


def _judged(name: str, before: Values, after: Values) -> Family:
    gains = before - after
    gain, doubt = float(gains.mean()), 2 * float(gains.std()) / len(gains) ** 0.5
    if -gain > max(doubt, _TOLERATED_SHARE * before.mean(), _TOLERATED_LOSS):
        return Family(name, "hurt", gain)
    return Family(name, "helped" if gain > doubt else "did no clear harm", gain)


def _out_of_fold(trial: Trial) -> Values:
    return trial.with_better_stopping().out_of_fold


def _in_view(trial: Trial, view: str, trials: Trials, folds: Sequence[Fold]) -> Values:
    network, setting = altered(trial.candidate.network, views=(view,)), trials.setting
    return np.concatenate(
        [
            Team.of(network, [snapshot]).predict_each(
                setting.examples.inputs.take(fold.val), setting.objective
            )[0]
            for snapshot, fold in zip(trial.with_better_stopping().snapshots, folds, strict=True)
        ]
    )
