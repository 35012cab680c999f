"""The whole of `fit`, on a model of your own.

From a terminal: fitgap fit DATA.csv --model examples/own_model.py:build
"""

from sklearn.datasets import load_breast_cancer
from torch import nn

import fitgap


def build(inputs, outputs):
    return nn.Sequential(nn.Linear(inputs, 128), nn.GELU(), nn.Linear(128, outputs))


if __name__ == "__main__":
    table = load_breast_cancer(as_frame=True).frame
    print(fitgap.fit(table, target="target", model=build, effort="quick", out="own-model-run"))
    print(fitgap.load("own-model-run", model=build).predict(table.head()))
