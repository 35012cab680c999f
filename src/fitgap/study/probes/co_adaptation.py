"""Do units lean on each other? Remove those of the last hidden layer, singly and in pairs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from fitgap.attribution.intervals import Estimate, mean_of
from fitgap.remedies import operations
from fitgap.remedies.recipe import Recipe
from fitgap.study.probes.subject import Subject
from fitgap.study.trials import Trial
from fitgap.training.ensemble import Team
from fitgap.training.networks.base import altered
from fitgap.training.networks.own.network import Own

MOST_ROWS = 500

_PAIRED, _SUSPECTS, _BLOCKS, _USUAL_RATE = 32, 16, 5, 0.3

Costs = Callable[[Tensor], Tensor]  # from (..., rows, outputs) to a loss per row


class Pair(NamedTuple):
    """The rise in loss without each of two units, and without both."""

    units: tuple[int, int]
    first: float
    second: float
    both: float


@dataclass(frozen=True)
class Reliance:
    """`single` is the mean rise in loss without one unit, and `pairwise` the mean size of what a
    pair's removal does beyond the sum of its two. `tightest` is the pair that cancels most.
    """

    single: Estimate
    pairwise: Estimate
    tightest: Pair


@dataclass(frozen=True)
class CoAdaptation:
    """Both are None if no hidden layer feeds a last linear one. `fall` is in `pairwise`."""

    baseline: Reliance | None = None
    with_dropout: Reliance | None = None
    rate: float = 0.0
    fall: Estimate | None = None


class Removals(NamedTuple):
    """Rises in loss by block of rows: (blocks,) each."""

    single: Tensor
    pairwise: Tensor
    tightest: Pair

    def as_reliance(self) -> Reliance:
        single, pairwise = (mean_of(each.double().numpy()) for each in (self.single, self.pairwise))
        return Reliance(single, pairwise.within(0, np.inf), self.tightest)


def co_adaptation(subject: Subject) -> CoAdaptation:
    rate = subject.regularised.recipe.dropout or _USUAL_RATE
    wanted = subject.baseline, subject.baseline.using(Recipe(dropout=rate))
    if "dropout" not in subject.study.sweeps:
        return CoAdaptation()
    trials = subject.trials.run("Removing units", wanted, subject.folds)
    plain, dropped = ([each for each in _of_trial(subject, trial) if each] for trial in trials)
    if not (plain and dropped):
        return CoAdaptation()
    before, after = map(_over_folds, (plain, dropped))
    fall = mean_of((before.pairwise - after.pairwise).double().numpy())
    return CoAdaptation(before.as_reliance(), after.as_reliance(), rate, fall)


def remove_units(run: Callable[[], Tensor], costs: Costs) -> Removals | None:
    """`run` gives logits or numbers, (rows, outputs). A removed unit is held at its mean."""
    with torch.no_grad(), _LastLayer() as last:
        outputs = run().float().cpu()
    if last.calls < 2 or len(last.units) != len(outputs) or last.units.shape[1] < 2:
        return None
    units, weights = last.units - last.units.mean(0), last.weights
    if weights.shape[1] < outputs.shape[1]:  # one score for two classes
        weights = torch.cat([torch.zeros_like(weights), weights], dim=1)
    # Only a scale may follow the layer, or a softmax, whose shift changes no loss.
    linear, actual = (_centred(each) for each in (units @ weights, outputs))
    scale = (linear * actual).sum() / linear.square().sum().clamp(min=1e-30)
    if (actual - scale * linear).norm() > 0.05 * actual.norm():
        return None
    parts, before = scale * units.T[:, :, None] * weights[:, None], costs(outputs)

    def rises(removed: Tensor) -> Tensor:
        every = costs(outputs - removed) - before
        return torch.stack([block.mean(-1) for block in every.tensor_split(_BLOCKS, dim=-1)], -1)

    alone = torch.cat([rises(some) for some in parts.split(_PAIRED)])

    def together(chosen: Tensor) -> tuple[Tensor, Tensor]:
        pairs = torch.combinations(chosen)
        both = torch.cat([rises(parts[some].sum(1)) for some in pairs.split(_PAIRED)])
        return pairs, both - alone[pairs].sum(1)

    _, usual = together(torch.linspace(0, len(parts) - 1, min(len(parts), _PAIRED)).long())
    pairs, extra = together(alone.mean(1).argsort(descending=True)[:_SUSPECTS].sort().values)
    a, b = pairs[tightest := int(extra.mean(1).argmin())].tolist()
    first, second = alone[[a, b]].mean(1).tolist()
    pair = Pair((a, b), first, second, first + second + float(extra[tightest].mean()))
    # Signed as over all rows, so that the blocks' noise does not add to the size.
    return Removals(alone.mean(0), (usual * usual.mean(1, keepdim=True).sign()).mean(0), pair)


def _of_trial(subject: Subject, trial: Trial) -> list[Removals | None]:
    network, objective = trial.candidate.network, subject.trials.setting.objective
    network = altered(network, batched=False) if isinstance(network, Own) else network
    inputs = subject.test_inputs.take(slice(MOST_ROWS))
    goals = objective.goals(objective.labels(subject.test_labels[:MOST_ROWS]), torch.float32)
    batch = network.read(inputs, torch.device("cpu")).take(torch.arange(len(inputs))[None])

    def of_one(team: Team) -> Removals | None:
        def run() -> Tensor:
            return network(team.weights, batch, torch.float32)[0] / team.temperatures

        return remove_units(run, lambda outputs: objective.costs(outputs, goals))

    return [of_one(Team.of(network, [snapshot])) for snapshot in trial.snapshots]


def _over_folds(each: Sequence[Removals]) -> Removals:
    single, pairwise = (torch.stack([own[part].mean() for own in each]) for part in (0, 1))  # type: ignore[union-attr]
    return Removals(single, pairwise, each[0].tightest)


def _centred(values: Tensor) -> Tensor:
    values = values - values.mean(0)
    return values - values.mean(1, keepdim=True) if values.shape[1] > 1 else values


class _LastLayer(TorchFunctionMode):
    """Keeps the (rows, units) and (units, outputs) of the last linear layer."""

    calls, units, weights = 0, torch.empty(0), torch.empty(0)

    def __torch_function__(
        self, function: Callable[..., Any], _: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        self.calls += operations.kind_of(function) == "weighing"
        if (name := operations.name_of(function)) in ("linear", "baddbmm"):
            # The second is the transposed product of fitgap's own output layers.
            units, weights = (
                (args[0], args[1].T) if name == "linear" else (args[2].mT, args[1][0].T)
            )
            self.units, self.weights = units.flatten(0, -2).float().cpu(), weights.float().cpu()
        return function(*args, **(kwargs or {}))
