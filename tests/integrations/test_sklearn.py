import numpy as np
import pytest
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from fitgap import FitgapClassifier, FitgapRegressor
from fitgap.jobs.workers import own_pool
from samples import customers, numbers


@pytest.mark.slow
def test_scikit_learns_own_checks_pass():
    def check(kind):
        results = check_estimator(kind(effort="quick"), on_fail=None, on_skip=None)
        return len(results), [r["check_name"] for r in results if r["status"] == "failed"]

    with own_pool(2) as pool:  # each takes a minute
        for count, failed in pool.map(check, [FitgapClassifier, FitgapRegressor]):
            assert (count > 40, failed) == (True, [])


def test_a_frame_with_text_dates_and_gaps_is_cross_validated():
    table = customers(400)
    model = FitgapClassifier(effort="quick")
    scores = cross_val_score(
        model, table.drop(columns="churn"), table.churn, cv=2, scoring="roc_auc"
    )
    assert scores.min() > 0.8


def test_a_pipeline_comes_close_to_the_noise():
    train, test = numbers(300).to_numpy(), numbers(300, seed=1).to_numpy()
    model = make_pipeline(StandardScaler(), FitgapRegressor(effort="quick"))
    errors = model.fit(train[:, :3], train[:, 3]).predict(test[:, :3]) - test[:, 3]
    assert np.sqrt(np.mean(errors**2)) < 4.6


def test_a_running_number_is_a_feature():
    x = np.arange(200.0)[:, None]
    assert (
        FitgapRegressor(effort="quick").fit(x, np.sin(x[:, 0] / 40)).score(x, np.sin(x[:, 0] / 40))
        > 0.9
    )
