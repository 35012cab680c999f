import json
import random
import shutil
import subprocess
import sys
import warnings

import numpy as np
import pandas as pd
import pytest
import torch

import fitgap
from fitgap import InputError
from fitgap.api.prediction_files import write_predictions
from samples import customers, numbers


def test_a_loaded_run_predicts_as_the_result_did(classified, run):
    rows = customers(30, seed=2)
    pd.testing.assert_frame_equal(
        fitgap.load(run).predict_frame(rows), classified.predict_frame(rows), check_exact=True
    )
    assert {path.name for path in run.iterdir()} == {
        "model.json",
        "model.safetensors",
        "out_of_fold.csv",
        "report.html",
        "result.json",
        "test_predictions.csv",
    }
    assert json.loads((run / "result.json").read_text()) == classified.to_dict()


def test_a_prediction_depends_on_its_own_row_only(classified):
    rows = customers(30, seed=2)
    together = classified.predict_proba(rows)
    other = rows.iloc[::-1, ::-1].drop(columns="churn").assign(extra=1).rename(columns=str.title)
    np.testing.assert_allclose(classified.predict_proba(other)[::-1], together, atol=1e-6)
    np.testing.assert_allclose(classified.predict_proba(rows[4:5]), together[4:5], atol=1e-6)


def test_gaps_new_levels_and_wild_numbers_get_a_probability(classified):
    rows = customers(3).assign(
        city=["Oslo", None, ""], income=[np.nan, np.inf, -1e300], joined=None
    )
    with pytest.warns(UserWarning, match="empty in most rows|lie outside") as warned:
        np.testing.assert_allclose(classified.predict_proba(rows).sum(axis=1), 1)
    assert [str(each.message).split("'")[1] for each in warned] == ["city", "income", "joined"]


def test_a_row_that_gets_no_prediction_is_named(classified, tmp_path):
    (tmp_path / "new.csv").write_text(customers(5).to_csv(index=False) + "Source: a survey\n")
    with pytest.warns(UserWarning, match="No prediction for new.csv, row 7"):
        assert len(classified.predict(tmp_path / "new.csv")) == 5


def test_rows_that_cannot_be_read_are_refused(classified):
    with pytest.raises(InputError, match=r"No column 'income'.*fit again without it"):
        classified.predict(customers(3).drop(columns="income"))
    with pytest.raises(InputError, match="'lots' is not a number"):
        classified.predict(customers(3).assign(income="lots"))


@pytest.mark.parametrize(
    "labels", [(False, True), (2, 4), (0.5, 1.5), ("007", "010"), ("NA", "None")]
)
def test_labels_come_back_as_they_were(labels, tmp_path):
    frame = numbers(60).assign(y=lambda rows: np.where(rows.a > 0, *labels))
    fitgap.fit(frame, effort="quick", out=tmp_path)
    predictions = fitgap.load(tmp_path).predict(frame).tolist()
    assert {(type(label), label) for label in predictions} == {
        (type(label), label) for label in labels
    }
    assert np.mean(predictions == frame.y) > 0.85


def test_fit_is_silent_and_leaves_global_state_alone(capfd, tmp_path, monkeypatch, regressed):
    def state():
        legacy = np.random.get_state()[1].tolist()  # noqa: NPY002
        seeds = torch.get_rng_state().tolist(), legacy, random.getstate()
        return (
            seeds,
            torch.get_num_threads(),
            list(warnings.filters),
            float(torch.tensor(1e-40) * 1),
        )

    monkeypatch.chdir(tmp_path)
    frame, before = numbers(), state()
    with torch.no_grad():
        again = fitgap.fit(frame, "y", effort="quick")
    assert state() == before
    assert capfd.readouterr() == ("", "")
    assert not list(tmp_path.iterdir())
    assert again.to_dict() == regressed.to_dict()
    pd.testing.assert_frame_equal(frame, numbers())


def test_importing_fitgap_or_its_command_does_not_import_torch():
    code = "import sys, fitgap.cli.app; print({'torch', 'pandas'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_saving_replaces_a_run_but_keeps_other_files(regressed, run, tmp_path):
    folder = shutil.copytree(run, tmp_path / "run")
    (folder / "notes.txt").write_text("mine")
    regressed.save(folder)
    assert fitgap.load(folder).target.name == "y"
    assert (folder / "notes.txt").read_text() == "mine"


def test_a_full_disk_leaves_the_earlier_run_whole(regressed, run, tmp_path, monkeypatch):
    folder, written = shutil.copytree(run, tmp_path / "run"), []

    def fill_up(descriptor):
        written.append(descriptor)
        if len(written) == 3:
            raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", fill_up)
    with pytest.raises(InputError, match="No space left"):
        regressed.save(folder)
    assert {p.name: p.read_bytes() for p in folder.iterdir()} == {
        p.name: p.read_bytes() for p in run.iterdir()
    }


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("model.safetensors", "cut short", "damaged"),
        ("model.json", '{"format": "fitgap-run", "format_version": 1}', "damaged"),
        ("model.json", '{"format": "fitgap-run", "format_version": 99}', "newer fitgap"),
        ("model.json", '{"layers": []}', "not a fitgap run"),
    ],
)
def test_a_bad_run_is_named(name, content, message, run, tmp_path):
    folder = shutil.copytree(run, tmp_path / "run")
    (folder / name).write_text(content)
    with pytest.raises(InputError, match=message):
        fitgap.load(folder)


def test_no_cell_becomes_a_formula(tmp_path):
    cells = ["=1+1", "+cmd|x", "-2+3", "@SUM(A1)", " =1", "-1", "-", "<=50K"]
    write_predictions([pd.DataFrame({"=name": cells, "prediction": -1.5})], tmp_path / "out.csv")
    written = pd.read_csv(tmp_path / "out.csv", dtype=str)
    assert written["'=name"].tolist() == [f"'{cell}" for cell in cells[:5]] + cells[5:]
    assert set(written.prediction) == {"-1.5"}


def test_other_programs_spellings_predict_alike_or_are_named():
    frame = numbers(90).assign(flag=[True, False] * 45, code=["001", "002", "A"] * 30)
    frame["when"] = pd.date_range("2024-01-01", periods=90, freq="h", tz="Asia/Tokyo")
    result, rows = fitgap.fit(frame, "y", effort="quick"), frame[:2]
    respelt = rows.assign(flag=[1, 0], code=[1, 2], when=rows.when.dt.tz_convert("UTC").astype(str))
    np.testing.assert_array_equal(result.predict(respelt), result.predict(rows))
    with pytest.warns(UserWarning, match="Most values of 'flag', such as 'nein'"):
        result.predict(rows.assign(flag=["ja", "nein"]))
    with pytest.raises(InputError, match="no time zone"):
        result.predict(rows.assign(when=rows.when.dt.tz_localize(None)))
