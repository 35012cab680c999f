from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as theirs

from fitgap.scores import classes, metrics
from fitgap.scores.decisions import Cuts, Decision
from fitgap.scores.foreign import foreign_metric
from fitgap.study.gains import Scorer


def guesses(rng, rows, count):
    """Rounded, so that many are tied."""
    labels = np.append(np.arange(count).repeat(2), rng.integers(count, size=rows))
    odds = (rng.random((len(labels), count)) + 0.4 * np.eye(count)[labels]).round(1) + 0.1
    return odds / odds.sum(axis=1, keepdims=True), labels.astype(float)


@given(st.integers(0, 999), st.integers(2, 4))
def test_metrics_of_classes_match_scikit_learn_on_any_subset(seed, count):
    p, y = guesses(rng := np.random.default_rng(seed), 40, count)
    kept = rng.random((3, len(y))) < 0.8
    kept[:, : 2 * count] = True
    hot, chosen, last = np.eye(count)[y.astype(int)], p.argmax(1), count - 1
    for metric, expected in [
        (classes.auc(last), lambda k: theirs.roc_auc_score(y[k] == last, p[k, last])),
        (classes.auc(None), lambda k: theirs.roc_auc_score(hot[k], p[k])),
        (
            classes.average_precision(0),
            lambda k: theirs.average_precision_score(y[k] == 0, p[k, 0]),
        ),
        (classes.f1(0), lambda k: theirs.f1_score(y[k] == 0, chosen[k] == 0)),
        (classes.f1(None), lambda k: theirs.f1_score(y[k], chosen[k], average="macro")),
        (classes.balanced_accuracy(0), lambda k: theirs.balanced_accuracy_score(y[k], chosen[k])),
    ]:
        assert metric.of_subsets(p, y, kept) == pytest.approx([*map(expected, kept)])
        blocks = np.arange(len(y)) % 7
        assert 1 - metric.costs(p, y, blocks).mean() == pytest.approx(expected(slice(None)))


def test_metrics_of_numbers_match_scikit_learn():
    y, p = np.random.default_rng(0).random((2, 50)) * 9
    for ours, expected in {
        metrics.RMSE: theirs.root_mean_squared_error,
        metrics.MAE: theirs.mean_absolute_error,
        metrics.RMSLE: theirs.root_mean_squared_log_error,
    }.items():
        assert ours.cost(p[:, None], y) == pytest.approx(expected(y, p))


@pytest.mark.parametrize(
    ("given", "rises", "expected"),
    [
        (theirs.recall_score, True, lambda y, p: theirs.recall_score(y == 0, p[:, 0] >= p[:, 1])),
        (theirs.roc_auc_score, True, lambda y, p: theirs.roc_auc_score(y == 0, p[:, 0])),
        (theirs.brier_score_loss, False, lambda y, p: theirs.brier_score_loss(y == 0, p[:, 0])),
        (theirs.log_loss, False, theirs.log_loss),
        ("neg_brier_score", False, lambda y, p: theirs.brier_score_loss(y == 0, p[:, 0])),
        (
            theirs.make_scorer(theirs.fbeta_score, beta=2, pos_label="ok"),
            True,
            lambda y, p: theirs.fbeta_score(y, p.argmax(1), beta=2),
        ),
    ],
)
def test_any_scikit_learn_metric_gets_its_direction_and_its_positive_class(given, rises, expected):
    p, y = guesses(np.random.default_rng(0), 60, 2)
    p += [1e-9, -1e-9]
    metric = foreign_metric(given, ("fraud", "ok"), 0)
    assert (metric.rises, metric.shown(metric.cost(p, y))) == (rises, pytest.approx(expected(y, p)))


@pytest.mark.parametrize("make", [classes.auc, classes.average_precision, classes.f1])
def test_intervals_of_joint_metrics_cover_the_true_gain(make):
    rng, metric = np.random.default_rng(0), make(1)

    def sample(rows):
        y = (rng.random(rows) < 0.15).astype(float)
        shared, own = rng.normal(size=(2, rows))
        p = 1 / (1 + np.exp(1.5 - np.array([y + shared, 1.4 * y + 0.8 * shared + 0.6 * own])))
        return np.stack([1 - p, p], axis=2), y

    (worse, better), y = sample(400_000)
    truth, covered = metric.cost(worse, y) - metric.cost(better, y), []
    for _ in range(150):
        both, y = sample(500)
        scorer = Scorer.of(metric, y, np.arange(500), 0)
        worse, better = (scorer.singles(np.stack([each] * 2), Decision()) for each in both)
        low, high = scorer.bootstrap.estimate(worse - better).interval
        covered.append(low < truth < high)
    assert 0.9 <= np.mean(covered) < 0.995


def test_thresholds_keep_their_promise_on_new_rows():
    rng, found = np.random.default_rng(0), []

    def sample(rows):
        y = (rng.random(rows) < 0.1).astype(float)
        p = 1 / (1 + np.exp(-2 * y - rng.normal(size=rows)))
        return np.stack([1 - p, p], axis=1), y

    p, y = sample(50_000)
    for _ in range(100):
        cuts = Cuts.of(*sample(1000), 1)
        flags = (
            each.applied(p).argmax(1) == 1
            for each in (cuts.for_recall(0.9), cuts.for_precision(0.7))
        )
        found.append([next(flags)[y == 1].mean(), y[next(flags)].mean()])
    assert np.mean(found, axis=0) == pytest.approx([0.91, 0.715], abs=0.015)


@given(st.integers(0, 999))
def test_the_best_threshold_for_f1_is_the_best_of_all(seed):
    p, y = guesses(np.random.default_rng(seed), 30, 2)
    score = partial(theirs.f1_score, y)
    best = max(score(p[:, 1] >= each) for each in p[:, 1])
    assert 1 - classes.f1(1).tuned_cost(p, y) == pytest.approx(best)
