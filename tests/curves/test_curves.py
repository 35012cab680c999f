import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fitgap.curves.diagnosis import diagnose_curves
from fitgap.curves.history import Curves
from fitgap.curves.stopping import Rule, Standing

NAN = float("nan")
EPOCHS = np.arange(40.0)


def falling(floor, pace=5):
    return floor + np.exp(-EPOCHS / pace)


def diagnose(train, val):
    return diagnose_curves(Curves(tuple(EPOCHS[: len(val)]), tuple(train), tuple(val)))


@pytest.mark.parametrize(
    ("losses", "restored"),
    [
        ([1.0, 0.5, 0.6, 0.7], 1),
        ([1.0, 0.8, NAN, NAN], 1),
        ([NAN, NAN, NAN], None),
        ([1.0, 1.0, 1.0, 1.0, 0.1], 0),
        ([1.0, 1.1, 1.1, 0.9, 1.0, 1.0], 3),
    ],
)
def test_stopping_rule(losses, restored):
    standing = Standing()
    for loss in losses:
        standing = standing if standing.stopped else Rule(patience=3).after(standing, loss)
    assert standing.best == restored


@pytest.mark.parametrize("unit", [1e-4, 1, 1e5])
@pytest.mark.parametrize(
    ("verdict", "train", "val"),
    [
        ("overfitting", falling(0), falling(0.4) + EPOCHS / 80),
        ("wide_gap", falling(0.02), falling(0.5)),
        ("good_fit", falling(0.45), falling(0.5)),
        ("good_fit", falling(0.5), 0.9 * falling(0.5)),
        ("still_improving", falling(0, 30), falling(0.05, 30)),
        ("underfitting", falling(30), falling(30.1)),
        ("diverged", np.append(falling(0)[:-1], NAN), np.append(falling(0)[:-1], NAN)),
        ("no_validation", falling(0), EPOCHS * NAN),
        ("unclear", falling(0)[:3], falling(0)[:3]),
    ],
)
def test_verdicts_whatever_the_unit(verdict, train, val, unit):
    assert diagnose(train * unit, val * unit).verdict == verdict


def test_the_best_epoch_is_the_lowest():
    best = diagnose(falling(0), 1 + (EPOCHS - 7) ** 2 / 100).best
    assert (best.index, best.at, best.val_loss) == (7, 7, 1)


@pytest.mark.parametrize("count", [12, 40, 1000])
@pytest.mark.parametrize("freedom", [2, 100])
def test_level_noise_is_seldom_called_overfitting(count, freedom):
    rng, at = np.random.default_rng(0), np.arange(count)
    draws = 1 + 0.1 * rng.standard_t(freedom, (200, count))
    curves = (Curves(tuple(at), tuple(np.exp(-3 * at / count)), tuple(val)) for val in draws)
    assert [diagnose_curves(each).verdict for each in curves].count("overfitting") <= 10


@given(st.integers(0, 10**6), st.integers(-20, 20))
def test_no_verdict_depends_on_the_unit(seed, power):
    train, val = np.exp(np.random.default_rng(seed).normal(-0.02, 0.1, (2, 40)).cumsum(1))
    assert diagnose(train * 3.0**power, val * 3.0**power).verdict == diagnose(train, val).verdict
