import json
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from samples import customers, hooks, save_folder


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.usefixtures("brief")
def test_a_messy_file_gives_the_result_of_a_clean_one(fitgap, tmp_path):
    text = customers().to_csv(index=False, sep=";", decimal=",", date_format="%d.%m.%Y")
    (tmp_path / "messy").mkdir()
    (tmp_path / "messy/data.csv").write_bytes(f"Kunden\r\n\r\n{text}".encode("cp1252"))
    clean, messy = (
        json.loads(fitgap("fit", path, "--target", "churn", "--effort", "quick", "--json")[1])
        for path in ("data.csv", "messy/data.csv")
    )
    assert (clean.pop("run"), messy.pop("run")) == ("data-run", "data-run-2")
    assert clean == messy


def test_predict_writes_a_row_per_row_in_order(fitgap, run, classified):
    assert fitgap("predict", run, "data.csv", "--out", "new/p.csv", "--keep", "city")[0] == 0
    written = pd.read_csv("new/p.csv")
    assert list(written) == ["city", "prediction", "p_no", "p_yes"]
    assert written.city.tolist() == customers().city.tolist()
    np.testing.assert_allclose(written[["p_no", "p_yes"]], classified.predict_proba(customers()))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("fit data.csv --target chrun --out run", "Did you mean 'churn'?"),
        ("fit gone.csv --out run", "No such file"),
        ("fit theirs", "holds no image"),
        ("fit data.csv --out theirs", "not a fitgap run"),
        ("fit data.csv --out data.csv", "Cannot write"),
        ("fit data.csv --device gpu", "cannot use the device"),
        ("fit data.csv --seed -1", "0 or more"),
        ("predict theirs data.csv --out p.csv", "not a fitgap run"),
        ("predict run data.csv --out data.csv", "is the input"),
        ("predict run data.csv --out run/model.json", "FILE.csv"),
        ("augment data.csv --out sheet.png", "Expected images"),
        ("augment theirs --out sheet.jpg", "FILE.png"),
    ],
)
def test_bad_input_gets_one_line_and_changes_nothing(
    arguments, message, fitgap, run, tmp_path, monkeypatch
):
    monkeypatch.delattr("fitgap.training.engine.train")
    shutil.copytree(run, "run")
    (tmp_path / "theirs").mkdir()
    (tmp_path / "theirs/model.json").write_text('{"format": "layers-model"}')
    before = contents(tmp_path)
    status, out, err = fitgap(*arguments.split())
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err
    assert contents(tmp_path) == before


def test_the_demo_as_a_process(tmp_path):
    done = subprocess.run(
        [sys.executable, "-m", "fitgap", "demo"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        check=True,
    )
    assert done.stderr == ""
    assert 15 < len(done.stdout.splitlines()) < 32
    assert (
        json.loads((tmp_path / "demo-run/result.json").read_text())["final"]["test"]["error"] < 0.07
    )


def test_predict_names_each_image(fitgap, seen):
    seen[0].save("run")
    assert fitgap("predict", "run", seen[1], "--out", "p.csv")[0] == 0
    pd.testing.assert_frame_equal(pd.read_csv("p.csv"), seen[0].predict_frame(seen[1]))
    files = [str(seen[1] / name) for name in ("ring/002.png", "right/001.png")]
    assert fitgap("predict", "run", *files, "--out", "p.csv")[0] == 0
    assert pd.read_csv("p.csv")["image"].tolist() == files


def test_the_sheet_has_originals_on_the_left_and_never_replaces_one(fitgap, tmp_path):
    arrays = hooks(3, 96)
    save_folder(tmp_path / "few", arrays)
    assert fitgap("augment", "few", "--out", "sheet.png", "--images", "digits")[0] == 0
    sheet, first = np.asarray(Image.open("sheet.png"), int), arrays["images"][0]
    assert sheet.shape == (296, 808, 3)
    assert np.abs(sheet[:96, :96] - first).mean() < 2 < np.abs(sheet[:96, -96:] - first).mean()
    status, _, error = fitgap("augment", "few", "--out", "few/left/000.png")
    assert (status, "is one of the images" in error) == (2, True)


@pytest.mark.usefixtures("two_cores")
def test_an_own_model_is_fitted_from_its_file_and_needed_again(fitgap, tmp_path):
    (tmp_path / "code").mkdir()
    (tmp_path / "code/sizes.py").write_text("WIDTH = 16")
    (tmp_path / "code/net.py").write_text(
        "from sizes import WIDTH\nfrom torch import nn\n"
        "def build(a, b):\n    print('building')\n"
        "    return nn.Sequential(nn.Linear(a, WIDTH), nn.ReLU(), nn.Linear(WIDTH, b))"
    )
    model = "--model", "code/net.py:build"
    status, out, _ = fitgap("fit", "data.csv", *model, "--effort", "quick", "--json")
    assert (status, json.loads(out)["network"]["factory"]) == (0, "net.py:build")
    assert "holds no code" in fitgap("predict", "data-run", "data.csv", "--out", "p.csv")[2]
    assert fitgap("predict", "data-run", "data.csv", "--out", "p.csv", *model)[0] == 0
    assert "It has build" in fitgap("fit", "data.csv", "--model", "code/net.py:bild")[2]


@pytest.mark.usefixtures("brief")
def test_explain_takes_the_options_of_fit(fitgap, tmp_path):
    words = "explain", "data.csv", "--drop", "joined", "--effort", "quick"
    status, out, _ = fitgap(*words, "--json")
    found = json.loads(out)
    assert (status, found["run"], "joined" in found["fit"]["features"]) == (
        0,
        "data-explained",
        False,
    )
    assert found["more_data"]["2x"].keys() == {"loss", "interval"}
    assert "Can it memorise?" in fitgap(*words, "--out", "data-explained")[1]
    assert "goal is a test loss" in fitgap(*words, "--goal", "-1")[2]
