import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.metrics import log_loss
from torch import nn

import fitgap
from samples import customers, hooks, numbers, prices

# It reads the file, and nothing of fitgap's.
ALONE = """
import json, sys, numpy, onnxruntime
session, given = onnxruntime.InferenceSession(sys.argv[1]), numpy.load(sys.argv[2])
feed = {name: a.astype(object) if a.dtype.kind == "U" else a for name, a in given.items()}
outputs = {out.name: a.tolist() for out, a in zip(session.get_outputs(), session.run(None, feed))}
assert not {"torch", "fitgap", "pandas"} & set(sys.modules)
print(json.dumps(outputs | json.loads(session.get_modelmeta().custom_metadata_map["fitgap"])))
"""


def in_onnxruntime(model, feed, folder, **options):
    path = fitgap.export(model, folder / "model.onnx", **options).path
    assert b"/fitgap/" not in path.read_bytes()  # no path of this machine
    np.savez(folder / "feed.npz", **feed)
    command = [sys.executable, "-c", ALONE, path, folder / "feed.npz"]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


def messy(rows, seed):
    """With hours, many levels, and a word among numbers."""
    rng, frame = np.random.default_rng(seed), customers(rows, seed)
    return frame.assign(
        joined=frame.joined + pd.to_timedelta(rng.integers(24 * 60, size=rows), "min"),
        shop=[f"Laden {each}" for each in rng.integers(60 + 9 * seed, size=rows)],
        dose=np.where(
            rng.random(rows) < 0.1, "<5", rng.normal(50, 9 + 90 * seed, rows).round(1).astype(str)
        ),
    )


def as_feed(frame):
    days = (frame.joined - pd.Timestamp(0)) / pd.Timedelta(days=1)
    feed = {name: frame[name].to_numpy(float) for name in ("income", "rate", "visits")}
    feed |= {name: frame[name].to_numpy(str) for name in ("city", "shop")}
    dose = {
        "dose": pd.to_numeric(frame.dose, errors="coerce"),
        "dose (word)": frame.dose.to_numpy(str),
    }
    return feed | dose | {"joined": days}


def mlp(inputs, outputs):
    return nn.Sequential(
        nn.Linear(inputs, 8), nn.BatchNorm1d(8), nn.ReLU(), nn.Linear(8, 1), nn.Sigmoid()
    )


@pytest.mark.parametrize(
    "options",
    [
        {"recall": 0.9, "remedies": "none"},
        {"model": mlp, "effort": "quick", "metric": "balanced_accuracy"},
    ],
)
@pytest.mark.usefixtures("brief")
@pytest.mark.filterwarnings("ignore:Most values of .* lie outside")
def test_a_table_of_every_kind_of_column(options, tmp_path):
    result, new = fitgap.fit(messy(400, 0), "churn", **options), messy(300, 1)
    found = in_onnxruntime(result, as_feed(new), tmp_path)
    np.testing.assert_allclose(found["probabilities"], result.predict_proba(new), 0, 1e-5)
    assert found["prediction"] == result.predict(new).tolist()
    assert found["test_scores"]["log loss"] == result.study.final.test["loss"]


def test_one_member_has_a_score_of_its_own(classified, run, tmp_path):
    test = customers().iloc[classified.test_predictions.row - 1]
    feed = as_feed(test.assign(shop="", dose=""))
    found = in_onnxruntime(
        run, {name: feed[name] for name in test.columns[:-1]}, tmp_path, single=True
    )
    assert found["networks"] == 1
    assert found["test_scores"]["log loss"] == pytest.approx(
        log_loss(test.churn, found["probabilities"]), abs=1e-5
    )


def test_a_logged_target_keeps_its_units_and_its_bounds(tmp_path):
    result, new = (
        fitgap.fit(prices(), effort="quick", metric="mae"),
        prices(99, 1).assign(a=lambda t: t.a**3),
    )
    found = in_onnxruntime(result, dict(new.drop(columns="y")), tmp_path)
    np.testing.assert_allclose(found["prediction"], result.predict(new), 1e-5)


@pytest.mark.usefixtures("brief")
def test_a_target_far_from_zero_loses_no_digits(tmp_path):
    table = numbers().assign(y=lambda t: t.y + 1_700_000_070.5)
    result = fitgap.fit(table, effort="quick", remedies="none")
    found = in_onnxruntime(result, dict(table.drop(columns="y")), tmp_path)
    np.testing.assert_allclose(found["prediction"], result.predict(table), 0, 1e-5 * table.y.std())


@pytest.mark.parametrize("backbone", [None, "resnet18.a1_in1k"])
@pytest.mark.usefixtures("brief")
def test_images(backbone, seen, tmp_path):
    result = (
        fitgap.fit(hooks(45), backbone=backbone, image_size=32, effort="quick", images="photos")
        if backbone
        else seen[0]
    )
    images = hooks(12, side=20, seed=2)["images"]
    stretched = [
        np.array(Image.fromarray(each).resize((32, 32), Image.Resampling.BICUBIC))
        for each in images
    ]
    found = in_onnxruntime(result, {"images": stretched}, tmp_path)
    assert "32 by 32" in found["inputs"]["images"]["meaning"]
    assert len(result.study.images.views) > 1
    np.testing.assert_allclose(found["probabilities"], result.predict_proba(images), 0, 1e-5)
