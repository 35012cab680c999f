import json

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import fitgap
from fitgap.api.prediction_files import write_predictions
from fitgap.report import sentences
from fitgap.study import timing
from fitgap.study.trials import Trials
from samples import customers, hooks, numbers, prices, rare


@pytest.fixture(scope="module")
def alarm(tmp_path_factory):
    run = tmp_path_factory.mktemp("alarm")
    return fitgap.fit(rare(), effort="quick", recall=0.8, refit=True, out=run), run


@pytest.mark.parametrize(
    ("data", "metric", "key", "expected"),
    [
        (rare, "auc", "auc", lambda t: metrics.roc_auc_score(t.actual == "fraud", t.p_fraud)),
        (rare, "f1", "f1", lambda t: metrics.f1_score(t.actual, t.prediction, pos_label="fraud")),
        (
            rare,
            "balanced_accuracy",
            "balanced_accuracy",
            lambda t: metrics.balanced_accuracy_score(t.actual, t.prediction),
        ),
        (
            prices,
            "rmsle",
            "rmsle",
            lambda t: metrics.root_mean_squared_log_error(t.actual, t.prediction),
        ),
        (numbers, metrics.r2_score, "r2_score", lambda t: metrics.r2_score(t.actual, t.prediction)),
    ],
)
def test_the_metric_is_scored_as_saved_and_its_gains_add_up(data, metric, key, expected):
    result = fitgap.fit(data(), metric=metric, effort="quick")
    found, sign = result.to_dict(), 1 if result.study.metrics[key].rises else -1
    before, after = (found[stage]["test"][key] for stage in ("baseline", "final"))
    assert (found["metric"], after) == (key, pytest.approx(expected(result.test_predictions)))
    assert sign * (after - found["references"]["constant"][key]) > 0.25
    for name, lines in found["attribution"].items():
        change = found["final"]["test"][name] - found["baseline"]["test"][name]
        total = sum(line["gain"] for line in lines.values())
        assert total == pytest.approx(
            change if found["metrics"][name]["rises"] else -change, abs=1e-9
        )
    assert sentences.amount(result.study, key, before) in sentences.outcome(result.study)


def test_a_temperature_is_not_credited_with_a_ranking_of_two_classes(alarm):
    line = alarm[0].study.attribution["average_precision"]["calibration"]
    assert (line.gain, line.reading) == (0, "not applicable")


def test_the_metric_drives_the_stopping_and_the_search():
    """Asked for the worst error, it must keep untrained weights."""
    perverse = metrics.make_scorer(metrics.mean_absolute_error, greater_is_better=True)
    study = fitgap.fit(numbers(), metric=perverse, effort="quick").study
    assert (study.recipe.early_stopping > 0, study.final.kept_epoch) == (True, 0)
    assert study.final.test["loss"] > 0.8 * study.references["constant"]["loss"]


def test_the_threshold_is_chosen_out_of_fold_saved_and_used(alarm):
    result, run = alarm
    found, new = result.to_dict()["details"], rare(20_000, seed=5)
    held_out = pd.read_csv(run / "out_of_fold.csv")
    positives = held_out[held_out.actual == "fraud"]
    assert 0.8 <= (positives.p_fraud >= found["threshold"]["value"]).mean() < 0.83
    predicted = fitgap.load(run).predict_frame(new)
    assert (
        (predicted.p_fraud >= found["threshold"]["value"]) == (predicted.prediction == "fraud")
    ).all()
    assert (predicted.prediction[new.y == "fraud"] == "fraud").mean() == pytest.approx(
        0.8, abs=0.08
    )


def test_the_details_are_those_of_the_kept_predictions(alarm):
    result, run = alarm
    found, kept = result.to_dict(), pd.read_csv(run / "test_predictions.csv")
    again = fitgap.load(run).predict_frame(rows := rare().iloc[kept.row - 1])
    assert (kept.actual.tolist(), kept.prediction.tolist()) == (
        rows.y.tolist(),
        again.prediction.tolist(),
    )
    assert sorted([*kept.row, *result.out_of_fold.row]) == [*range(1, 3001)]
    assert found["final"]["test"]["error"] == pytest.approx((kept.actual != kept.prediction).mean())
    assert (
        found["details"]["confusion"]
        == metrics.confusion_matrix(kept.actual, kept.prediction).tolist()
    )
    precisions, recalls, *_ = metrics.precision_recall_fscore_support(kept.actual, kept.prediction)
    for name, expected in (("precision", precisions), ("recall", recalls)):
        assert [each[name]["value"] for each in found["details"]["classes"]] == pytest.approx(
            expected
        )
    assert [*sentences.shown_metrics(result.study)] == ["loss", "average_precision"]


@pytest.mark.usefixtures("brief")
def test_test_labels_choose_no_threshold_and_few_positives_are_named():
    test, options = rare(200, seed=3), {"effort": "quick", "precision": 0.999, "metric": "error"}
    first, second = (
        fitgap.fit(rare(600), test=each, **options)
        for each in (test, test.assign(y=test.y[::-1].to_numpy()))
    )
    assert first.ensemble.decision == second.ensemble.decision
    assert "few_test_positives" in [each["code"] for each in first.to_dict()["findings"]]
    assert sentences.outcome(first.study).startswith("Test log loss")


@pytest.mark.filterwarnings("ignore:Most values of .* lie outside")
def test_a_refit_sees_every_row_and_says_that_it_is_unscored(alarm, classified, tmp_path):
    result, run = alarm
    refit, new = fitgap.load(run / "refit"), rare(5000, seed=5)
    assert (refit.is_refit, refit.scores, "unscored" in repr(refit)) == (True, {}, True)
    assert json.loads((run / "result.json").read_text())["refit"]["scored"] is False
    losses = [metrics.log_loss(new.y, each.predict_proba(new)) for each in (refit, result)]
    assert losses[0] != losses[1] == pytest.approx(losses[0], rel=0.08)
    # Only the test rows show this corner, so only a refit can know it.
    corner = numbers(200).assign(c=9.0, y=130.0)
    taught = fitgap.fit(numbers(), test=corner, effort="quick", refit=True)
    assert (
        np.abs(taught.refit.predict(corner) - 130).mean() < 6 < 15 < taught.study.final.test["loss"]
    )
    classified.save(result.save(tmp_path))
    assert not (tmp_path / "refit").exists()


@pytest.mark.filterwarnings("ignore:Most values of .* lie outside")
def test_a_skewed_target_is_logged_bounded_and_predicted_in_its_own_units(regressed):
    train, new = prices(), prices(500, seed=1)
    result = fitgap.fit(train, metric="mae", effort="quick")
    found, predicted = result.to_dict(), result.predict(new)
    assert (found["target"]["log"], regressed.to_dict()["target"]["log"]) == (True, False)
    assert np.median(predicted / new.y) == pytest.approx(1, abs=0.1)
    wild = result.predict(new.assign(a=[1e9, -1e9] * 250, b=[-1e9, 1e9] * 250, c=[1e9, -1e9] * 250))
    assert 0 < wild.min() < wild.max() < 1.2 * train.y.max()
    misses = (result.test_predictions.actual - result.test_predictions.prediction).abs()
    assert found["details"]["mae"] == pytest.approx(misses.mean())
    assert found["details"]["worst"][0]["row"] == result.test_predictions.row[misses.idxmax()]


@pytest.mark.parametrize(
    ("options", "always", "never"),
    [
        ({"remedies": "dropout,weight_decay"}, {}, ["augmentation", "early_stopping"]),
        ({"set": {"dropout": 0.5, "early_stopping": 3}}, {"dropout": 0.5, "early_stopping": 3}, []),
        (
            {"remedies": [], "set": {"weight_decay": 0.123}},
            {"weight_decay": 0.123},
            ["dropout", "augmentation", "early_stopping"],
        ),
        (
            {"remedies": "none", "data": hooks(40), "refit": True},
            {},
            ["dropout", "weight_decay", "augmentation"],
        ),
    ],
)
@pytest.mark.usefixtures("brief")
def test_remedies_and_strengths_bind_every_member(options, always, never, tmp_path):
    result = fitgap.fit(**{"data": customers(), "effort": "quick"} | options, out=tmp_path)
    assert vars(result.study.recipe).items() >= (always | dict.fromkeys(never, 0)).items()
    fixed = {
        name: value
        for name, value in (always | dict.fromkeys(never, 0)).items()
        if name != "early_stopping"
    }
    assert all(vars(team.trained_by[2]).items() >= fixed.items() for team in result.ensemble.teams)


def test_a_time_limit_picks_an_effort_that_can_be_repeated(monkeypatch, regressed):
    assert fitgap.fit(numbers(), time_limit=0.01).study.findings[0].code == "over_time_limit"
    monkeypatch.setattr(timing, "seconds_for", lambda _, plan, *__: plan.schedule.steps)
    found = fitgap.fit(numbers(), time_limit="3m")
    assert (found.study.plan.effort, found.study.plan.time_limit) == ("quick", 180)
    assert found.study.final == regressed.study.final
    assert fitgap.fit(numbers(), time_limit="8m", remedies="none").study.plan.effort == "standard"


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (rare, {"metric": "acu"}, "Did you mean 'auc'"),
        (rare, {"metric": "rmse"}, "no metric for classification"),
        (numbers, {"metric": "roc_auc"}, "cannot score this regression"),
        (numbers, {"metric": lambda y, p: 0}, "better high or low"),
        (lambda: numbers().assign(y=lambda t: t.y - 100), {"metric": "rmsle"}, "0 or more"),
        (numbers, {"recall": 0.9}, "need classes"),
        (rare, {"positive": "frod"}, "They are 'fraud', 'ok'"),
        (rare, {"recall": 90}, "such as 0.9"),
        (rare, {"recall": 0.9, "precision": 0.9}, "cannot promise both"),
        (lambda: hooks(30), {"recall": 0.9}, "Name the class"),
        (
            rare,
            {"test": rare().query("y == 'ok'"), "metric": "auc"},
            "undefined on these test rows",
        ),
        (rare, {"remedies": "dropuot"}, "must be one of"),
        (rare, {"set": {"dropout": 1}}, "below 1"),
        (rare, {"set": {"weight_decay": 99}}, "erase"),
        (rare, {"time_limit": "soon"}, "90s"),
        (rare, {"time_limit": 5, "effort": "quick"}, "one or the other"),
    ],
)
def test_bad_wishes_are_refused_before_training(data, options, message, monkeypatch):
    monkeypatch.delattr(Trials, "run_on")
    with pytest.raises(fitgap.InputError, match=message):
        fitgap.fit(data(), **options)


def test_a_file_is_predicted_in_blocks_and_a_late_error_spoils_nothing(
    classified, tmp_path, monkeypatch
):
    monkeypatch.setattr("fitgap.sheets.delimited._BLOCK", 3000)
    frame = customers().assign(id=[f'a,"{i}' if i > 200 else f"00{i}" for i in range(240)])
    frame.to_csv(data := tmp_path / "new.csv", index=False)
    assert len([*classified.predict_blocks(data)]) > 3
    out = tmp_path / "out.csv"
    assert write_predictions(classified.predict_blocks(data, "id"), out) == 240
    pd.testing.assert_frame_equal(
        pd.read_csv(out, dtype={"id": str}),
        classified.predict_frame(frame, "id"),
        atol=1e-6,
        check_dtype=False,
    )
    before = out.read_bytes()
    frame.assign(income=[*frame.income[:-1], "lots"]).to_csv(data, index=False)
    with pytest.raises(fitgap.InputError, match="row 241"):
        write_predictions(classified.predict_blocks(data), out)
    assert (out.read_bytes(), len([*tmp_path.iterdir()])) == (before, 2)


@pytest.mark.usefixtures("brief")
def test_one_test_positive_shows_nothing_and_a_few_promise_nothing():
    train, others = rare(300), rare(400, seed=2)
    test = pd.concat([others.query("y == 'ok'"), others.query("y == 'fraud'")[:1]])
    study = fitgap.fit(train, test=test, metric=metrics.f1_score, recall=0.99, effort="quick").study
    assert not {"helped", "hurt"} & {line.reading for line in study.attribution["f1"].values()}
    assert "threshold_unsure" in [each.code for each in study.findings]


def test_rmsle_with_zeros_beats_the_best_constant():
    table = prices().assign(y=lambda t: (1e6 * t.y).where(t.a > -0.3, 0))
    study = fitgap.fit(table, metric="rmsle", effort="quick").study
    assert study.references["constant"]["rmsle"] == pytest.approx(np.log1p(table.y).std(), rel=0.03)
    assert study.final.test["rmsle"] < 0.5 * study.references["constant"]["rmsle"]
