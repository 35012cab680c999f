"""Trained networks that predict together."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from fitgap.data.encoding import Inputs
from fitgap.training.evaluation import evaluate
from fitgap.training.jobs import Snapshot
from fitgap.training.network import Network, Weights
from fitgap.training.objective import Objective

_ROWS_AT_ONCE = 8192


@dataclass(frozen=True)
class Team:
    """Members that share a network, with their weights stacked."""

    network: Network
    weights: Weights
    temperatures: Tensor

    @staticmethod
    def of(network: Network, snapshots: Sequence[Snapshot]) -> "Team":
        names = snapshots[0].weights
        weights = {
            name: torch.from_numpy(np.stack([each.weights[name] for each in snapshots]))
            for name in names
        }
        temperatures = torch.tensor([each.temperature for each in snapshots], dtype=torch.float32)
        return Team(network, weights, temperatures)

    def predict_each(self, inputs: Inputs, objective: Objective) -> NDArray[np.float64]:
        """(members, rows, outputs), computed on the CPU at full precision."""
        rows = self.network.read(inputs, torch.device("cpu"))
        index = torch.arange(len(inputs)).expand(len(self.temperatures), -1)
        outputs = evaluate(self.network, self.weights, rows, index, self.weights["weight0"].dtype)
        return objective.predictions(outputs, self.temperatures)


@dataclass(frozen=True)
class Ensemble:
    """A weighted mean of the teams' mean predictions. `shares` add up to 1."""

    objective: Objective
    teams: tuple[Team, ...]
    shares: tuple[float, ...]

    def predict(self, inputs: Inputs) -> NDArray[np.float64]:
        """(rows, outputs): class probabilities, or one column of numbers."""
        starts = range(0, len(inputs), _ROWS_AT_ONCE)
        return np.concatenate(
            [self._block(inputs.take(slice(s, s + _ROWS_AT_ONCE))) for s in starts]
        )

    def _block(self, inputs: Inputs) -> NDArray[np.float64]:
        means = [team.predict_each(inputs, self.objective).mean(axis=0) for team in self.teams]
        return np.average(means, axis=0, weights=self.shares)
