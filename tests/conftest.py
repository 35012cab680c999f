import shutil

import pytest
from hypothesis import settings
from playwright.sync_api import sync_playwright

import fitgap
from fitgap.remedies.modules import own_randomness
from samples import customers, hooks, numbers, save_folder

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")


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
    return fitgap.fit(hook_folder, test=test, effort="quick"), test


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)
