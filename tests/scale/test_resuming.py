import errno
import json
import random
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
import torch
from torch import nn

import fitgap
from fitgap.api.model_files import model_files
from fitgap.jobs.folders import WORK, has_work
from fitgap.jobs.store import Store, fingerprint
from fitgap.training import checkpoints, loop
from samples import customers, hooks, numbers

FIT = [sys.executable, "-m", "fitgap", "fit", "data.csv"]


class Interrupt:
    """A `progress` that raises once so much is done."""

    def __init__(self, at):
        self.at = at

    def __call__(self, stage, done):
        if done > self.at and not stage.startswith("Reading"):
            raise KeyboardInterrupt


@pytest.fixture
def steps(monkeypatch):
    """Counts the steps of every member, all of which train in this process."""
    counted, step = [], loop.PopulationOptimiser.step

    def counting(self, *arguments):
        counted.append(sum(self._counts))
        step(self, *arguments)

    monkeypatch.setattr(loop.PopulationOptimiser, "step", counting)
    monkeypatch.setattr("fitgap.training.engine.start_workers", lambda *_: [])
    monkeypatch.setattr(checkpoints, "_SHORTEST_WAIT", 0)
    monkeypatch.setattr(checkpoints, "_SHARE_SPENT", 1)
    return counted


class Shaky(nn.Sequential):
    """It draws from every global generator, and cannot be stacked."""

    def __init__(self, inputs, outputs):
        super().__init__(nn.Linear(inputs, 8), nn.ReLU(), nn.Dropout(), nn.Linear(8, outputs))

    def forward(self, x):
        noise = torch.randn_like(x) * random.random() * np.random.rand()  # noqa: NPY002
        return super().forward(x + 0.1 * noise * self.training)


def momentum(parameters):
    return torch.optim.SGD(parameters, 0.05, 0.9)


STUDIES = {
    "table": lambda: {"data": customers()},
    "images": lambda: {"data": hooks(60), "images": "photos"},
    "own": lambda: {"data": numbers(), "model": Shaky, "optimiser": momentum, "epochs": 10},
}


@pytest.mark.parametrize("name", STUDIES)
@pytest.mark.usefixtures("brief")
def test_an_interrupted_fit_ends_with_the_same_model_and_repeats_little(name, steps, tmp_path):
    options = STUDIES[name]() | {"effort": "quick"}
    unbroken, whole = fitgap.fit(**options), sum(steps)
    steps.clear()
    for at in (0.15, 0.3, 0.45):
        with pytest.raises(KeyboardInterrupt):
            fitgap.fit(**options, out=tmp_path, progress=Interrupt(at))
    resumed = fitgap.fit(**options, out=tmp_path)
    assert model_files(resumed) == model_files(unbroken)
    assert resumed.to_dict() == unbroken.to_dict()
    assert whole <= sum(steps) < 1.6 * whole  # starting afresh would take 1.9
    assert not [each for each in tmp_path.iterdir() if "fitgap" in each.name]


@pytest.mark.usefixtures("brief")
def test_explain_goes_on_in_its_probes(steps, tmp_path):
    unbroken, whole = fitgap.explain(numbers(), effort="quick"), sum(steps)
    with pytest.raises(KeyboardInterrupt):
        fitgap.explain(numbers(), effort="quick", out=tmp_path, progress=Interrupt(0.9))
    steps.clear()
    assert fitgap.explain(numbers(), effort="quick", out=tmp_path).to_dict() == unbroken.to_dict()
    assert 0 < sum(steps) < 0.7 * whole


@pytest.mark.parametrize("change", ["cell", "seed", "version", "code", "setting", "damage"])
def test_stale_work_is_never_reused(change, steps, tmp_path, monkeypatch):
    file, out = tmp_path / "net.py", tmp_path / "run"
    code = "from torch.nn import *\nf = lambda a, b: Sequential(Linear(a, 8), ReLU(), Linear(8, b))"
    code = code.replace("ReLU()", "eval(__import__('os').environ.get('BEND', 'ReLU'))()")
    file.write_text(code)
    options = {"data": numbers(), "model": f"{file}:f", "epochs": 10, "effort": "quick"}
    with pytest.raises(KeyboardInterrupt):
        fitgap.fit(**options, out=out, progress=Interrupt(0.6))
    assert has_work(out)
    if change == "cell":
        options["data"].loc[:5, "c"] += 1e-3
    elif change == "seed":
        options["seed"] = 1
    elif change == "version":
        monkeypatch.setattr("fitgap.training.compute.version", lambda: "next")
    elif change == "code":
        file.write_text(code.replace("ReLU", "Tanh"))
    elif change == "setting":
        monkeypatch.setenv("BEND", "Tanh")
    else:
        for kept in (out / WORK).glob("*.kept"):
            kept.write_bytes(kept.read_bytes()[:-1] + b"?")
    steps.clear()
    fresh, whole = fitgap.fit(**options), sum(steps)
    assert model_files(fitgap.fit(**options, out=out)) == model_files(fresh)
    assert sum(steps) == 2 * whole


@pytest.mark.usefixtures("brief")
@pytest.mark.usefixtures("two_cores")
def test_a_resumed_fit_keeps_its_plan_on_other_cores(tmp_path, monkeypatch):
    options = {"data": customers(), "effort": "quick"}
    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patched.setattr("fitgap.training.engine.usable_cores", lambda: 1)
        fitgap.fit(**options, out=tmp_path, progress=Interrupt(0.3))
    assert fitgap.fit(**options, out=tmp_path).to_dict() == fitgap.fit(**options, lanes=1).to_dict()


@pytest.mark.parametrize("writes", [3, 10**6])
@pytest.mark.usefixtures("brief")
def test_a_full_disk_is_named_and_loses_nothing(writes, steps, tmp_path, monkeypatch):
    options, left, opened = {"data": customers(), "effort": "quick"}, [writes], Path.open

    def filling(path, mode="r", *others, **named):
        left[0] -= "w" in mode
        if "w" in mode and (left[0] < 0 or path.name == "report.html"):
            raise OSError(errno.ENOSPC, "No space left on device")
        return opened(path, mode, *others, **named)

    unbroken = fitgap.fit(**options)
    with monkeypatch.context() as patched:
        patched.setattr(Path, "open", filling)
        with pytest.raises(fitgap.InputError, match=r"No space left.*same command"):
            fitgap.fit(**options, out=tmp_path)
    steps.clear()
    assert model_files(fitgap.fit(**options, out=tmp_path)) == model_files(unbroken)
    assert bool(steps) == (writes == 3)


def started(command, folder, until):
    process = psutil.Popen(
        command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    )
    while not until() and process.poll() is None:
        time.sleep(0.01)
    return process


@pytest.mark.usefixtures("two_cores")
def test_the_command_survives_kills_at_random_moments(tmp_path):
    customers(240).to_csv(tmp_path / "data.csv", index=False)
    run, rng = tmp_path / "data-run", np.random.default_rng(0)
    unbroken = fitgap.fit(tmp_path / "data.csv", out=tmp_path / "unbroken")

    def kept():
        return set((run / WORK).glob("*.kept"))

    for number in (signal.SIGKILL, signal.SIGINT, signal.SIGKILL):
        before = kept()
        process = started(FIT, tmp_path, lambda: kept() - before)  # noqa: B023
        workers = process.children()
        time.sleep(rng.uniform(0, 0.25))
        process.send_signal(number)
        errors = process.communicate(timeout=60)[1]
        assert process.returncode == {signal.SIGKILL: -9, signal.SIGINT: 130}[number]
        assert ("Run the same command" in errors) == (number == signal.SIGINT)
        psutil.wait_procs(workers, 5)
        assert all(not w.is_running() or w.status() == psutil.STATUS_ZOMBIE for w in workers)

    last = started(FIT, tmp_path, lambda: True)
    assert "Going on" in last.communicate()[1]
    for name in ("model.safetensors", "model.json", "result.json"):
        assert (run / name).read_bytes() == (tmp_path / "unbroken" / name).read_bytes()
    assert json.loads((run / "result.json").read_bytes()) == unbroken.to_dict()
    assert {each.name for each in tmp_path.iterdir()} == {"data.csv", "data-run", "unbroken"}


def test_a_second_command_on_one_folder_is_refused(classified, tmp_path):
    customers().to_csv(tmp_path / "data.csv", index=False)
    run = tmp_path / "run"
    first = started([*FIT, "--effort", "quick", "--out", "run"], tmp_path, (run / WORK).exists)
    for second in (lambda: fitgap.fit(numbers(), out=run), lambda: classified.save(run)):
        with pytest.raises(fitgap.InputError, match="Another command is working"):
            second()
    first.communicate()
    assert (first.returncode, fitgap.load(run).classes) == (0, ("no", "yes"))


def test_the_store_gives_back_what_it_was_given(tmp_path):
    value = {
        1: (0.1, float("inf"), None, "é"),
        "a": [np.eye(3)[:, ::2], np.array(True), np.int64(3)],
    }
    (store := Store(tmp_path)).write("key", value)
    assert repr(store.read("key")) == repr(value)
    assert store.within("other").read("key") is None
    alike = (
        [1, 2],
        [[1], 2],
        [12],
        ["1", 2],
        np.array([1, 2]),
        np.array([[1, 2]]),
        np.array([1.0, 2]),
    )
    assert len({*map(fingerprint, alike)}) == len(alike)


def test_an_edit_during_a_fit_does_not_reach_it(tmp_path):
    (file := tmp_path / "net.py").write_text("from torch.nn import Linear as build")
    options = {"data": numbers(), "model": f"{file}:build", "epochs": 5, "effort": "quick"}
    unedited = fitgap.fit(**options)
    edited = fitgap.fit(**options, progress=lambda *_: file.write_text("build = None"))
    assert model_files(edited) == model_files(unedited)
