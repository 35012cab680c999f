"""`fit` on a user's MLP, against an Optuna study and an ablation loop in plain PyTorch.

Both do as many trainings of the same model, steps, batch size and validation checks, with dropout,
decay and mixup. The peer runs one study per core, with fused AdamW, and writes no report.
Each side is timed as a whole process.
"""

import json
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from pathlib import Path

from torch import nn

from measure import FITGAP, measure

CASES = [
    ("vehicle", "small"),
    ("phoneme", "small"),
    ("credit_g", "normed"),
    ("vehicle", "wide"),
]
FOLDS, CORES = 5, 2


def small(inputs, outputs):
    return layers(inputs, outputs, 64)


def normed(inputs, outputs):
    return layers(inputs, outputs, 128, nn.BatchNorm1d)


def wide(inputs, outputs):
    return layers(inputs, outputs, 384)


def layers(inputs, outputs, width, norm=nn.Identity):
    def block(before):
        return nn.Linear(before, width), norm(width), nn.ReLU(), nn.Dropout(0.1)

    return nn.Sequential(*block(inputs), *block(width), nn.Linear(width, outputs))


def read(path):
    import numpy as np
    import pandas as pd
    import torch

    table = pd.read_csv(path).sample(frac=0.75, random_state=0)
    x = pd.get_dummies(table.iloc[:, :-1]).to_numpy(np.float32)
    x = (x - x.mean(0)) / (x.std(0) + 1e-6)
    return torch.from_numpy(x), torch.tensor(pd.factorize(table.iloc[:, -1])[0])


def train(x, y, build, schedule, fold, dropout, decay, mixup, rate):
    import copy

    import torch

    held = torch.arange(len(x)) % FOLDS == fold
    inputs, goals = x[~held], nn.functional.one_hot(y).float()[~held]
    model, lowest, steps = build(x.shape[1], goals.shape[1]), float("inf"), schedule["steps"]
    for module in model:
        if isinstance(module, nn.Dropout):
            module.p = dropout
    optimiser = torch.optim.AdamW(model.parameters(), rate, weight_decay=decay, fused=True)
    for step, rows in enumerate(torch.randint(len(inputs), (steps, schedule["batch_size"])), 1):
        batch, wanted = inputs[rows], goals[rows]
        if mixup:
            share = mixup * torch.rand(len(rows), 1)
            batch, wanted = (each.lerp(each.roll(1, 0), share) for each in (batch, wanted))
        optimiser.param_groups[0]["lr"] = rate * min(10 * step / steps, 1.1 * (1 - step / steps))
        optimiser.zero_grad()
        nn.functional.cross_entropy(model(batch), wanted).backward()
        optimiser.step()
        if step % (steps // schedule["checks"]) == 0:
            with torch.no_grad():
                loss = nn.functional.cross_entropy(model.eval()(x[held]), y[held]).item()
            model.train()
            if loss < lowest:
                lowest, _best = loss, copy.deepcopy(model.state_dict())
    return lowest


def one_core(path, name, run, core):
    """Its share of the search, and then of the eight combinations."""
    import optuna
    import torch

    torch.set_num_threads(1)
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    shared = *read(path), globals()[name], run["schedule"]

    def objective(trial):
        dropout, mixup = (
            trial.suggest_float("dropout", 0, 0.5),
            trial.suggest_float("mixup", 0, 0.6),
        )
        decay = trial.suggest_float("decay", 0.01, 10, log=True)
        rate = trial.suggest_float("rate", 6e-4, 1.5e-2, log=True)
        return train(*shared, trial.number % FOLDS, dropout, decay, mixup, rate)

    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=core))
    study.optimize(objective, len(range(core, run["trainings"] - 8 * FOLDS, CORES)))
    best = study.best_params
    switches = [(0, best[name]) for name in ("dropout", "decay", "mixup")]
    for settings in [*product(range(FOLDS), *switches)][core::CORES]:
        train(*shared, *settings, best["rate"])


def peer(path, name, result):
    run = json.loads(Path(result).read_text())
    run["trainings"] -= 4 * FOLDS  # fitgap's count includes its linear references
    with ProcessPoolExecutor(CORES) as pool:
        list(pool.map(one_core, *zip(*((path, name, run, c) for c in range(CORES)), strict=True)))


def main(folder):
    print("| Table | Model | Trainings | Steps | fitgap | Optuna and ablation | Speed-up |")
    print("| --- " * 7 + "|")
    for table, name in CASES:
        path = Path(folder) / f"{table}.csv"
        with tempfile.TemporaryDirectory() as out:
            ours = measure(FITGAP, "fit", path, "--model", f"{__file__}:{name}", "--out", out)
            theirs = measure(sys.executable, __file__, path, name, f"{out}/result.json")
            run = json.loads(Path(out, "result.json").read_text())
        print(
            f"| {table} | {name} | {run['trainings'] - 4 * FOLDS} | {run['schedule']['steps']} "
            f"| {ours.seconds:.1f} s | {theirs.seconds:.1f} s "
            f"| {theirs.seconds / ours.seconds:.1f}x |",
            flush=True,
        )


if __name__ == "__main__":
    (peer if sys.argv[2:] else main)(*sys.argv[1:])
