"""Trained networks that predict together."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from fitgap.data.encoding import Inputs
from fitgap.data.images.inputs import Pictures
from fitgap.data.samples import Samples
from fitgap.remedies.recipe import Recipe
from fitgap.scores.decisions import Decision
from fitgap.training.evaluation import evaluate
from fitgap.training.jobs import Schedule, Snapshot
from fitgap.training.networks.base import Network, Weights, stacked
from fitgap.training.objective import Objective

Readable = Inputs | Pictures | Samples

_ROWS_AT_ONCE = 8192
_CPU = torch.device("cpu")


@dataclass(frozen=True)
class Team:
    """Members that share a network, with their weights stacked.

    Until it is saved, it knows each member's `held_out` predictions and what it was `trained_by`.
    """

    network: Network
    weights: Weights
    temperatures: Tensor
    held_out: tuple[NDArray[np.float64], ...] = ()
    trained_by: tuple[Network, Schedule, Recipe] | None = None

    @staticmethod
    def of(network: Network, snapshots: Sequence[Snapshot]) -> "Team":
        weights = stacked([each.weights for each in snapshots])
        temperatures = torch.tensor([each.temperature for each in snapshots], dtype=torch.float32)
        return Team(
            network, weights, temperatures, tuple(each.val_predictions for each in snapshots)
        )

    def outputs(
        self,
        inputs: Readable,
        device: torch.device = _CPU,
        dtype: torch.dtype | None = None,
    ) -> Tensor:
        """(members, rows, outputs) before calibration; by default, on the CPU at full precision."""
        network, size = self.network, self.network.size(inputs)
        weights = {name: weight.to(device) for name, weight in self.weights.items()}
        dtype = dtype or next(iter(weights.values())).dtype
        index = torch.arange(len(inputs), device=device).expand(len(self.temperatures), -1)
        sources = (network.read(inputs, device, view) for view in network.views)
        outputs = [evaluate(network, weights, rows, index, dtype, size) for rows in sources]
        return torch.stack(outputs).mean(0).cpu()

    def predict_each(self, inputs: Readable, objective: Objective) -> NDArray[np.float64]:
        return objective.predictions(self.outputs(inputs), self.temperatures)


@dataclass(frozen=True)
class Ensemble:
    """A weighted mean of the teams' mean predictions. `shares` add up to 1."""

    objective: Objective
    teams: tuple[Team, ...]
    shares: tuple[float, ...]
    decision: Decision = field(default_factory=Decision)

    @property
    def leading(self) -> Team:
        return self.teams[int(np.argmax(self.shares))]

    @property
    def single(self) -> "Ensemble":
        """Only the first member of the leading team."""
        team = self.leading
        first = Team(
            team.network,
            {name: each[:1] for name, each in team.weights.items()},
            team.temperatures[:1],
        )
        return replace(self, teams=(first,), shares=(1.0,))

    @staticmethod
    def of(objective: Objective, team: Team) -> "Ensemble":
        return Ensemble(objective, (team,), (1.0,))

    def predict(self, inputs: Readable) -> NDArray[np.float64]:
        """(rows, outputs): class probabilities, or one column of numbers."""
        starts = range(0, len(inputs), _ROWS_AT_ONCE)
        return np.concatenate(
            [self._block(inputs.take(slice(s, s + _ROWS_AT_ONCE))) for s in starts]
        )

    def _block(self, inputs: Readable) -> NDArray[np.float64]:
        means = [team.predict_each(inputs, self.objective).mean(axis=0) for team in self.teams]
        return np.average(means, axis=0, weights=self.shares)
