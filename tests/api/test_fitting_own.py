import re
import threading
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional
from torch.utils.data import Dataset, TensorDataset

import fitgap
from fitgap import InputError
from fitgap.api.holding import as_fit_data
from fitgap.data.samples import prepare_samples
from fitgap.remedies.recipe import Recipe
from fitgap.report.snippet import recipe_code
from fitgap.training.draws import draw_steps
from fitgap.training.jobs import Job, Schedule
from fitgap.training.loop import Setting, train_population
from fitgap.training.networks.own import probing
from fitgap.training.networks.own.factory import Factory
from fitgap.training.objective import Objective
from samples import customers, hooks

CPU = torch.device("cpu")
rng = np.random.default_rng(0)
X = rng.normal(size=(240, 6)).astype(np.float32)
Y = (X[:, 0] * X[:, 1] + 0.3 * rng.normal(size=240) > 0).astype(np.int64)


def mlp(inputs, outputs, activation=nn.ReLU):
    return nn.Sequential(
        nn.Linear(inputs, 48), nn.BatchNorm1d(48), activation(), nn.Linear(48, outputs)
    )


class Functional(nn.Module):
    def __init__(self, n_features, n_classes, rate=0.5):
        super().__init__()
        self.a, self.b, self.rate = nn.Linear(n_features, 32), nn.Linear(32, n_classes), rate

    def forward(self, x):
        return self.b(functional.dropout(self.a(x).relu(), self.rate, self.training))


class Centring(Functional):
    """It mixes rows, so members cannot share a batch."""

    def forward(self, x):
        return super().forward(x - 0.1 * x.mean(0) if self.training else x)


def quick(data, model, **options):
    return fitgap.fit(data, model=model, effort="quick", **options)


def train(build, recipes, batched=None, **options):
    data = prepare_samples(as_fit_data((X, Y), "x", None, True), None, None, False, 0)
    network, _ = probing.own_network(
        Factory(build), data, options.get("loss"), options.get("optimiser"), CPU
    )
    assert batched is None or network.batched
    network = network if batched is not False else replace(network, batched=False, mask_widths=())
    jobs = [Job(network, Schedule(30, 16, 0.01, 2), r, data.folds.final[0]) for r in recipes]
    setting = Setting(data.train, Objective(data.target), 0, CPU, torch.float32)
    return data, jobs, train_population(setting, jobs, lambda _: None)


@pytest.mark.parametrize("batched", [True, False])
@pytest.mark.parametrize("own", [False, True], ids=["defaults", "own loss and optimiser"])
def test_the_engine_trains_as_a_plain_loop_does(batched, own):
    def sgd(weights):
        return torch.optim.SGD(weights, 0.01, momentum=0.9, weight_decay=0.3)

    weighted = nn.CrossEntropyLoss(torch.tensor([1.0, 3.0]))
    options = {"loss": weighted, "optimiser": sgd} if own else {}
    recipes = [Recipe(weight_decay=0.5), Recipe(dropout=0.3, augmentation=0.2)][: 1 + batched]
    data, (job, *_), (trained, *_) = train(
        lambda i, o: mlp(i, o, nn.Tanh), recipes, batched, **options
    )

    seeds = fitgap.seeding.stream(0, "weights", job.fold.number)
    model = job.network.code.build(int(seeds.integers(2**31)))
    adam = torch.optim.Adam(model.parameters(), betas=(0.9, 0.95))
    optimiser = torch.optim.SGD(model.parameters(), momentum=0.9) if own else adam
    x, y = torch.from_numpy(data.train.inputs.values), torch.from_numpy(data.train.labels).long()
    for step, draws in zip(range(30), draw_steps([job], 0, torch.float32, CPU), strict=False):
        optimiser.param_groups[0]["lr"] = rate = job.schedule.rate(step)
        optimiser.zero_grad()
        (weighted if own else functional.cross_entropy)(
            model(x[draws.rows[0]]), y[draws.rows[0]]
        ).backward()
        for layer in (model[0], model[3]):
            layer.weight.data *= 1 - rate * 0.5
        optimiser.step()
    for name in ("0.weight", "1.weight", "1.running_var", "3.weight", "3.bias"):
        np.testing.assert_allclose(
            trained.last.weights[f"model.{name}"], model.state_dict()[name], atol=2e-4
        )


@pytest.mark.parametrize("kind", [Functional, Centring])
def test_dropout_that_the_model_has_is_off_in_the_baseline(kind):
    def weights(own_rate, rate):
        _, (job,), (trained,) = train(lambda i, o: kind(i, o, own_rate), [Recipe(dropout=rate)])
        assert job.network.batched == (kind is Functional)
        return trained.last.weights["model.b.weight"]

    assert np.array_equal(weights(0.5, 0), weights(0.0, 0))
    assert not np.allclose(weights(0.5, 0), weights(0.5, 0.2), atol=1e-3)


@pytest.mark.usefixtures("two_cores")
def test_a_table_run_needs_the_same_factory_again(tmp_path):
    table = customers(400).assign(shop=lambda t: [f"s{i % 60}x" for i in range(len(t))])
    result = quick(table, mlp, target="churn", group="none", out=tmp_path)
    found = result.to_dict()
    gains = sum(line["gain"] for line in found["attribution"]["loss"].values())
    assert gains == pytest.approx(
        found["baseline"]["test"]["loss"] - found["final"]["test"]["loss"]
    )
    assert found["final"]["test"]["loss"] < found["references"]["constant"]["loss"]
    assert np.array_equal(
        fitgap.load(tmp_path, model=mlp).predict_proba(table), result.predict_proba(table)
    )
    for model, why in [
        (None, "holds no code"),
        (Functional, "does not build the model"),
        (lambda i, o: mlp(i, o, nn.GELU), "computes other outputs"),
    ]:
        with pytest.raises(InputError, match=why):
            fitgap.load(tmp_path, model=model)


def test_arrays_and_datasets_reach_the_model_as_they_are():
    class Rows(Dataset):
        def __len__(self):
            return len(X)

        def __getitem__(self, row):
            return torch.from_numpy(X[row]), int(Y[row])

    state, tensors = torch.get_rng_state(), TensorDataset(torch.from_numpy(X), torch.from_numpy(Y))
    results = [
        quick(data, Centring, epochs=4, learning_rate=0.05) for data in ((X, Y), Rows(), tensors)
    ]
    assert torch.equal(state, torch.get_rng_state())
    assert all(
        np.array_equal(each.predict_proba(Rows()), results[0].predict_proba(X)) for each in results
    )
    votes = sum(module(torch.from_numpy(X)).softmax(1) for module in results[0].modules())
    assert np.mean(votes.argmax(1).numpy() == results[0].predict(X)) > 0.95
    study = replace(results[0].study, recipe=Recipe(weight_decay=0.1))
    exec(recipe_code(study), {"model": Centring(6, 2), "x": torch.from_numpy(X)})


@pytest.mark.parametrize(
    ("ending", "loss"),
    [(nn.Identity, nn.BCEWithLogitsLoss()), (nn.Sigmoid, nn.BCELoss()), (nn.Sigmoid, None)],
)
def test_one_output_serves_for_two_classes(ending, loss):
    result = quick((X, Y), lambda: nn.Sequential(mlp(6, 1), ending()), loss=loss)
    assert result.to_dict()["final"]["test"]["loss"] < 0.58


def test_a_bounded_output_predicts_in_the_targets_own_units():
    y = 3 + X[:, 0].clip(-2, 2)
    result = quick(
        (X, y), lambda: nn.Sequential(mlp(6, 1), nn.Softplus(), nn.Flatten(0)), epochs=300
    )
    assert np.abs(result.predict(X) - y).mean() < 0.25


@pytest.mark.usefixtures("two_cores")
def test_tokens_reach_a_recurrent_model_that_cannot_be_sent_to_workers(tmp_path):
    lock = threading.Lock()

    class Reader(nn.Module):
        def __init__(self):
            with lock:
                super().__init__()
            self.words, self.gru, self.out = (
                nn.Embedding(5, 8),
                nn.GRU(8, 8, batch_first=True),
                nn.Linear(8, 2),
            )

        def forward(self, x):
            return self.out(self.gru(self.words(x))[1][0])

    tokens = np.random.default_rng(0).integers(5, size=(200, 4))
    result = quick((tokens, tokens[:, -1] > 2), Reader, epochs=10, learning_rate=0.03, out=tmp_path)
    assert "augmentation" not in result.study.sweeps
    assert np.mean(fitgap.load(tmp_path, Reader).predict(tokens) == (tokens[:, -1] > 2)) > 0.95


@pytest.mark.parametrize("normalised", [False, True])
def test_a_convolutional_model_is_not_taught_to_ignore_a_mirror(normalised, tmp_path):
    def build(channels, classes):
        features = nn.Conv2d(channels, 8, 5, stride=2), nn.BatchNorm2d(8), nn.ReLU(), nn.Flatten()
        return nn.Sequential(*features, nn.LazyLinear(classes))

    images, labels = hooks(240).values()
    x = (images.transpose(0, 3, 1, 2) - 100.0) / 50 if normalised else images
    result = quick((x, labels), build, epochs=12, learning_rate=0.01, out=tmp_path)
    assert "mirror" not in result.study.network.families
    assert np.mean(fitgap.load(tmp_path, build).predict(x) == labels) > 0.9


def test_a_model_that_its_owner_keeps_is_not_altered():
    body = mlp(6, 2)
    before = repr(body), {name: each.clone() for name, each in body.state_dict().items()}
    quick((X, Y), lambda: nn.Sequential(body), epochs=2)
    assert repr(body) == before[0]
    torch.testing.assert_close(dict(body.state_dict()), before[1], rtol=0, atol=0)


def test_a_diverging_model_still_gets_a_report(tmp_path):
    result = quick(
        (X, X[:, 0]),
        lambda i, o: Functional(i, o),
        optimiser=lambda p: torch.optim.SGD(p, 30.0),
        out=tmp_path,
    )
    assert result.study.diagnosis.verdict == "diverged"


def test_arrays_without_a_model_are_a_table():
    groups = np.arange(240) // 4
    result = fitgap.fit(X, Y, effort="quick", group=groups)
    assert "groups" in result.study.split
    assert list(result.study.features) == [f"x{i}" for i in range(6)]
    assert np.mean(result.predict(X) == Y) > 0.75


def test_copies_in_the_test_arrays_are_a_fault():
    result = quick((X[:150], Y[:150]), mlp, test=(X[145:], Y[145:]), epochs=1)
    assert [(each.code, "5 test rows" in each.message) for each in result.study.findings] == [
        ("train_test_overlap", True)
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": mlp(6, 2)}, "function that builds one"),
        ({"model": lambda: mlp(5, 2)}, "batch of shape (7, 6)"),
        ({"model": lambda: mlp(6, 5)}, "2 classes needs (7, 2)"),
        ({"model": lambda width: mlp(6, 2)}, "Cannot tell what to pass"),
        ({"model": lambda input_dim, hidden_dim: mlp(6, 2)}, "Cannot tell what to pass"),
        ({"model": "net.py"}, "FILE.py:FUNCTION"),
        ({"model": "absent.py:build"}, "Cannot load absent.py"),
        ({"model": mlp, "loss": nn.BCELoss()}, "A step of training ended in"),
        ({"model": mlp, "optimiser": torch.optim.LBFGS}, "closure"),
        ({"model": mlp, "batch_size": 0}, "batch size"),
        ({"epochs": 3}, "only to --model"),
    ],
)
def test_mistakes_are_named_before_any_training(options, message):
    with pytest.raises(InputError, match=re.escape(message)):
        fitgap.fit((X, Y), **options)


class Fancy(nn.Module):
    def __init__(self, inputs, outputs):
        super().__init__()
        self.log_scale, self.w = (
            nn.Parameter(torch.randn(inputs)),
            nn.Parameter(torch.randn(9, inputs)),
        )
        self.rest = nn.Sequential(nn.LayerNorm(9), nn.PReLU(), nn.Linear(9, outputs, bias=False))

    def forward(self, x):
        return self.rest((x * self.log_scale.exp()).view(-1, self.w.shape[1]) @ self.w.T)


def test_any_use_of_weights_is_stacked_with_the_same_result():
    together, alone = (train(Fancy, [Recipe()] * n, n > 1)[2][-1].last.weights for n in (3, 1))
    for name, weight in alone.items():
        np.testing.assert_allclose(together[name], weight, atol=1e-4)


@pytest.mark.parametrize("offset", [0, 3000])
def test_mixed_precision_is_not_used_where_it_would_blur_the_inputs(offset, monkeypatch):
    monkeypatch.setattr(probing, "training_dtype", lambda _: torch.bfloat16)
    data = prepare_samples(as_fit_data((X + offset, Y), "x", None, True), None, None, False, 0)
    assert probing.own_network(Factory(mlp), data, None, None, CPU)[0].rounds == (not offset)


def test_members_at_different_rates_train_as_they_would_apart():
    data, (job,), _ = train(Fancy, [Recipe(weight_decay=2)])
    jobs = [replace(job, schedule=replace(job.schedule, learning_rate=r)) for r in (0.03, 0.002)]
    setting = Setting(data.train, Objective(data.target), 0, CPU, torch.float32)
    together, apart = (train_population(setting, each, float)[-1] for each in (jobs, jobs[1:]))
    np.testing.assert_allclose(
        together.last.weights["model.w"], apart.last.weights["model.w"], atol=1e-5
    )


@pytest.mark.parametrize("optimiser", [None, lambda p: torch.optim.SGD(p, 0.05, momentum=0.9)])
def test_a_loss_of_ones_own_sees_real_units_but_learns_at_any_scale(optimiser):
    y, seen = 200_000 + 50_000 * X[:, 0], []

    def squares(outputs, targets):
        seen.append(float(targets.mean()))
        return (outputs - targets).square().mean()

    result = quick((X, y), mlp, loss=squares, optimiser=optimiser)
    assert min(seen) > 100_000
    assert result.to_dict()["final"]["test"]["loss"] < 12_000


def test_a_loss_of_classes_settles_the_task():
    y = np.array([0, 1, 2, 4, 5, 6, 7, 9])[np.arange(240) % 8]
    assert len(quick((X, y), mlp, loss=nn.CrossEntropyLoss(), epochs=1).classes) == 8


@pytest.mark.usefixtures("brief")
def test_the_layout_of_weights_in_memory_changes_nothing():
    def build(inputs, outputs, layout):
        layers = nn.Conv2d(inputs, 4, 3), nn.ReLU(), nn.Flatten(), nn.Linear(4 * 14 * 14, outputs)
        return nn.Sequential(*layers).to(memory_format=layout)

    options = {"effort": "quick", "remedies": "none", "epochs": 5}
    usual, last = (
        fitgap.fit(hooks(60), model=lambda a, b, form=each: build(a, b, form), **options).study
        for each in (torch.contiguous_format, torch.channels_last)
    )
    assert last.final.test == usual.final.test
