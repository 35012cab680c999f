import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import RidgeCV
from sklearn.metrics import log_loss, root_mean_squared_error, zero_one_loss

import fitgap
from fitgap.attribution.intervals import Estimate
from fitgap.data.dataset import Request, prepare
from fitgap.remedies.recipe import REMEDIES
from samples import SHARED, customers, numbers


@pytest.mark.parametrize("name", ["classified", "regressed"])
@pytest.mark.parametrize("score", ["loss", "error"])
def test_the_lines_add_up_to_baseline_minus_final(name, score, request):
    result = request.getfixturevalue(name).to_dict()
    lines = result["attribution"][score]
    assert list(lines)[:6] == ["calibration", *REMEDIES, "ensembling"]
    total = result["baseline"]["test"][score] - result["final"]["test"][score]
    assert sum(line["gain"] for line in lines.values()) == pytest.approx(total, abs=1e-9)
    assert all(
        line["interval"][0] <= line["gain"] <= line["interval"][1] for line in lines.values()
    )
    for remedy in REMEDIES:
        off = not result["final"]["recipe"][remedy]
        assert (lines[remedy]["reading"] == "not selected") == off
        assert not off or lines[remedy]["gain"] == 0


def test_a_small_noisy_table_goes_from_overfit_to_fixed(classified):
    study = classified.study
    assert study.diagnosis.verdict == "overfitting"
    assert study.baseline.train["error"] < 0.02
    assert (
        study.final.test["loss"]
        < study.references["constant"]["loss"]
        < study.baseline.test["loss"]
    )
    assert study.attribution["loss"]["calibration"].reading == "helped"
    assert study.attribution["error"]["calibration"].gain == 0


def test_what_was_scored_is_what_is_saved_and_test_labels_choose_nothing(tmp_path):
    train, test = customers(), customers(80, seed=1)
    scrambled = test.assign(churn=np.random.default_rng(0).permutation(test.churn))
    result = fitgap.fit(train, test=test, effort="quick", out=tmp_path / "true")
    fitgap.fit(train, test=scrambled, effort="quick", out=tmp_path / "scrambled")
    for name in ("model.safetensors", "model.json"):
        assert (tmp_path / "true" / name).read_bytes() == (
            tmp_path / "scrambled" / name
        ).read_bytes()
    model = fitgap.load(tmp_path / "true")
    assert result.study.final.test == pytest.approx(
        {
            "loss": log_loss(test.churn, model.predict_proba(test)),
            "error": zero_one_loss(test.churn, model.predict(test)),
        }
    )


def test_regression_scores_agree_with_scikit_learn():
    train, test = numbers(), numbers(400, seed=1)
    result = fitgap.fit(train, test=test, effort="quick")
    ridge = RidgeCV().fit(train.drop(columns="y"), train.y).predict(test.drop(columns="y"))
    rmse = {name: scores["loss"] for name, scores in result.study.references.items()}
    assert rmse["linear"] == pytest.approx(root_mean_squared_error(test.y, ridge), rel=0.02)
    assert rmse["constant"] == pytest.approx(np.sqrt(((test.y - train.y.mean()) ** 2).mean()))
    assert result.study.final.test["loss"] == pytest.approx(
        root_mean_squared_error(test.y, result.predict(test))
    )
    assert result.study.final.test["loss"] < 1.15 * 4


def test_pure_noise_is_not_learned():
    frame = numbers(400).assign(y=np.random.default_rng(5).integers(2, size=400))
    assert 0.66 < fitgap.fit(frame, effort="quick").study.final.test["loss"] < 0.74


def test_many_levels_and_dates_are_learned():
    rng = np.random.default_rng(0)
    shop, effect = rng.integers(150, size=1500), rng.normal(size=150)
    day = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(1000, size=1500), "D")
    frame = pd.DataFrame({"shop": [f"s{i}" for i in shop], "day": day})
    frame["y"] = effect[shop] + 2 * (day.day_of_week >= 5) + rng.normal(0, 0.1, 1500)
    assert fitgap.fit(frame, time="day").study.final.test["loss"] < 0.4


def test_an_underfitting_network_is_offered_more_capacity():
    stages = set()
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(2, size=(400, 3)), columns=["a", "b", "y"])
    result = fitgap.fit(frame, effort="quick", progress=lambda stage, done: stages.add(stage))
    assert result.study.diagnosis.verdict == "underfitting"
    assert "Adding capacity" in stages


@pytest.mark.parametrize(
    ("low", "high", "reading"),
    [
        (0.1, 0.3, "helped"),
        (-0.3, -0.1, "hurt"),
        (-0.005, 0.008, "no detectable effect"),
        (-0.005, 0.2, None),
    ],
)
def test_readings(low, high, reading):
    assert Estimate(0, (low, high)).reading(negligible=0.01) == reading


@pytest.mark.skipif(not SHARED.exists(), reason="needs the shared tables")
def test_german_credit():
    path = SHARED / "tables" / "credit_g.csv"
    study = fitgap.fit(path, "class").study
    assert study.rows == {"train": 750, "test": 250}
    assert (prepare(path, None, Request("class"), 0).test.labels == 0).sum() == 75
    assert study.diagnosis.verdict == "overfitting"
    assert study.final.test["loss"] < 0.55


def test_only_a_recipe_without_early_stopping_is_retrained_on_every_row(classified):
    stages, frame = set(), numbers().assign(y=lambda rows: rows.a * rows.b)
    result = fitgap.fit(frame, effort="quick", progress=lambda stage, done: stages.add(stage))
    assert not result.study.recipe.early_stopping
    assert "Using every training row" in stages
    assert classified.study.recipe.early_stopping
    for model, retrained in ((result, True), (classified, False)):
        assert sum(model.ensemble.shares) == pytest.approx(1)
        assert (model.ensemble.shares[-1] == 1 / 3) == retrained
