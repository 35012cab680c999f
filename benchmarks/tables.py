"""Test scores and wall time of whole commands: fitgap beside its peers, on the same splits.

The folder holds NAME.csv files and an index.json with each table's `task` and `target`.
"""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss, root_mean_squared_error

from measure import FITGAP, PEERS_PYTHON, measure

HERE = Path(__file__).parent
PEERS = ("lightgbm", "realmlp", "optuna")
EFFORTS = {"fitgap": "standard", "quick": "quick"}
# The peers have no handling of names and IDs, so no tool gets them.
LEFT_OUT = {"titanic": ["Name", "Ticket", "Cabin", "PassengerId"]}


def split(path, folder, seed):
    """Drop identical rows, shuffle, and test on the first quarter."""
    frame = pd.read_csv(path, dtype=str, keep_default_na=False)
    frame = frame.drop(columns=LEFT_OUT.get(path.stem, [])).drop_duplicates()
    frame = frame.iloc[np.random.default_rng(seed).permutation(len(frame))]
    frame[len(frame) // 4 :].to_csv(folder / "train.csv", index=False)
    frame[: len(frame) // 4].to_csv(folder / "test.csv", index=False)
    return folder / "train.csv", folder / "test.csv"


def run_tool(tool, task, target, train, test, peers_python):
    """Seconds, and test predictions for this script to score."""
    folder = train.parent
    if tool in PEERS:
        out = folder / "predictions.npy"
        measured = measure(peers_python, HERE / "peers.py", tool, task, target, train, test, out)
        return measured.seconds, np.load(out)
    options = ["--target", target, "--task", task, "--test", test, "--effort", EFFORTS[tool]]
    measured = measure(FITGAP, "fit", train, *options, "--out", folder / tool)
    measure(FITGAP, "predict", folder / tool, test, "--out", folder / "predictions.csv")
    predictions = pd.read_csv(folder / "predictions.csv")
    if task == "regression":
        return measured.seconds, predictions["prediction"].to_numpy()
    return measured.seconds, predictions[sorted(predictions.columns[1:])].to_numpy()


def score(task, truth, predictions):
    if task == "regression":
        return {"loss": root_mean_squared_error(truth, predictions), "error": np.nan}
    labels = np.unique(truth, return_inverse=True)[1]
    return {
        "loss": log_loss(labels, predictions),
        "error": np.mean(predictions.argmax(1) != labels),
    }


def summarise(results):
    for quantity in ("loss", "error", "seconds"):
        table = results.pivot(index="table", columns="tool", values=quantity).dropna()
        if "fitgap" in table:
            ratios = np.exp(np.log(table.rdiv(table["fitgap"], axis=0)).mean())
            table.loc["fitgap / tool, geometric mean"] = ratios
        print(f"\n{quantity}\n{table.to_string(float_format='{:.5g}'.format)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tables", nargs="+", help="default: all")
    parser.add_argument("--tools", nargs="+", default=[*EFFORTS, *PEERS])
    parser.add_argument("--split-seed", type=int, default=0)
    parser.add_argument("--peers-python", default=PEERS_PYTHON)
    options = parser.parse_args()
    index, results = json.loads((options.folder / "index.json").read_text()), []
    for name in options.tables or sorted(index):
        task, target = index[name]["task"], index[name]["target"]
        with tempfile.TemporaryDirectory() as scratch:
            train, test = split(options.folder / f"{name}.csv", Path(scratch), options.split_seed)
            for tool in options.tools:
                seconds, predictions = run_tool(
                    tool, task, target, train, test, options.peers_python
                )
                scores = score(task, pd.read_csv(test)[target], predictions)
                results.append({"table": name, "tool": tool, "seconds": seconds, **scores})
                print(json.dumps(results[-1]), flush=True)
    summarise(pd.DataFrame(results))


if __name__ == "__main__":
    main()
