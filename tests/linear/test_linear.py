import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Ridge, RidgeCV

from fitgap import InputError, linear

X = np.arange(10) / 9
T = [0.349486, 0.830839, 1.007332, 0.971507, 0.133066]
T += [0.166823, -0.848307, -0.445686, -0.563567, 0.261502]
WILD = [0.35, 232.37, -5321.83, 48568.31, -231639.30, 640042.26, -1061800.52, 1042400.18]


@pytest.mark.parametrize(
    ("penalty", "weights", "tolerance"),
    [
        (0, [0.19], 0.006),
        (0, [0.82, -1.27], 0.006),
        (0, [0.31, 7.99, -25.43, 17.37], 0.006),
        (0, [*WILD, -557682.99, 125201.43], 0.006),
        (
            math.exp(-16.08),
            [0.35, 4.74, -0.77, -31.97, -3.89, 55.28, 41.32, -45.95, -91.53, 72.68],
            0.1,
        ),
        (10, [0.13, -0.05, -0.06, -0.05, -0.03, -0.02, -0.01, 0.00, 0.00, 0.01], 0.005),
    ],
)
def test_bishops_tables(penalty, weights, tolerance):
    found = linear.fit_polynomial(X, T, len(weights) - 1, penalty).weights
    np.testing.assert_allclose(found, weights, rtol=1e-6, atol=tolerance)


def test_errors_against_order_penalty_and_points():
    rng = np.random.default_rng(0)
    x = rng.random(300)
    test = x, np.sin(2 * np.pi * x) + rng.normal(0, 0.3, 300)
    by_order = linear.error_by_order((X, T), test)
    assert (np.diff(by_order.train) < 0).all()
    assert 3 <= by_order.best <= 8
    assert by_order.train[9] < 1e-8
    assert 1e-9 < linear.error_by_penalty((X, T), test, np.logspace(-15, 1, 17)).best < 1e-2
    assert linear.error_by_points(test, test, [12, 100]).test[1] == pytest.approx(0.3, abs=0.04)
    table = linear.weight_table({f"order {n}": linear.fit_polynomial(X, T, n) for n in (0, 1)})
    assert table.round(2).fillna(0).to_dict("list") == {
        "order 0": [0.19, 0],
        "order 1": [0.82, -1.27],
    }


@given(st.integers(4, 14), st.integers(1, 14), st.integers(0, 2), st.booleans(), st.booleans())
def test_leave_one_out_is_that_of_refitting(rows, columns, outputs, repeats, intercept):
    rng = np.random.default_rng([rows, columns])
    x, y = rng.normal(3, 1, (rows, columns)), rng.normal(size=(rows, outputs) if outputs else rows)
    x = np.hstack([x, x[:, :1], np.ones((rows, 1))]) if repeats else x
    path = linear.ridge_path(x, y, penalties := [1e-3, 1.0, 50.0], intercept)
    for penalty, error, weights in zip(penalties, path.errors, path.weights, strict=True):
        ridge = Ridge(penalty, fit_intercept=intercept, solver="svd")
        np.testing.assert_allclose(weights.T.ravel(), ridge.fit(x, y).coef_.ravel(), atol=1e-8)
        misses = [
            ridge.fit(np.delete(x, row, 0), np.delete(y, row, 0)).predict(x[[row]]).ravel() - y[row]
            for row in range(rows)
        ]
        assert error == pytest.approx(np.mean(np.square(misses)), rel=1e-7)


@pytest.mark.parametrize("shape", [(3000, 40), (40, 300)])
def test_it_agrees_with_scikit_learn(shape):
    rng, penalties = np.random.default_rng(0), np.logspace(-2, 4, 100)
    x = rng.normal(size=shape)
    y = x[:, :20].sum(axis=1) + 5 * rng.normal(size=len(x))
    ours, theirs = linear.ridge_path(x, y, penalties), RidgeCV(penalties).fit(x, y)
    assert ours.best_penalty == theirs.alpha_
    np.testing.assert_allclose(ours.predict(x), theirs.predict(x), atol=1e-8)
    centred = x - x.mean(axis=0)
    hat = centred @ np.linalg.solve(
        centred.T @ centred + penalties[50] * np.eye(shape[1]), centred.T
    )
    assert ours.degrees_of_freedom[50] == pytest.approx(np.trace(hat))


@pytest.mark.parametrize(
    "x",
    [
        np.vander(np.linspace(0, 1, 30), 11)[:, :-1],
        np.random.default_rng(1).normal(3, 1, (30, 10)) * np.logspace(-4, 5, 10),
        np.random.default_rng(1).normal(1e6, 1, (30, 10)),
    ],
    ids=["nearly dependent", "unlike sizes", "far from zero"],
)
def test_ill_conditioned_data_against_exact_fractions(x):
    penalty = 1e-13
    y = np.random.default_rng(0).normal(size=30)
    exact, wanted = (np.vectorize(Fraction, otypes=[object])(each) for each in (x, y))
    exact = exact - exact.sum(axis=0) / 30
    rows = np.column_stack([exact.T @ exact + np.diag([Fraction(penalty)] * 10), exact.T @ wanted])
    for pivot in range(10):
        rows[pivot] /= rows[pivot, pivot]
        others = np.arange(10) != pivot
        rows[others] -= np.outer(rows[others, pivot], rows[pivot])
    found = linear.ridge_path(x, y, penalty).best_weights
    np.testing.assert_allclose(found, rows[:, -1].astype(float), rtol=1e-7)


@pytest.mark.parametrize("shape", [(50, 6), (6, 20)])
@pytest.mark.parametrize("share", [0.01, 0.5, 0.95])
def test_the_closed_form_is_real_descent(shape, share):
    rng = np.random.default_rng(1)
    x, y = rng.normal(size=shape), rng.normal(size=shape[0])
    rate = share * linear.descent_path(x, y, 1e-9, 0).largest_stable_rate
    path, weights = linear.descent_path(x, y, rate, range(60)), np.zeros(shape[1])
    for closed in path.weights:
        np.testing.assert_allclose(closed, weights, atol=1e-10)
        weights = weights - rate * x.T @ (x @ weights - y) / len(x)
    ridge = linear.ridge_path(x, y, len(x) * path.rule_penalties[9], intercept=False).best_weights
    off = np.linalg.norm(ridge - path.weights[9]) / np.linalg.norm(path.weights[9])
    assert path.rule_errors[9] == pytest.approx(off)
    with pytest.raises(InputError, match=f"below {rate / share:.6g}"):
        linear.descent_path(x, y, 1.01 * rate / share, 1)


def test_the_equivalent_penalty_of_each_direction():
    path = linear.descent_path(np.diag(np.sqrt([0.003, 0.3, 3])), [1, 1, 1], 0.1, [100])
    assert path.equivalent_penalties[0] == pytest.approx([2.66e-5, 0.05774, 0.09950], rel=2e-3)
    assert linear.penalty_for_steps(0.1, 100) == path.rule_penalties[0] == pytest.approx(0.1)
    assert linear.steps_for_penalty(0.1, 0.1) == pytest.approx(100)


def test_dropout_is_what_sampled_masks_give():
    rng = np.random.default_rng(0)
    x, y = rng.normal(1, [1, 2, 5], (20, 3)), rng.normal(3, size=20)
    masked = np.tile(x, (20_000, 1)) * (rng.random((400_000, 3)) >= 0.3) / 0.7
    sampled = np.linalg.lstsq(masked, np.tile(y, 20_000))[0]
    np.testing.assert_allclose(linear.dropout_weights(x, y, 0.3), sampled, atol=0.005)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: linear.fit_polynomial(X, T[1:], 2), "10 inputs but 9"),
        (lambda: linear.fit_polynomial(X, T, 2.5), "whole"),
        (lambda: linear.ridge_path([[1], [np.nan]], [1, 2], 1), "missing"),
        (lambda: linear.ridge_path(X[:, None], T, [-1]), "0 or more"),
        (lambda: linear.fit_polynomial(2000 + 9 * X, T, 8), "Scale them"),
        (lambda: linear.ridge_path(np.c_[X, 1e18 * X**2], T, 1), "Standardise"),
        (lambda: linear.dropout_weights(X[:, None], T, 1), "share dropped"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()
