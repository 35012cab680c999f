from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from fitgap.attribution.intervals import Estimate, PairedBootstrap
from fitgap.attribution.shapley import on_off_combinations, shapley_gain


def test_zhang_et_al_table_1():
    accuracies = [85.75, 89.31, 86.03, 89.05]
    errors = dict(
        zip(on_off_combinations(["crop", "decay"]), 100 - np.array(accuracies), strict=True)
    )
    assert shapley_gain(errors, "crop") == pytest.approx(3.29)
    assert shapley_gain(errors, "decay") == pytest.approx(0.01)


@given(st.lists(st.floats(0, 10), min_size=16, max_size=16))
def test_a_gain_is_the_mean_over_every_order(values):
    losses = dict(zip(on_off_combinations("abcd"), values, strict=True))
    befores = [frozenset(order[: order.index("a")]) for order in permutations("abcd")]
    expected = np.mean([losses[before] - losses[before | {"a"}] for before in befores])
    assert shapley_gain(losses, "a") == pytest.approx(expected, abs=1e-9)


def interval(differences, units=None, **options):
    units = np.arange(differences.shape[1]) if units is None else units
    bootstrap = PairedBootstrap(units, np.random.default_rng(0))
    return bootstrap.estimate(bootstrap.singles(differences, np.asarray), **options).interval


def t_interval(values):
    return tuple(stats.ttest_1samp(values, 0).confidence_interval())


def test_either_source_of_doubt_alone_gives_its_t_interval():
    rng = np.random.default_rng(1)
    rows, trainings = rng.normal(size=300), rng.normal(size=5)
    assert interval(np.tile(rows, (5, 1))) == pytest.approx(t_interval(rows), abs=0.01)
    assert interval(np.tile(trainings[:, None], 300)) == pytest.approx(t_interval(trainings))


def test_groups_count_once():
    groups = np.linspace(-2, 2, 12)
    differences = np.tile(np.repeat(groups, 25), (5, 1))
    assert interval(differences, np.repeat(range(12), 25)) == pytest.approx(
        t_interval(groups), abs=0.04
    )


def test_no_disagreement_gives_the_exact_bound_not_zero_width():
    bound = stats.binomtest(0, 100).proportion_ci().high
    assert interval(np.zeros((5, 100)), of_error_rate=True) == pytest.approx((-bound, bound))


def test_intervals_cover_a_known_gain():
    rng = np.random.default_rng(3)
    covered = []
    for _ in range(300):
        differences = (
            rng.exponential(0.3, 120) + rng.normal(0, 0.05, (5, 1)) + rng.normal(0, 0.2, (5, 120))
        )
        low, high = interval(differences)
        covered.append(low <= 0.3 <= high)
    assert 0.9 <= np.mean(covered) <= 0.99


def test_a_single_group_falls_back_on_its_rows():
    rows = np.random.default_rng(4).normal(size=200)
    assert interval(np.tile(rows, (5, 1)), np.zeros(200, int)) == pytest.approx(
        t_interval(rows), abs=0.015
    )


def test_a_variance_gets_a_log_interval():
    low, high = Estimate(2.0, (1.0, 3.0)).as_variance().interval
    assert np.log([low, high]) == pytest.approx(np.log(2) + np.array([-0.5, 0.5]))
    assert Estimate(1.0, (-20.0, 22.0)).as_variance().interval == pytest.approx(
        (0, 21 * np.e), abs=1e-6
    )
