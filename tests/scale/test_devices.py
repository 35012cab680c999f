import json
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch

import fitgap
from fitgap import augment
from fitgap.data.images.inputs import PLAIN, ImageEncoder
from fitgap.pictures.decoding import Shape
from fitgap.pictures.sources import labelled_album
from fitgap.remedies.recipe import Recipe
from fitgap.sheets.files import read_table
from fitgap.training import engine, hardware, loop
from fitgap.training.chunks import plan_chunks
from fitgap.training.jobs import Job, Schedule
from fitgap.training.networks import views
from fitgap.training.networks.perceptron import Perceptron
from samples import customers, hooks, numbers

needs_a_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


def test_every_tensor_reaches_a_strict_device_and_its_runs_load_here(tmp_path):
    script = Path(__file__).with_name("pretend_card.py")
    done = subprocess.run([sys.executable, script, tmp_path], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    found = {name: rest for name, *rest in map(json.loads, done.stdout.splitlines())}
    assert {device for device, _ in found.values()} == {"card"}
    assert found["table"][1] < 0.69
    assert set(fitgap.load(tmp_path / "table").predict(customers())) == {"yes", "no"}
    assert len(set(fitgap.load(tmp_path / "images").predict(hooks(9)["images"]))) > 1


def test_a_population_splits_until_it_fits(monkeypatch, regressed):
    sizes, train = [], engine.train_population

    def cramped(room, setting, chunk, advance):
        if len(chunk) > room:
            raise torch.OutOfMemoryError
        sizes.append(len(chunk))
        return train(setting, chunk, advance)

    monkeypatch.setattr(engine, "start_workers", lambda *_: [])
    monkeypatch.setattr(engine, "train_population", partial(cramped, 7))
    found = fitgap.fit(numbers(), "y", effort="quick").study
    assert (sum(sizes), max(sizes) > 3) == (found.trainings, True)
    assert found.final.test == pytest.approx(regressed.study.final.test, rel=0.02)
    monkeypatch.setattr(engine, "train_population", partial(cramped, 0))
    with pytest.raises(fitgap.InputError, match="does not fit"):
        fitgap.fit(numbers(), "y", effort="quick")


def test_populations_are_sized_to_the_card(classified):
    inputs = classified.encoder.encode(read_table(customers()), np.arange(9))
    jobs = [
        Job(Perceptron((256,) * 3, 2), Schedule(9, 256, 0.1), Recipe(), fold) for fold in range(640)
    ]
    small, large = (len(plan_chunks(jobs, inputs, 1, card)) for card in (4 * 10**9, 80 * 10**9))
    assert large == 1 < small < len(plan_chunks(jobs, inputs, 1))


@pytest.mark.parametrize("deep", [False, True])
def test_images_that_stay_on_the_device_give_the_same_batches(deep, monkeypatch):
    pictures, _ = ImageEncoder(16, Shape(32, 3, deep)).encode(labelled_album(hooks(9)).entries)
    read = partial(views.Pixels, pictures.take(np.arange(8, 2, -1)), 16, torch.device("cpu"), PLAIN)
    streamed = read().take(index := torch.tensor([[4, 0, 4]]))
    monkeypatch.setattr(views, "memory_of", lambda _: 10**9)
    assert read().take(index).equal(streamed)
    assert len(views._ON_DEVICE[pictures.cache]) == 9


def test_a_compiled_step_is_one_graph_and_learns_the_same(monkeypatch, regressed):
    graphs, compile_ = [], torch.compile

    def backend(graph, _):
        graphs.append(graph)
        return graph.forward

    monkeypatch.setattr(engine, "start_workers", lambda *_: [])
    monkeypatch.setattr(
        loop.torch, "compile", lambda step, **_: compile_(step, backend=backend, fullgraph=True)
    )
    found = fitgap.fit(numbers(), "y", effort="quick", compile=True)
    assert 0 < len(graphs) < 9
    assert found.study.final.test == pytest.approx(regressed.study.final.test)
    with pytest.raises(fitgap.InputError, match="only to fitgap's own network for tables"):
        fitgap.fit(hooks(30), compile=True)


def test_auto_takes_a_gpu_if_there_is_one():
    assert hardware.find_device("auto").type == ("cuda" if torch.cuda.is_available() else "cpu")


@needs_a_gpu
@pytest.mark.parametrize(
    ("data", "options"), [(customers(), {}), (customers(), {"compile": True}), (hooks(240), {})]
)
def test_a_gpu_learns_repeats_itself_and_saves_for_a_cpu(data, options, tmp_path):
    first, second = (fitgap.fit(data, effort="quick", **options).study for _ in range(2))
    assert (first.plan.device, first.final.test) == ("cuda", second.final.test)
    assert first.final.test["loss"] < 0.9 * first.references["constant"]["loss"]
    teams = fitgap.load(fitgap.fit(data, effort="quick").save(tmp_path)).ensemble.teams
    assert {each.device.type for team in teams for each in team.weights.values()} == {"cpu"}


@needs_a_gpu
def test_a_gpu_augments_as_a_cpu_does():
    images = torch.from_numpy(hooks(9)["images"]).permute(0, 3, 1, 2)
    pipeline = augment.Pipeline(augment.preset("photos", 16), seed=0)
    there, here = (pipeline(each, key=(0, np.arange(9))) for each in (images.cuda(), images))
    assert (there.cpu() - here).abs().max() < 0.02
