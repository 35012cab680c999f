import os
import pickle
import shutil

import pytest
import torch
from filelock import FileLock
from hypothesis import settings
from playwright.sync_api import sync_playwright

import fitgap
from fitgap.jobs.workers import usable_cores
from fitgap.remedies.modules import own_randomness
from fitgap.study.plan import LENGTH
from samples import customers, hooks, numbers, save_folder

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_configure():
    """Two tests run at once, so each keeps to one core unless it asks for `two_cores`."""
    os.environ["OMP_NUM_THREADS"] = "1"
    torch.set_num_threads(1)


@pytest.fixture
def two_cores(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    if usable_cores() < 2:
        pytest.skip("needs a second core")
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(1)


@pytest.fixture
def brief(monkeypatch):
    """Very short trainings, for tests that do not care how well a network learns."""
    monkeypatch.setitem(LENGTH, "quick", 0.05)
    monkeypatch.setitem(LENGTH, "standard", 0.1)
    monkeypatch.setattr("fitgap.study.images.planning._FEWEST_STEPS", 8)


@pytest.fixture(autouse=True)
def seeded():
    with own_randomness(0):
        yield


@pytest.fixture(scope="session")
def classified():
    return fitgap.fit(customers(), "churn")


@pytest.fixture(scope="session")
def regressed():
    return fitgap.fit(numbers(), "y", effort="quick")


@pytest.fixture(scope="session")
def run(classified, tmp_path_factory):
    return classified.save(tmp_path_factory.mktemp("saved") / "run")


@pytest.fixture(scope="session")
def hook_folder(tmp_path_factory):
    return save_folder(tmp_path_factory.mktemp("images") / "hooks", hooks(240))


@pytest.fixture(scope="session")
def seen(hook_folder, tmp_path_factory):
    """Images, fitted from scratch."""
    test = save_folder(tmp_path_factory.mktemp("images") / "new", hooks(60, seed=1))
    (test / "ring" / "000.png").write_bytes((test / "left" / "000.png").read_bytes())
    (test / "left" / "000.png").unlink()
    # It takes long, so the two processes share one.
    base = tmp_path_factory.getbasetemp()
    shared = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "seen"
    with FileLock(f"{shared}.lock"):
        if not shared.exists():
            shared.write_bytes(pickle.dumps(fitgap.fit(hook_folder, test=test, effort="quick")))
    return pickle.loads(shared.read_bytes()), test


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)
