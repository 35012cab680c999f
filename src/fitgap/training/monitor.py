"""Check a population on its validation rows: record curves and keep each member's best state."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence

from fitgap.curves.history import Curves
from fitgap.curves.stopping import Rule, Standing
from fitgap.data.splits import Fold
from fitgap.scores.metrics import Metric, Values
from fitgap.seeding import stream
from fitgap.training.evaluation import evaluate
from fitgap.training.jobs import Job, Snapshot, Trained
from fitgap.training.networks.base import Size, Source, Weights
from fitgap.training.objective import Objective

_TRAINING_SAMPLE = 384
_TIE_BREAK = 1e-7


class Monitor:
    def __init__(
        self,
        jobs: Sequence[Job],
        objective: Objective,
        rows: Source,
        labels: Values,
        seed: int,
        size: Size,
        device: torch.device,
        watched: Metric | None,
    ) -> None:
        self._jobs, self._objective, self._rows, self._size = jobs, objective, rows, size
        folds = [job.fold for job in jobs]
        samples = {
            fold: np.resize(
                stream(seed, "curve", fold.number).permutation(fold.train), _TRAINING_SAMPLE
            )
            for fold in set(folds)
        }
        val = pad_sequence([torch.from_numpy(fold.val) for fold in folds], batch_first=True)
        sample = torch.from_numpy(np.stack([samples[fold] for fold in folds]))
        index, self._truth, self._watched = torch.cat([sample, val], dim=1), labels, watched
        self._index = index.to(device)
        self._labels = objective.labels(labels[index.numpy()]).to(device)
        self._spread = float(labels.std()) or 1.0
        self._history: list[list[tuple[float, ...]]] = [[] for _ in jobs]
        self._standings = [Standing() for _ in jobs]
        self._best: dict[int, Snapshot] = {}
        self._last: dict[int, Snapshot] = {}

    @property
    def state(self) -> tuple[Any, ...]:
        return self._history, self._standings, self._best

    @state.setter
    def state(self, state: tuple[Any, ...]) -> None:
        self._history, self._standings, self._best = state

    def check(self, weights: Weights, step: int, dtype: torch.dtype) -> None:
        network = self._jobs[0].network
        schedule = self._jobs[0].schedule
        objective = self._objective
        outputs = evaluate(network, weights, self._rows, self._index, dtype, self._size)
        goals = objective.goals(self._labels, outputs.dtype)
        cut, rule = _TRAINING_SAMPLE, Rule(schedule.patience)
        train_losses = objective.reported_loss(outputs[:, :cut], goals[:, :cut]).tolist()
        arrays = {name: weight.detach().cpu().numpy() for name, weight in weights.items()}
        matrices = (w.detach() for w in weights.values() if w.requires_grad and w.ndim > 2)
        squares = sum(
            (each.flatten(1).square().sum(1) for each in matrices), outputs.new_zeros(len(outputs))
        )
        norms = squares.sqrt().tolist()
        # Folds may differ in size; members whose folds do not are scored together.
        for size in {len(job.fold.val) for job in self._jobs}:
            members = [m for m, job in enumerate(self._jobs) if len(job.fold.val) == size]
            val, val_goals = outputs[members, cut : cut + size], goals[members, cut : cut + size]
            temperatures = objective.temperatures(val, val_goals)
            losses = objective.reported_loss(val, val_goals).tolist()
            calibrated = objective.reported_loss(
                val / temperatures[:, None, None], val_goals
            ).tolist()
            predictions = objective.predictions(val, temperatures)
            for slot, member in enumerate(members):
                history, fold = self._history[member], self._jobs[member].fold
                epoch = step * schedule.batch_size / len(fold.train)
                watched = self._cost(predictions[slot], fold, calibrated[slot])
                history.append(
                    (
                        epoch,
                        train_losses[member],
                        losses[slot],
                        calibrated[slot],
                        watched,
                        norms[member],
                    )
                )
                check = len(history) - 1
                if not self._standings[member].stopped:
                    self._standings[member] = rule.after(self._standings[member], watched)
                best = self._standings[member].best
                if check == best or step == (schedule.end or schedule.steps):
                    own = {name: array[member].copy() for name, array in arrays.items()}
                    self._last[member] = Snapshot(
                        check,
                        own,
                        float(temperatures[slot]),
                        predictions[slot] + (np.nan if fold.leaks else 0),
                    )
                if check == best:
                    self._best[member] = self._last[member]

    def _cost(self, predictions: Values, fold: Fold, loss: float) -> float:
        """The loss settles ties, and decides alone if these rows leave the metric undefined."""
        if self._watched is None:
            return loss
        cost = self._watched.tuned_cost(predictions, self._truth[fold.val])
        return (0 if np.isnan(cost) else cost) + _TIE_BREAK * loss / self._spread

    def results(self) -> list[Trained]:
        series = (tuple(zip(*history, strict=True)) for history in self._history)
        return [
            Trained(
                Curves(at, train, val),
                calibrated,
                watched,
                norms,
                (self._last | self._best)[m],
                self._last[m],
            )
            for m, (at, train, val, calibrated, watched, norms) in enumerate(series)
        ]
