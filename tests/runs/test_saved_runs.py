"""Runs that each format's release wrote, cut down to two networks. Never write them again."""

from pathlib import Path

import pandas as pd
import pytest

import fitgap
from fitgap.api.model_files import FORMAT_VERSION


@pytest.mark.parametrize("name", ["classes", "numbers"])
@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_run_of_any_format_predicts_as_it_did(version, name):
    run = Path(__file__).parent / f"format{version}" / name
    model, expected = fitgap.load(run), pd.read_csv(run / "expected.csv")
    pd.testing.assert_frame_equal(
        model.predict_frame(run / "rows.csv"), expected, rtol=1e-4, check_dtype=False
    )
    assert model.scores["ensemble"]
