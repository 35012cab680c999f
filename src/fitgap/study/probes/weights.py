"""Are the weights too large? And is it better to stop early, or to decay them?"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.utils import _pytree

from fitgap.attribution.intervals import Estimate, Values, mean_of
from fitgap.remedies.recipe import Recipe
from fitgap.study.probes.co_adaptation import MOST_ROWS
from fitgap.study.probes.subject import Subject
from fitgap.study.trials import Trial

_E_FOLDS, _NUDGE = (0.5, 2, 6, 20, 60), 0.01


@dataclass(frozen=True)
class Treated:
    """One way to train the baseline. `norm` is that of the weights that decay.

    `sensitivity` is how far the outputs (logits, or spreads of the target) move per spread of noise
    on the inputs; None for tokens. `norms` are means over the folds, at each check.
    """

    decay: float
    steps: int
    loss: Estimate
    norm: Estimate
    sensitivity: Estimate | None
    norms: tuple[float, ...]


@dataclass(frozen=True)
class WeightSizes:
    """`decayed` has the strength that does best on validation. `gain` is in its test loss."""

    epochs: tuple[float, ...]
    baseline: Treated
    stopped: Treated
    decayed: Treated
    gain: Estimate


@dataclass(frozen=True)
class StopOrDecay:
    """`lead` is how much lower the `best` decay's test loss is than early stopping's.

    `matching_decay` leaves weights as large as stopping does, and `rule_decay` is what theory says
    of that for plain descent on a linear model: one over the sum of the rates until the stop.
    """

    stopped: Treated
    sweep: tuple[Treated, ...]
    best: Treated
    lead: Estimate
    matching_decay: float | None
    rule_decay: float | None


def weight_sizes(subject: Subject) -> WeightSizes:
    baseline, stopped, _, best = _trained(subject)
    plain, early, decayed = (_treated(subject, trial) for trial in (baseline, stopped, best))
    return WeightSizes(baseline.curves.at, plain, early, decayed, _lead(subject, best, baseline))


def stop_or_decay(subject: Subject) -> StopOrDecay:
    _, early, trials, best = _trained(subject)
    stopped, sweep = _treated(subject, early), tuple(_treated(subject, each) for each in trials)
    norms, decays = np.log([(each.norm.value, each.decay) for each in sweep[::-1]]).T
    spans = norms[0] <= np.log(stopped.norm.value) <= norms[-1] and (np.diff(norms) > 0).all()
    matching = (
        float(np.exp(np.interp(np.log(stopped.norm.value), norms, decays))) if spans else None
    )
    travelled = sum(map(early.candidate.schedule.rate, range(stopped.steps)))
    chosen, lead = sweep[trials.index(best)], _lead(subject, best, early)
    return StopOrDecay(stopped, sweep, chosen, lead, matching, 1 / travelled if travelled else None)


def _trained(subject: Subject) -> tuple[Trial, Trial, list[Trial], Trial]:
    """The baseline; the same, stopped early; the sweep of decay; and the best of that."""
    plain = subject.baseline
    decayed = (plain.using(Recipe(weight_decay=plain.schedule.decay(each))) for each in _E_FOLDS)
    wanted = plain, plain.stopping(True), *decayed
    baseline, stopped, *sweep = subject.trials.run("Sweeping the decay", wanted, subject.folds)
    return baseline, stopped, sweep, min(sweep, key=lambda trial: trial.val_loss)


def _treated(subject: Subject, trial: Trial) -> Treated:
    schedule, checks = trial.candidate.schedule, [each.check for each in trial.snapshots]
    norms = np.array([run.norms for run in trial.runs])
    return Treated(
        decay=trial.candidate.recipe.weight_decay,
        steps=round(float(np.mean(checks)) * schedule.steps / (norms.shape[1] - 1)),
        loss=mean_of(_losses(subject, trial)),
        norm=mean_of(norms[np.arange(len(checks)), checks]),
        sensitivity=_sensitivity(subject, trial),
        norms=tuple(norms.mean(axis=0).tolist()),
    )


def _lead(subject: Subject, trial: Trial, other: Trial) -> Estimate:
    return mean_of(_losses(subject, other) - _losses(subject, trial))


def _losses(subject: Subject, trial: Trial) -> Values:
    """(folds, test rows), whose mean is the loss. A root is followed to first order."""
    costs = subject.test_costs(trial)
    return (
        costs if subject.data.target.classes else (costs / (root := costs.mean() ** 0.5) + root) / 2
    )


@torch.no_grad()
def _sensitivity(subject: Subject, trial: Trial) -> Estimate | None:
    team, generator = trial.team, torch.Generator().manual_seed(0)
    inputs = subject.test_inputs.take(slice(MOST_ROWS if team.network.batched else 64))
    index = torch.arange(len(inputs)).expand(len(team.temperatures), -1)
    batch = team.network.read(inputs, torch.device("cpu")).take(index)

    def nudged(values: Tensor) -> Tensor:
        if not (values.is_floating_point() and values.numel()):
            return values
        return values + _NUDGE * values.std() * torch.randn(values.shape, generator=generator)

    both = batch, _pytree.tree_map_only(Tensor, nudged, batch)
    before, after = (team.network(team.weights, each, torch.float32) for each in both)
    moved = after - before
    moved = moved - moved.mean(2, keepdim=True) if moved.shape[2] > 1 else moved
    return mean_of(moved.norm(dim=2).double().numpy() / _NUDGE) if moved.any() else None
