"""Fit one peer on a training table and write its test predictions. Runs in the peers' environment.

Usage: peers.py PEER TASK TARGET TRAIN.csv TEST.csv OUT.npy
Class probabilities are written in the sorted order of the labels.
"""

import copy
import sys

import numpy as np
import pandas as pd


def lightgbm(x, y, test, classes):
    import lightgbm as lgb
    from sklearn.model_selection import KFold, StratifiedKFold

    # LightGBM refuses some characters in column names.
    x, test = (frame.set_axis(range(frame.shape[1]), axis=1) for frame in (x, test))
    folds = (StratifiedKFold if classes else KFold)(5, shuffle=True, random_state=0)
    predictions = []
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
        predictions.append(model.predict_proba(test) if classes else model.predict(test))
    return np.mean(predictions, axis=0)


def realmlp(x, y, test, classes):
    from pytabkit import RealMLP_TD_Classifier, RealMLP_TD_Regressor

    medians = x.median(numeric_only=True)  # RealMLP accepts no missing numbers
    x, test = x.fillna(medians), test.fillna(medians)
    common = {"n_cv": 5, "random_state": 0, "device": "cpu"}
    if classes:
        model = RealMLP_TD_Classifier(val_metric_name="cross_entropy", use_ls=False, **common)
        return model.fit(x, y).predict_proba(test)
    return RealMLP_TD_Regressor(**common).fit(x, y).predict(test)


def optuna_mlp(x, y, test, classes):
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
    with torch.no_grad():
        outputs = trained[study.best_trial.number](encode(test))
    return outputs.softmax(1).numpy() if classes else outputs[:, 0].numpy() * scale + shift


def main(peer, task, target, train_path, test_path, out):
    x, test = (
        pd.read_csv(path, keep_default_na=False, na_values=[""]) for path in (train_path, test_path)
    )
    y, test = x.pop(target).to_numpy(), test.drop(columns=target)
    for name in x.select_dtypes(exclude="number"):
        levels = pd.CategoricalDtype(sorted(set(x[name].fillna("missing"))))
        for frame in (x, test):
            cells = frame[name].fillna("missing")
            frame[name] = cells.where(cells.isin(levels.categories)).astype(levels)
    classes = 0
    if task == "classification":
        labels, y = np.unique(y, return_inverse=True)
        classes = len(labels)
    fit = {"lightgbm": lightgbm, "realmlp": realmlp, "optuna": optuna_mlp}[peer]
    np.save(out, fit(x, y if classes else y.astype(float), test, classes))


if __name__ == "__main__":
    main(*sys.argv[1:])
