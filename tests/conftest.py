import pytest
from hypothesis import settings

import fitgap
from samples import customers, numbers

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def classified():
    return fitgap.fit(customers(), "churn")


@pytest.fixture(scope="session")
def regressed():
    return fitgap.fit(numbers(), "y", effort="quick")


@pytest.fixture(scope="session")
def run(classified, tmp_path_factory):
    return classified.save(tmp_path_factory.mktemp("saved") / "run")
