"""How often the 95% intervals cover the true gain, with real trainings on simulated tables.

An interval is conditional on the training rows and the recipe. So the true gain is the mean gain
over many seeds (each with its own folds, weights and batches) on one very large test set. Each
seed's models are then scored on small fresh test sets, through the code that `fit` uses.
"""

from collections import defaultdict
from dataclasses import replace

import numpy as np
import pandas as pd
import torch

from fitgap.attribution.shapley import on_off_combinations
from fitgap.data.dataset import Examples, Request, prepare
from fitgap.remedies.recipe import REMEDIES, Recipe
from fitgap.scores.decisions import Decision
from fitgap.study.goal import goal_for
from fitgap.study.meter import Meter
from fitgap.study.scoring import Scoring
from fitgap.study.trials import Candidate, Trials
from fitgap.training.ensemble import Ensemble
from fitgap.training.hardware import training_dtype
from fitgap.training.jobs import Schedule
from fitgap.training.loop import Setting
from fitgap.training.networks.perceptron import Perceptron
from fitgap.training.objective import Objective

SEEDS, TRAIN_ROWS, LARGE_TEST = 24, 400, 30_000
SMALL_TESTS = (100, 250, 1000) * 4
SCHEDULE = Schedule(steps=200, batch_size=64, learning_rate=0.02)
RECIPE = Recipe(0.2, 1.0, SCHEDULE.patience, 0.3)


def simulate(task, rows, rng):
    x = rng.normal(size=(rows, 8))
    y = 1.5 * x[:, 0] + np.sin(2 * x[:, 1]) + x[:, 2] * x[:, 3] + rng.logistic(size=rows)
    return pd.DataFrame(x).assign(y=y > 0 if task == "classification" else y)


def attributions(train, test, seed):
    """The lines on the whole test set, then on each small sample of it."""
    data, cpu = prepare(train, test, Request("y"), seed), torch.device("cpu")
    objective = Objective(data.target)
    trials = Trials(
        Setting(data.train, objective, seed, cpu, training_dtype(cpu)), Meter(1, lambda *_: None)
    )
    candidate = Candidate(Perceptron((32, 32), len(data.target.classes) or 1, waves=2), SCHEDULE)
    switches = list(on_off_combinations(REMEDIES))
    trained = trials.run(
        "", [candidate.using(RECIPE.only(on)) for on in switches], data.folds.final
    )
    models = {
        "ensembling": Ensemble.of(objective, trained[-1].team),
        "other_recipes": Ensemble(objective, (trained[-1].team, trained[-2].team), (0.5, 0.5)),
    }
    rng = np.random.default_rng(seed)
    for rows in (np.arange(LARGE_TEST), *(rng.choice(LARGE_TEST, size) for size in SMALL_TESTS)):
        sample = Examples(data.test.inputs.take(rows), data.test.labels[rows])
        scoring = Scoring(
            replace(data, test=sample, test_units=np.arange(len(rows))), trials, goal_for(data)
        )
        yield scoring.attribution(
            dict(zip(switches, trained, strict=True)), models, Decision()
        ).lines


def main():
    covered = defaultdict(lambda: defaultdict(list))
    rng = np.random.default_rng(0)
    for task, scores in (("classification", ("loss", "error")), ("regression", ("loss",))):
        train, test = simulate(task, TRAIN_ROWS, rng), simulate(task, LARGE_TEST, rng)
        seeds = [list(attributions(train, test, seed)) for seed in range(SEEDS)]
        for score in scores:
            for name, line in seeds[0][0][score].items():
                if line.measured:
                    truth = np.mean([large[score][name].gain for large, *_ in seeds])
                    intervals = [
                        each[score][name].interval for _, *small in seeds for each in small
                    ]
                    hits = [low <= truth <= high for low, high in intervals]
                    covered[f"{task} {score}"][name] = 100 * np.mean(hits)
    table = pd.DataFrame(covered)
    table.loc["mean"] = table.mean()
    print(f"Percent covered, of {SEEDS * len(SMALL_TESTS)} intervals per cell\n{table.round(1)}")


if __name__ == "__main__":
    main()
