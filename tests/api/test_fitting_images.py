import json
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from sklearn.datasets import load_digits
from sklearn.metrics import log_loss

import fitgap
from fitgap import InputError
from fitgap.api.model_files import model_files
from fitgap.study.images import planning
from fitgap.training.ensemble import Ensemble
from samples import customers, hooks

BACKBONE = "resnet18.a1_in1k"


def lines_add_up(result):
    for key in ("loss", "error"):
        total = sum(line["gain"] for line in result["attribution"][key].values())
        fall = result["baseline"]["test"][key] - result["final"]["test"][key]
        assert total == pytest.approx(fall, abs=1e-9)


def test_it_learns_and_finds_that_mirroring_changes_the_label(seen):
    result = seen[0].to_dict()
    assert result["final"]["test"]["error"] < 0.05
    lines_add_up(result)
    readings = {family["name"]: family["reading"] for family in result["images"]["families"]}
    assert readings["mirror"] == readings["turn"] == "changes the label"
    assert "crop" in result["network"]["families"]
    assert "mirror" not in str([result["network"], result["images"]["views"]])
    worst = result["images"]["mistakes"][0]
    assert (worst["image"], worst["label"], worst["prediction"]) == (
        "new/ring/000.png",
        "ring",
        "left",
    )


def test_what_was_scored_is_what_is_saved(seen, tmp_path):
    result, test = seen
    model = fitgap.load(result.save(tmp_path / "run"))
    frame = model.predict_frame(test)
    assert list(frame) == ["image", "prediction", "p_left", "p_right", "p_ring"]
    truth = frame["image"].str.split("/").str[0]
    assert log_loss(truth, frame.iloc[:, 2:]) == pytest.approx(
        result.study.final.test["loss"], 1e-4
    )
    path = test / frame["image"][7]
    with Image.open(path) as image:
        planes = np.array(image).transpose(2, 0, 1)
        assert len(model.predict([planes, torch.from_numpy(planes)])) == 2
        for one in (path, image, np.asarray(image), planes, [image, path], pd.Series([str(path)])):
            np.testing.assert_allclose(
                model.predict_proba(one)[0], model.predict_proba(test)[7], atol=1e-5
            )


def test_an_unreadable_image_keeps_its_row(seen, tmp_path):
    result, test = seen
    shutil.copy(test / "ring" / "002.png", tmp_path / "b.png")
    (tmp_path / "a.png").write_bytes(b"nothing")
    with pytest.warns(UserWarning, match=r"a\.png"):
        frame = result.predict_frame(tmp_path)
    assert frame.iloc[0, 1:].isna().all()
    assert frame["prediction"][1] == "ring"
    with pytest.raises(InputError, match=r"a\.png"):
        result.predict(tmp_path / "a.png")


@pytest.mark.usefixtures("brief")
@pytest.mark.usefixtures("two_cores")
def test_test_images_choose_nothing_and_no_global_state_changes():
    state, threads = torch.get_rng_state(), torch.get_num_threads()
    tests = hooks(30, seed=1), hooks(40, 24, seed=2) | {"labels": np.array(["ring", "left"] * 20)}
    runs = [fitgap.fit(hooks(45), test=test, images="digits", effort="quick") for test in tests]
    assert model_files(runs[0]) == model_files(runs[1])
    assert runs[0].study.network.families == ("crop", "rotate", "elastic")
    assert torch.equal(state, torch.get_rng_state())
    assert threads == torch.get_num_threads()


def test_the_advice_to_use_a_backbone_comes_before_training(hook_folder, monkeypatch):
    monkeypatch.delattr("fitgap.training.engine.train")
    heard = []
    with pytest.raises(AttributeError, match="train"):
        fitgap.fit(hook_folder, images="photos", advise=heard.append)
    command = (
        f"fitgap fit {hook_folder} --images photos --backbone vit_small_patch14_dinov2.lvd142m"
    )
    assert heard[0].fix.endswith(command)


def test_a_frozen_backbone_loads_offline(tmp_path, monkeypatch):
    # As in a large data set, the budget reaches only some of the images.
    monkeypatch.setattr(planning, "_VIEWS_BUDGET", {"quick": 0})
    monkeypatch.setattr(planning, "_FEWEST_VARIED", 12)
    test = hooks(30, seed=1)
    options = {"backbone": BACKBONE, "image_size": 64, "effort": "quick", "out": tmp_path / "run"}
    result = fitgap.fit(hooks(120), test=test, **options)
    assert result.study.images.backbone_use == "frozen"
    assert result.study.images.families[1].reading == "changes the label"
    assert result.study.final.test["error"] < 0.3
    lines_add_up(result.to_dict())
    np.savez(tmp_path / "test.npz", images=test["images"])
    command = [sys.executable, "-m", "fitgap", "predict", "run", "test.npz", "--out", "p.csv"]
    subprocess.run(
        command, cwd=tmp_path, check=True, env={"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path)}
    )
    loss = log_loss(test["labels"], pd.read_csv(tmp_path / "p.csv").iloc[:, 2:])
    assert loss == pytest.approx(result.study.final.test["loss"], 1e-4)

    description = json.loads((tmp_path / "run/model.json").read_text())
    description["backbone"]["name"] = f"local-dir:{tmp_path}"
    (tmp_path / "run/model.json").write_text(json.dumps(description))
    with pytest.raises(InputError, match="no pretrained model"):
        fitgap.load(tmp_path / "run").predict(test)


@pytest.mark.slow
def test_a_backbone_is_tuned_where_that_is_affordable_and_better(tmp_path):
    digits = load_digits()
    train, test = (
        {"images": digits.images[rows] / 16, "labels": digits.target[rows]}
        for rows in (slice(0, 1400, 7), slice(1, 1400, 7))
    )
    result = fitgap.fit(train, test=test, backbone=BACKBONE, image_size=32, images="digits")
    assert result.study.images.backbone_use == "tuned"
    tuned = result.ensemble.teams[0]
    first_layers = tuned.weights["backbone.conv1.weight"]
    assert not torch.equal(first_layers[0], first_layers[1])
    alone = replace(result, ensemble=Ensemble.of(result.ensemble.objective, tuned), backbone=None)
    assert np.mean(alone.predict(test) != test["labels"]) < result.study.baseline.test["error"]
    lines_add_up(result.to_dict())
    loss = log_loss(test["labels"], fitgap.load(result.save(tmp_path / "run")).predict_proba(test))
    assert loss == pytest.approx(result.study.final.test["loss"], 1e-4)


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        (hooks(12), {}, "at least 20"),
        (hooks(30) | {"labels": np.zeros(30)}, {}, "nothing to learn"),
        (hooks(30), {"time": "t"}, "--time does not apply to images"),
        (hooks(30), {"task": "regression"}, "--task regression"),
        (hooks(30), {"images": "cats"}, "photos, digits, overhead"),
        (hooks(30), {"image_size": 2}, "16 to 1024"),
        (hooks(30), {"test": customers()}, "must be images"),
        (hooks(30), {"backbone": "resnet18.a1_in1"}, "Did you mean 'resnet18.a1_in1k'"),
        (customers(), {"backbone": BACKBONE}, "--backbone does not apply to a table"),
    ],
)
def test_bad_requests_are_named(data, options, cause):
    with pytest.raises(InputError, match=cause):
        fitgap.fit(data, **options)


def test_a_model_refuses_the_other_kind_of_data(seen, classified):
    with pytest.raises(InputError, match="Expected images"):
        seen[0].predict(customers())
    with pytest.raises(InputError, match="fitted on a table"):
        classified.predict(seen[1])
