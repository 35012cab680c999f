import copy
import multiprocessing
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
import torch
from scipy import optimize, special
from torch import nn

from fitgap.data.dataset import Request, prepare
from fitgap.data.target import Target
from fitgap.remedies.recipe import Recipe
from fitgap.training import engine
from fitgap.training.chunks import plan_chunks
from fitgap.training.draws import draw_steps
from fitgap.training.jobs import Job, Schedule
from fitgap.training.loop import Setting, initial_weights, train_population
from fitgap.training.networks.perceptron import FAST_RATE, Perceptron
from fitgap.training.objective import Objective
from samples import customers

CPU = torch.device("cpu")
SCHEDULE = Schedule(steps=150, batch_size=32, learning_rate=0.02, checks=15)
RECIPES = [Recipe(), Recipe(dropout=0.3), Recipe(weight_decay=0.5), Recipe(0.1, 0.2, 0, 0.4)]


def set_up(target="churn", gated=False):
    frame = customers(400).assign(shop=[f"s{i % 60}" for i in range(400)])
    data = prepare(frame, None, Request(target), 0)
    network = Perceptron(
        (16, 12), len(data.target.classes) or 1, data.encoder.vocabulary, waves=2, gated=gated
    )
    jobs = [
        Job(network, SCHEDULE, recipe, fold) for recipe in RECIPES for fold in data.folds.final[:2]
    ]
    return Setting(data.train, Objective(data.target), 0, CPU, torch.float64), jobs


class Alone(nn.Module):
    """The built-in network, written again from stock layers."""

    def __init__(self, weights):
        super().__init__()
        start = {name: torch.tensor(weight) for name, weight in weights.items()}
        self.fast = nn.ParameterList(start[name] for name in ("input_scale", "frequency", "phase"))
        self.embedding = nn.Embedding.from_pretrained(start["embedding"], freeze=False)
        names = [name for name in (0, 1, 2, "_gate") if f"weight{name}" in start]
        self.layers = nn.ModuleList(nn.Linear(*start[f"weight{i}"].shape).double() for i in names)
        for i, layer in zip(names, self.layers, strict=True):
            layer.load_state_dict({"weight": start[f"weight{i}"].T, "bias": start[f"bias{i}"]})

    def forward(self, numbers, flags, codes, masks=(), mix=lambda x: x):
        scale, frequency, phase = self.fast
        numbers, levels = mix(numbers), mix(self.embedding(codes).flatten(1))
        waves = torch.cos(numbers.repeat(1, 2) * frequency + phase)
        x = torch.cat([waves, numbers, mix(flags), levels], 1) * scale
        gates = self.layers[3](x) if self.layers[3:] else 1, 1
        for i, layer in enumerate(self.layers[:2]):
            x = nn.SiLU()(layer(x)) * gates[i] * (masks[i][0] if masks else 1)
        return self.layers[2](x)


def train_alone(setting, job):
    """Plain PyTorch, on the batches, masks and blends that this job draws when it is alone."""
    inputs, target = setting.examples.inputs, setting.objective.target
    x = [
        torch.tensor(inputs.ranks).double(),
        torch.tensor(inputs.flags).double(),
        torch.tensor(inputs.codes),
    ]
    y = torch.tensor(setting.examples.labels)
    y = (
        torch.eye(2).double()[y.long()]
        if target.classes
        else ((y - target.centre) / target.spread)[:, None]
    )
    loss = nn.CrossEntropyLoss() if target.classes else nn.MSELoss()
    model = Alone({n: w[0].detach().numpy() for n, w in initial_weights(setting, [job]).items()})
    matrices = [model.embedding.weight, *(layer.weight for layer in model.layers)]
    optimiser = torch.optim.AdamW(
        [
            {"params": matrices, "weight_decay": job.recipe.weight_decay},
            {"params": [layer.bias for layer in model.layers]},
            {"params": model.fast, "lr": FAST_RATE},
        ],
        lr=1,
        betas=(0.9, 0.95),
        weight_decay=0,
    )
    rates = torch.optim.lr_scheduler.LambdaLR(optimiser, SCHEDULE.rate)
    states = [copy.deepcopy(model)]
    for step, draws in enumerate(
        islice(draw_steps([job], 0, torch.float64, CPU), SCHEDULE.steps), 1
    ):
        share = (
            0 if draws.chances is None else (draws.chances * draws.strengths)[0, :, None].double()
        )

        def mix(batch, share=share):
            return (1 - share) * batch + share * batch.roll(1, 0)

        rows = draws.rows[0]
        optimiser.zero_grad()
        loss(model(*(part[rows] for part in x), draws.masks, mix), mix(y[rows])).backward()
        optimiser.step()
        rates.step()
        if step % 10 == 0:
            states.append(copy.deepcopy(model))
    val = job.fold.val
    losses = np.array([loss(state(*(part[val] for part in x)), y[val]).item() for state in states])
    return states, losses if target.classes else np.sqrt(losses) * target.spread


@pytest.mark.parametrize(("target", "gated"), [("churn", False), ("income", True)])
def test_a_member_follows_the_same_network_trained_alone(target, gated):
    setting, jobs = set_up(target, gated)
    assert jobs[0].network.vocabulary
    for job, trained in zip(jobs, engine.train(setting, jobs, lambda _: None), strict=True):
        states, val_losses = train_alone(setting, job)
        np.testing.assert_allclose(trained.curves.val, val_losses, rtol=1e-7)
        for snapshot in (trained.best, trained.last):
            expected = states[snapshot.check].state_dict()
            torch.testing.assert_close(
                Alone(snapshot.weights).state_dict(), expected, rtol=0, atol=1e-7
            )
        assert trained.last.check == 15
        assert trained.watched[trained.best.check] == min(
            trained.watched[: trained.best.check + 11]
        )


def test_every_remedy_changes_training():
    setting, jobs = set_up()
    jobs = [replace(jobs[0], recipe=recipe) for recipe in (*RECIPES[:3], Recipe(augmentation=0.6))]
    baseline, *treated = train_population(setting, jobs, lambda _: None)
    assert all(each.curves.train[-1] > 1.5 * baseline.curves.train[-1] for each in treated)
    assert baseline.best.check < baseline.last.check


def test_draws_are_training_rows_and_fair_masks():
    _, jobs = set_up()
    job = replace(jobs[0], recipe=Recipe(dropout=0.3))
    steps = list(islice(draw_steps([job], 0, torch.float64, CPU), 600))
    counts = np.bincount(torch.cat([draws.rows[0] for draws in steps]))
    assert np.flatnonzero(counts).tolist() == job.fold.train.tolist()
    assert np.ptp(counts[job.fold.train]) <= 1
    masks = torch.cat([draws.masks[0][0] for draws in steps])
    assert masks.unique().tolist() == pytest.approx([0, 1 / 0.7])
    np.testing.assert_allclose((masks == 0).double().mean(0), 0.3, atol=0.03)
    assert (torch.corrcoef(masks.T) - torch.eye(16)).abs().max() < 0.06
    assert not torch.equal(steps[0].masks[0], steps[1].masks[0])


def test_temperature_agrees_with_a_scalar_minimiser():
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 2, (4000, 3))
    labels = (logits + rng.gumbel(size=logits.shape)).argmax(1)
    best = optimize.minimize_scalar(
        lambda t: -special.log_softmax(5 * logits / t, 1)[range(4000), labels].mean(),
        bounds=(1, 20),
    )
    objective = Objective(Target("y", "", (0, 1, 2)))
    found = objective.temperatures(torch.tensor(5 * logits)[None], torch.eye(3)[labels][None])
    assert found.item() == pytest.approx(best.x, rel=0.01)


@pytest.mark.parametrize("threads", [1, 2, 16])
def test_chunks_hold_every_job_once_and_are_bounded(threads):
    setting, jobs = set_up()
    wide = replace(jobs[0].network, hidden=(256, 256))
    jobs += [replace(jobs[0], network=wide, recipe=Recipe(i / 100)) for i in range(60)]
    chunks = plan_chunks(jobs, setting.examples.inputs, threads)
    assert sorted(map(id, (job for chunk in chunks for job in chunk))) == sorted(map(id, jobs))
    assert all(len({job.network for job in chunk}) == 1 and len(chunk) < 30 for chunk in chunks)


def test_an_interruption_stops_every_worker_and_restores_the_thread_count():
    setting, jobs = set_up()
    before, calls = torch.get_num_threads(), []

    def interrupt(work):
        calls.append(work)
        if len(calls) == 3:
            raise KeyboardInterrupt

    other = replace(jobs[0], network=replace(jobs[0].network, waves=1))
    with pytest.raises(KeyboardInterrupt):
        engine.train(setting, [*jobs, other], interrupt)
    assert len(calls) < SCHEDULE.steps
    assert torch.get_num_threads() == before
    assert not multiprocessing.active_children()
