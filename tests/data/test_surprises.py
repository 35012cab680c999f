import numpy as np
import pytest

from fitgap.data.dataset import prepare_whole
from fitgap.data.surprises import Surprises
from fitgap.sheets.files import read_table
from samples import customers


def with_tickets(rows, seed):
    """Most tickets are too rare to be listed as levels, and most rows have no bonus."""
    rng, frame = np.random.default_rng(seed), customers(rows, seed)
    tickets = np.where(rng.random(rows) < 0.3, rng.integers(5, size=rows), np.arange(rows) // 2 + 5)
    frame.insert(0, "ticket", [f"class {each} fare" for each in tickets])
    frame.insert(0, "bonus", np.where(rng.random(rows) < 0.8, np.nan, rng.random(rows)))
    return frame


@pytest.fixture(scope="module")
def said():
    encoder = prepare_whole(with_tickets(240, 0), "classification", 0).encoder
    assert {"ticket", "bonus"} < set(encoder.kinds)

    def of(*blocks):
        surprises = Surprises()
        for block in blocks:
            encoder.encode(read_table(block), np.arange(len(block)), surprises.note)
        return list(surprises.messages())

    return of


@pytest.mark.parametrize("rows", [1, 3, 200])
@pytest.mark.parametrize("seed", range(1, 6))
def test_rows_like_those_of_training_are_no_surprise(said, rows, seed):
    later = with_tickets(rows, seed)
    assert said(later.assign(joined=later.joined + np.timedelta64(2000, "D"))) == []


@pytest.mark.parametrize(
    ("change", "rows", "message"),
    [
        ({"city": ""}, 1, "'city' is empty in most rows"),
        ({"city": "Bern"}, 50, "'city', such as 'Bern', are none that training saw"),
        ({"income": np.nan}, 1, "'income' is empty in most rows"),
        ({"visits": np.nan}, 50, "'visits' is empty in most rows"),
        ({"rate": lambda frame: 100 * frame.rate + 2}, 1, "'rate' lie outside those of training"),
        ({"rate": lambda frame: frame.rate - 0.8}, 50, "'rate' lie outside those of training"),
    ],
)
def test_a_damaged_column_is_named(said, change, rows, message):
    (only,) = said(with_tickets(rows, 1).assign(**change))
    assert message in only


def test_one_odd_block_of_many_is_no_surprise(said):
    rows = with_tickets(90, 1)
    assert said(rows[:30].assign(city="", rate=50), rows[30:]) == []
