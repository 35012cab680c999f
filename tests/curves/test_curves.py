import numpy as np
import pytest

from fitgap.curves.diagnosis import diagnose_curves
from fitgap.curves.history import Curves
from fitgap.curves.stopping import best_check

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
    assert best_check(losses, patience=3) == restored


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


def test_level_noise_is_seldom_called_overfitting():
    rng = np.random.default_rng(0)
    verdicts = [diagnose(falling(0), rng.normal(1, 0.1, 40)).verdict for _ in range(100)]
    assert verdicts.count("overfitting") <= 5
