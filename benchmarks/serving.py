"""Predict with one tool, in that tool's environment. `interfaces.py` runs it.

Usage: serving.py PEER MODEL fit TRAIN.csv | TOOL MODEL file ROWS.csv | TOOL MODEL frame ROWS.csv
"""

import pickle
import sys
import timeit
from pathlib import Path

import pandas as pd

import peers


def load(tool, model):
    if tool == "fitgap":
        import fitgap

        return fitgap.load(model).predict_proba
    encode, predict = pickle.loads(Path(model).read_bytes())
    if tool == "estimator":
        return predict
    return lambda rows: predict(encode(rows))


def fit(tool, model, path):
    if tool == "estimator":
        import fitgap

        rows = peers.read(path)
        fitted = None, fitgap.FitgapClassifier().fit(rows, rows.pop("y")).predict_proba
    else:
        fitted = peers.fit(tool, "classification", "y", path)
    Path(model).write_bytes(pickle.dumps(fitted))


def file(tool, model, path):
    probabilities = load(tool, model)(peers.read(path))
    found = pd.DataFrame(probabilities).assign(prediction=probabilities.argmax(axis=1))
    found.to_csv(Path(path).with_suffix(".out"), index=False)


def frame(tool, model, path):
    """Prints the seconds of a call, once all is loaded."""
    predict, rows = load(tool, model), peers.read(path)
    predict(rows[:1])
    print(min(timeit.repeat(lambda: predict(rows), number=1, repeat=50 if len(rows) == 1 else 1)))


if __name__ == "__main__":
    tool, model, job, path = sys.argv[1:]
    {"fit": fit, "file": file, "frame": frame}[job](tool, model, path)
