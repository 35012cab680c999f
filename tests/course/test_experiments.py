import io
import json
import re
import subprocess
import sys
from urllib.request import urlopen

import numpy as np
import pytest
from PIL import Image

from fitgap.course.lessons import MEASURED


def measured(name, folder=MEASURED):
    return json.loads((folder / f"{name}.json").read_bytes())


def leaves(value, path=()):
    if isinstance(value, dict | list):
        for key, each in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(each, (*path, key))
    else:
        yield path, value


def agree(new, old):
    if isinstance(old, str) and old.startswith("data:"):
        new, old = (np.array(Image.open(io.BytesIO(urlopen(e).read())), float) for e in (new, old))
        return np.abs(new - old).mean() < 4
    if isinstance(old, str):
        return re.sub(r"[\d.,]+", "", new) == re.sub(r"[\d.,]+", "", old)
    return new == old or new == pytest.approx(old, rel=0.02, abs=0.006)


@pytest.mark.parametrize(
    "names",
    [
        ["fitting", "dropout", "stopping", "medicine"],
        pytest.param(["gap", "decay", "augmentation", "attribution"], marks=pytest.mark.slow),
    ],
)
def test_the_build_command_gives_what_the_pages_show(names, tmp_path):
    subprocess.run(
        [sys.executable, "-m", "fitgap.course.experiments", tmp_path, *names], check=True
    )
    for name in names:
        new, old = (dict(leaves(measured(name, each))) for each in (tmp_path, MEASURED))
        assert new.keys() == old.keys()
        # The round that diverges magnifies the last bit of every sum.
        steady = (path for path in old if path[:2] != ("rounds", 5) or "verdict" in path)
        assert [path for path in steady if not agree(new[path], old[path])] == [], "make course"


def last(runs, series="val_loss"):
    return [run[series][-1] for run in runs]


def falls(values):
    return bool((np.diff(values) < 0).all())


def dips(values):
    return min(values) < 0.8 * min(values[0], values[-1])


def test_the_claims_of_fitting():
    found = measured("fitting")
    *rules, fitted = (each["missed"]["count"] + each["false"]["count"] for each in found["rules"])
    assert fitted < min(rules) / 3
    ten, *more = (each["fits"][9] for each in found["sets"])
    assert ten["weights"][1:3] == pytest.approx([232.37, -5321.83], rel=1e-3)
    assert ten["train"] < 1e-6 < max(each["test"] for each in more) < ten["test"] / 3
    assert dips([each["test"] for each in found["penalised"]])
    assert np.diff([each["error"] for each in found["nudged"]], 3) == pytest.approx(0, abs=1e-3)


def test_the_claims_of_the_gap():
    found = measured("gap")
    assert dips(found["usual"]["val_loss"])
    assert all(falls(last(runs, "train_loss")) for runs in found["capacity"])
    gaps = np.array(
        [np.subtract(last(runs), last(runs, "train_loss")) for runs in found["capacity"]]
    )
    assert gaps[:, 0].max() < 0.3 < 1 < gaps[:, -1].min()
    assert falls(last(found["rows"]))
    assert falls([-each["variance"] for each in found["scatter"]])
    assert last(found["scrambled"], "train_error") == [0] * 5
    assert last(found["scrambled"], "val_error")[-1] > 0.8


def test_the_claims_of_each_remedy():
    decay, dropout, stopping, images = map(
        measured, ("decay", "dropout", "stopping", "augmentation")
    )
    assert falls([-np.abs(np.diff(each["curve"], 2)).sum() for each in decay["scaled"]])
    assert falls([each["squares"] for each in decay["charged"]])
    assert all(
        map(
            dips,
            (
                [each["test"] for each in decay["charged"]],
                last(decay["digits"]),
                last(dropout["rates"]),
            ),
        )
    )
    for each in dropout["masks"]:
        assert each["mean"] == pytest.approx(each["evaluation"]["output"], rel=0.02)
        scaled = np.array(each["evaluation"]["units"]) / (1 - each["rate"])
        units = np.array([step["units"] for step in each["steps"]])
        assert np.allclose(units, scaled * (units > 0), rtol=2e-3)
    plain, dropped = (np.array(each["right"][1:]) for each in dropout["removals"])
    assert (plain < dropped).all()
    assert dropout["on_output"]["output"]["right"] < 0.7 < dropout["on_output"]["hidden"]["right"]
    assert falls([-norm for norm in stopping["run"]["norm"]])
    assert falls([each["kept"] for each in stopping["rates"]])
    assert np.ptp(last(each["decayed"] for each in stopping["rates"])) < 0.2
    assert stopping["patience"][0]["kept"][-1] < stopping["patience"][-1]["kept"][-1]
    assert images["leak"]["before"]["claimed"] < images["leak"]["before"]["real"] / 2
    assert images["turns"][-1]["error"] > 2 * images["turns"][0]["error"]
    for fewer, twice in zip(images["worth"], images["worth"][1:], strict=False):
        assert twice["plain"] < fewer["augmented"] < fewer["plain"]


def test_the_claims_of_attribution_and_medicine():
    found, medicine = measured("attribution"), measured("medicine")
    gained = found["combinations"][0]["test"] - found["combinations"][-1]["test"]
    first, fair, final = (
        sum(each[key] for each in found["effects"].values())
        for key in ("alone", "gain", "if_removed")
    )
    assert fair == pytest.approx(gained, abs=2e-3)
    assert first > 2 * gained > 6 * final
    assert [each["remedy"] for each in medicine["cases"].values()] == [
        "augmentation",
        "early_stopping",
        "dropout",
        "weight_decay",
        "weight_decay",
    ]
    assert len({each["verdict"] for each in medicine["rounds"]}) == 6
