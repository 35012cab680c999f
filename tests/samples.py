"""Small seeded tables for the tests."""

from pathlib import Path

import numpy as np
import pandas as pd

SHARED = Path(__file__).parents[2] / "shared" / "data"


def customers(rows=240, seed=0):
    """Numbers, a category, dates and gaps, with a noisy yes/no target that depends on them."""
    rng = np.random.default_rng(seed)
    income = rng.normal(4000, 3000, rows).round(2)
    rate = rng.random(rows).round(3)
    city = rng.choice(["Zürich", "New York", "São Paulo"], rows)
    score = (income - 4000) / 2000 + 2 * (city == "Zürich") - 2 * rate + rng.logistic(size=rows)
    return pd.DataFrame(
        {
            "joined": pd.Timestamp("2020-01-01")
            + pd.to_timedelta(rng.integers(900, size=rows), "D"),
            "income": income,
            "rate": rate,
            "visits": np.where(rng.random(rows) < 0.1, np.nan, rng.integers(9, size=rows)),
            "city": city,
            "churn": np.where(score > 0, "yes", "no"),
        }
    )


def numbers(rows=200, seed=0):
    """Three numbers and a noisy target `y` that is linear in the first two."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, 3)), columns=["a", "b", "c"])
    return frame.assign(y=100 + 10 * (frame.a - 0.5 * frame.b) + rng.normal(0, 4, rows))
