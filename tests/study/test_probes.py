import json

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.datasets import load_digits
from torch import nn

import fitgap
from fitgap import linear, probes
from fitgap.attribution.forecasts import Curve
from fitgap.study.probes.bias_variance import decompose

rng = np.random.default_rng(0)
X = rng.normal(size=(2100, 20)).astype(np.float32)
Y = X[:, :5].sum(axis=1) + 2 * rng.normal(size=2100)


def line(inputs, outputs):
    layer = nn.Linear(inputs, outputs, bias=False)
    nn.init.zeros_(layer.weight)
    return layer


@pytest.fixture(scope="module")
def explained():
    x = rng.uniform(-1, 1, (400, 6))
    table = pd.DataFrame(x).add_prefix("x")
    table["<b>y"] = np.sin(3 * x[:, 0]) + x[:, 1] * x[:, 2] + 0.4 * rng.normal(size=400)
    return fitgap.explain(table, goal=0.47)


def test_size_makes_a_u_without_remedies(explained):
    widths = [size for size in explained.capacity.sizes if size.axis == "width"]
    assert [s.train.value for s in widths] == sorted((s.train.value for s in widths), reverse=True)
    assert min(s.val.value for s in widths[1:-1]) < min(widths[0].val.value, widths[-1].val.value)
    assert widths[-1].regularised_val.value < widths[-1].val.value


def test_weights_grow_and_both_remedies_hold_them_back(explained):
    found = explained.weights
    assert found.baseline.norms[0] < found.baseline.norms[12] < found.baseline.norms[-1]
    for treated in (found.stopped, found.decayed):
        assert treated.norm.value < found.baseline.norm.value
        assert treated.sensitivity.value < found.baseline.sensitivity.value


def test_dropout_loosens_units_and_remedies_cut_variance(explained):
    assert explained.co_adaptation.fall.value > 0
    parts = explained.bias_variance
    assert parts.regularised.variance.value < parts.baseline.variance.value / 2


def test_the_forecast_stays_above_the_noise_and_is_saved(explained, tmp_path):
    found = json.loads((explained.save(tmp_path) / "explanation.json").read_text())
    now, more = found["fit"]["final"]["test"]["loss"], found["more_data"]
    assert 0.3 < more["4x"]["loss"] < more["2x"]["loss"] < now
    assert more["4x"]["interval"][0] < more["4x"]["loss"] < more["4x"]["interval"][1]
    assert "more_data" in [step["remedy"] for step in found["next_steps"]]
    page = (tmp_path / "report.html").read_text()
    assert (page.count("<svg"), "<b>y" in page) == (8, False)
    (tmp_path / "explanation.json").unlink()
    with pytest.raises(fitgap.InputError, match="holds other files"):
        explained.save(tmp_path)


def test_a_known_curve_is_extrapolated_and_inverted():
    def law(multiple):
        return 0.6 + 0.4 * multiple**-0.5

    curve = Curve.after(np.diff(np.log(law(0.5 ** np.arange(4)))), np.full(3, 0.005), rng)
    assert curve.at(4).value == pytest.approx(law(4), abs=0.02)
    assert curve.multiple_for(law(3)).value == pytest.approx(3, rel=0.2)
    assert curve.multiple_for(0.1).value == np.inf


def test_noise_supports_no_forecast():
    found = probes.more_data((X[:200], rng.integers(2, size=200)), effort="quick")
    assert (found.reading, found.to_dict()["4x"]["loss"]) == ("nothing learnt", None)


def test_variance_is_that_of_least_squares():
    data, test = (X[:300], Y[:300]), (X[300:], Y[300:])
    found = probes.bias_variance(data, test=test, model=line, learning_rate=0.03, batch_size=240)
    low, high = found.baseline.variance.interval
    assert low < 4 * 20 / (found.rows - 20 - 1) < high < 2.5 * low
    assert found.baseline.bias.value == pytest.approx(4, rel=0.2)


def test_log_loss_splits_as_it_does_over_many_trainings():
    logits = np.array([1.0, 0, -1]) + 0.3 * rng.normal(size=(2, 4000, 2, 3))
    chances = np.exp(logits) / np.exp(logits).sum(axis=-1, keepdims=True)
    centre = np.exp([1.0, 0, -1]) / np.exp([1.0, 0, -1]).sum()
    parts = decompose(*chances, np.array([0, 2]), classifies=True)
    assert parts.variance.value == pytest.approx(
        (centre * np.log(centre / chances)).sum(-1).mean(), rel=0.05
    )
    assert parts.bias.value == pytest.approx(-np.log(centre[[0, 2]]).mean(), abs=0.01)


def test_a_network_memorises_real_images():
    def build(inputs, outputs, width=256):
        return nn.Sequential(nn.Linear(inputs, width), nn.ReLU(), nn.Linear(width, outputs))

    pixels, labels = load_digits(return_X_y=True)
    found = probes.memorising((pixels[:700] / 8 - 0.6, labels[:700]), model=build, effort="quick")
    assert found.train.value > 0.97
    assert found.test.value == pytest.approx(0.1, abs=0.06)
    assert "<svg" in found._repr_html_()


def test_a_planted_pair_of_cancelling_units_is_found():
    model = nn.Sequential(nn.Linear(20, 100), nn.ReLU(), nn.Linear(100, 3))
    with torch.no_grad():
        labels = model(x := torch.from_numpy(X[:400])).argmax(1)
        model[0].weight[71], model[0].bias[71] = model[0].weight[13], model[0].bias[13]
        model[2].weight[0, [13, 71]] = torch.tensor([20.0, -20.0])
    found = probes.reliance(model, (x, labels)).tightest
    assert found.units == (13, 71)
    assert abs(found.both) < 0.02 < 0.2 < min(found.first, found.second)


def test_decay_and_stopping_follow_the_theory_of_a_linear_model():
    options = {"optimiser": lambda p: torch.optim.SGD(p, 0.01), "batch_size": 512, "epochs": 4000}
    found = probes.stop_or_decay((X[:60], Y[:60]), test=(X[60:], Y[60:]), model=line, **options)
    # A fold's rows are unknown here, so all 60 stand in for its 48. The loss is not halved.
    y = (Y[:60] - Y[:60].mean()) / Y[:60].std()
    for each in found.sweep[2:]:
        ridge = linear.ridge_path(X[:60], y, 60 * each.decay / 2, intercept=False).best_weights
        assert each.norm.value == pytest.approx(np.linalg.norm(ridge), rel=0.15)
    assert 1 / 3 < found.matching_decay / found.rule_decay <= 1.1


def test_a_factory_that_takes_a_width_is_resized():
    def build(inputs, outputs, hidden=64):
        return nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, outputs))

    found = probes.capacity((X[:200], Y[:200]), model=build, effort="quick")
    assert [(size.value, size.weights) for size in found.sizes] == [
        (w, 22 * w + 1) for w in (2, 8, 64, 128)
    ]
    assert probes.capacity((X[:200], Y[:200]), model=line, effort="quick").reading == "fixed"


def test_yes_or_no_is_a_class_in_any_dtype():
    model, x = nn.Sequential(nn.Linear(20, 8), nn.Tanh(), nn.Linear(8, 1)), torch.from_numpy(X[:99])
    found = [
        probes.reliance(model, (x, (x[:, 0] > 0).to(kind))).tightest for kind in (bool, int, float)
    ]
    assert found[0] == found[1] == found[2]


def test_a_tiny_separable_table_gets_sane_answers():
    found = fitgap.explain((X[:36, :3], X[:36, 0] > 0), effort="quick", goal=0.01)
    assert 0 <= found.bias_variance.baseline.share <= 1
    assert found.more_data.reading == "too few rows"


def test_guessing_the_majority_is_not_memorising():
    assert (
        probes.memorising((X[:300, :3], Y[:300] > 4.5), model=nn.Linear, effort="quick").share < 0.2
    )
