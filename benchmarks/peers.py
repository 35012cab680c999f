"""Fit one peer on a training table and write its test predictions. Runs in the peers' environment.

Usage: peers.py PEER TASK TARGET TRAIN.csv TEST.csv OUT.npy
Each peer is a function that returns what predicts.
Class probabilities are written in the sorted order of the labels.
"""

import copy
import sys
from functools import partial

import numpy as np
import pandas as pd


def lightgbm(x, y, classes):
    import lightgbm as lgb
    from sklearn.model_selection import KFold, StratifiedKFold

    folds = (StratifiedKFold if classes else KFold)(5, shuffle=True, random_state=0)
    models = []
    for train, val in folds.split(x, y):
        model = (lgb.LGBMClassifier if classes else lgb.LGBMRegressor)(
            n_estimators=5000, learning_rate=0.04, subsample=0.75, subsample_freq=1, verbose=-1
        )
        model.fit(
            x.iloc[train],
            y[train],
            eval_set=[(x.iloc[val], y[val])],
            callbacks=[lgb.early_stopping(100, verbose=False)],
        )
        models.append(model.predict_proba if classes else model.predict)
    return partial(averaged, models)


def averaged(models, rows):
    return np.mean([predict(rows) for predict in models], axis=0)


def realmlp(x, y, classes):
    from pytabkit import RealMLP_TD_Classifier, RealMLP_TD_Regressor

    medians = x.median(numeric_only=True)  # RealMLP accepts no missing numbers
    x = x.fillna(medians)
    common = {"n_cv": 5, "random_state": 0, "device": "cpu"}
    if classes:
        model = RealMLP_TD_Classifier(val_metric_name="cross_entropy", use_ls=False, **common)
        return partial(filled, model.fit(x, y).predict_proba, medians)
    return partial(filled, RealMLP_TD_Regressor(**common).fit(x, y).predict, medians)


def filled(predict, medians, rows):
    return predict(rows.fillna(medians))


def optuna_mlp(x, y, classes):
    import optuna
    import torch
    from sklearn.model_selection import train_test_split
    from torch import nn

    numbers = x.select_dtypes("number")
    centre, spread = numbers.mean(), numbers.std().replace(0, 1)

    def encode(frame):
        scaled = ((frame[numbers.columns] - centre) / spread).fillna(0)
        levels = frame.drop(columns=numbers.columns)
        parts = [scaled, pd.get_dummies(levels)] if levels.shape[1] else [scaled]
        return torch.tensor(pd.concat(parts, axis=1).to_numpy("float32"))

    inputs = encode(x)
    shift, scale = (0, 1) if classes else (y.mean(), y.std())
    targets = torch.tensor(y) if classes else torch.tensor((y - shift) / scale).float()[:, None]
    loss = nn.CrossEntropyLoss() if classes else nn.MSELoss()
    train, val = train_test_split(
        np.arange(len(y)), test_size=0.2, random_state=0, stratify=y if classes else None
    )
    train, trained = torch.tensor(train), []

    def objective(trial):
        torch.manual_seed(trial.number)
        rate = trial.suggest_float("dropout", 0, 0.5)
        model = nn.Sequential(
            *(nn.Linear(inputs.shape[1], 128), nn.ReLU(), nn.Dropout(rate)),
            *(nn.Linear(128, 128), nn.ReLU(), nn.Dropout(rate)),
            nn.Linear(128, classes or 1),
        )
        optimiser = torch.optim.AdamW(
            model.parameters(),
            lr=trial.suggest_float("rate", 1e-4, 1e-2, log=True),
            weight_decay=trial.suggest_float("decay", 1e-6, 1e-1, log=True),
        )
        best, best_epoch, best_model = np.inf, 0, model
        for epoch in range(200):
            model.train()
            for rows in train[torch.randperm(len(train))].split(128):
                optimiser.zero_grad()
                loss(model(inputs[rows]), targets[rows]).backward()
                optimiser.step()
            with torch.no_grad():
                value = loss(model.eval()(inputs[val]), targets[val]).item()
            if value < best:
                best, best_epoch, best_model = value, epoch, copy.deepcopy(model)
            elif epoch - best_epoch >= 16:
                break
        trained.append(best_model)
        return best

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=0))
    study.optimize(objective, n_trials=24)

    @torch.no_grad()
    def predict(rows):
        outputs = trained[study.best_trial.number](encode(rows))
        return outputs.softmax(1).numpy() if classes else outputs[:, 0].numpy() * scale + shift

    return predict


def read(path):
    return pd.read_csv(path, keep_default_na=False, na_values=[""])


def as_in_training(columns, levels, rows):
    """Columns are numbered, since LightGBM refuses some characters in their names."""
    rows = rows[columns]
    for name, kind in levels.items():
        cells = rows[name].fillna("missing")
        rows[name] = cells.where(cells.isin(kind.categories)).astype(kind)
    return rows.set_axis([f"x{place}" for place in range(len(columns))], axis=1)


def fit(peer, task, target, path):
    """What encodes rows as they are read, and what predicts from those."""
    x = read(path)
    y, classes = x.pop(target).to_numpy(), 0
    levels = {
        name: pd.CategoricalDtype(sorted(set(x[name].fillna("missing"))))
        for name in x.select_dtypes(exclude="number")
    }
    if task == "classification":
        labels, y = np.unique(y, return_inverse=True)
        classes = len(labels)
    encode = partial(as_in_training, list(x), levels)
    train = {"lightgbm": lightgbm, "realmlp": realmlp, "optuna": optuna_mlp}[peer]
    return encode, train(encode(x), y if classes else y.astype(float), classes)


if __name__ == "__main__":
    *training, test, out = sys.argv[1:]
    encode, predict = fit(*training)
    np.save(out, predict(encode(read(test))))
