"""Start-up, reading, predicting and report writing, through each interface, on generated tables."""

import subprocess
import sys
import tempfile
import timeit
from pathlib import Path

import numpy as np
import pandas as pd

import fitgap
from fitgap.data.columns import describe_column
from fitgap.sheets.files import read_table
from measure import FITGAP, PEERS_PYTHON, measure

SERVING = Path(__file__).with_name("serving.py")
PYTHONS = {"estimator": sys.executable, "lightgbm": PEERS_PYTHON, "realmlp": PEERS_PYTHON}


def table(rows, seed):
    """14 numbers, six categories and a target."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.lognormal(size=(rows, 14)).round(4)).add_prefix("x")
    for levels in (2, 3, 5, 12, 30, 100):
        frame[f"kind{levels}"] = "level " + pd.Series(rng.integers(levels, size=rows)).astype(str)
    score = np.log(frame.x0) * np.log(frame.x1) + np.sin(frame.x2) + (frame.kind3 == "level 0")
    return frame.assign(y=np.where(score + rng.logistic(size=rows) / 2 > 1, "yes", "no"))


def best(call, repeat):
    return min(timeit.repeat(call, number=1, repeat=repeat))


def show(job, ours, peers):
    cells = (f"{name} {seconds:.3g} s ({seconds / ours:.2f}x)" for name, seconds in peers.items())
    print(f"| {job} | {ours:.3g} s | {', '.join(cells)} |", flush=True)


def read_typed(path):
    """As far as pandas goes: each column's kind is known, and its numbers are read."""
    found = read_table(path)
    return [describe_column(found, name, np.arange(len(found))) for name in found.columns]


def predicting(folder, path, size, repeat):
    def serve(tool, job):
        return PYTHONS.get(tool, sys.executable), SERVING, tool, folder / tool, job, path

    def whole(*command):
        return min(measure(*command).seconds for _ in range(repeat))

    def loaded(tool):
        return float(
            subprocess.check_output(serve(tool, "frame"), stderr=subprocess.DEVNULL).split()[-1]
        )

    ours = whole(FITGAP, "predict", folder / "fitgap", path, "--out", folder / "predictions.csv")
    peers = {peer: whole(*serve(peer, "file")) for peer in ("lightgbm", "realmlp")}
    show(f"`fitgap predict`, {size}", ours, peers)
    peers = {peer: loaded(peer) for peer in peers}
    show(f"`Model.predict_proba`, {size}", loaded("fitgap"), peers)
    show(f"`FitgapClassifier.predict_proba`, {size}", loaded("estimator"), peers)


def main(folder):
    train, one, many = (folder / f"{name}.csv" for name in ("train", "one", "many"))
    table(3000, 0).to_csv(train, index=False)
    for path, rows in (one, 1), (many, 1_000_000):
        table(rows, 1).drop(columns="y").to_csv(path, index=False)
    print("| Job | fitgap | Peers (fitgap's speed-up) |\n| --- | --- | --- |")
    show("`fitgap --help`", min(measure(FITGAP, "--help").seconds for _ in range(3)), {})
    for path, size in (train, "3,000 rows"), (many, "a million rows"):
        peers = {"pandas": best(lambda path=path: pd.read_csv(path), 3)}
        show(f"Reading a CSV, {size}", best(lambda path=path: read_typed(path), 3), peers)
    fits = {
        tool: measure(python, SERVING, tool, folder / tool, "fit", train).seconds
        for tool, python in PYTHONS.items()
    }
    show("`FitgapClassifier.fit`, 3,000 rows, with start-up", fits.pop("estimator"), fits)
    result = fitgap.fit(train, test=table(1000, 2))
    for which in "first", "later":
        show(
            f"Saving a run and its report, {which}",
            best(lambda: result.save(folder / "fitgap"), 1),
            {},
        )
    predicting(folder, one, "one row", 3)
    predicting(folder, many, "a million rows", 1)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if sys.argv[1:] else scratch))
