"""Rare classes and skewed targets, beside five-fold LightGBM on the same splits."""

import json
import sys
import tempfile
from pathlib import Path

import pandas as pd
from sklearn.metrics import average_precision_score, root_mean_squared_error

from measure import FITGAP, PEERS_PYTHON, measure
from tables import run_tool, split

RECALL = 0.9


def fit(train, test, target, *options):
    measure(
        FITGAP,
        "fit",
        train,
        "--test",
        test,
        "--target",
        target,
        *options,
        "--out",
        run := train.parent / "run",
    )
    return json.loads((run / "result.json").read_text())


def prices(tables, scratch):
    print("| Split | fitgap | LightGBM | Ratio | Log target |\n" + "| --- " * 5 + "|")
    for seed in range(5, 10):
        train, test = split(tables / "ames.csv", scratch, seed)
        found = fit(train, test, "price")
        _, peer = run_tool("lightgbm", "regression", "price", train, test, PEERS_PYTHON)
        ours, theirs = (
            found["final"]["test"]["loss"],
            root_mean_squared_error(pd.read_csv(test).price, peer),
        )
        figures = seed, ours, theirs, ours / theirs, found["target"]["log"]
        print("| {} | {:,.0f} | {:,.0f} | {:.3f} | {} |".format(*figures), flush=True)


def rare_class(tables, scratch):
    print("| Split | Average precision | LightGBM | Recall | Its interval |\n" + "| --- " * 5 + "|")
    adult = pd.read_csv(tables / "adult.csv", dtype=str, keep_default_na=False)
    rich, rest = (adult[(adult.income == ">50K") == side] for side in (True, False))
    for seed in range(2):
        thinned = pd.concat([rest, rich.sample(len(rest) // 49, random_state=seed)])
        thinned.to_csv(scratch / "rare.csv", index=False)
        train, test = split(scratch / "rare.csv", scratch, seed)
        found = fit(
            train,
            test,
            "income",
            "--metric",
            "average_precision",
            "--positive",
            ">50K",
            "--recall",
            RECALL,
        )["details"]
        _, peer = run_tool("lightgbm", "classification", "income", train, test, PEERS_PYTHON)
        theirs = average_precision_score(pd.read_csv(test).income == ">50K", peer[:, 1])
        recall = found["classes"][1]["recall"]
        figures = found["average_precision"], theirs, recall["value"], *recall["interval"]
        print(
            "| {} | {:.3f} | {:.3f} | {:.1%} | {:.1%} to {:.1%} |".format(seed, *figures),
            flush=True,
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for benchmark in prices, rare_class:
            benchmark(Path(sys.argv[1]), Path(folder))
