import math
from itertools import permutations

import numpy as np
import pytest

from fitgap import InputError, attribute

OFF_ON = 0, 1


def test_zhang_et_al():
    accuracy = {(0, 0): 85.75, (1, 0): 89.31, (0, 1): 86.03, (1, 1): 89.05}
    found = attribute(
        lambda seed, crop, decay: accuracy[crop, decay],
        {"crop": OFF_ON, "decay": OFF_ON},
        maximize=True,
    )
    crop, decay = found.to_dict().values()
    assert (crop["gain"], decay["gain"]) == pytest.approx((3.29, 0.01))
    assert (decay["alone"], decay["if_removed"]) == pytest.approx((0.28, -0.26))
    assert crop["interactions"]["decay"]["gain"] == pytest.approx(-0.54)
    assert "higher is better" in repr(found)
    assert "Is the seed used?" in repr(found)


@pytest.mark.parametrize("noise", ["normal", "exponential"])
def test_a_placebo_is_covered_at_five_seeds(noise):
    def train(seed, real, placebo):
        return 2 - real + getattr(np.random.default_rng([seed, placebo]), noise)() / 9

    factors = {"real": OFF_ON, "placebo": OFF_ON}
    found = (
        attribute(train, factors, range(5 * i, 5 * i + 5)).effects["placebo"] for i in range(400)
    )
    assert (
        0.91 <= np.mean([low < 0 < high for low, high in (e.gain.interval for e in found)]) <= 0.99
    )


def test_the_seeds_asked_for_usually_decide():
    def train(seed, x):
        return 1 - 0.1 * x + 0.1 * np.random.default_rng([seed, x]).normal()

    studies = [attribute(train, {"x": OFF_ON}, range(1000 * i, 1000 * i + 5)) for i in range(60)]
    asked = {
        i: s.effects["x"].more_seeds for i, s in enumerate(studies) if s.effects["x"].more_seeds
    }
    again = [
        attribute(train, {"x": OFF_ON}, range(1000 * i, 1000 * i + 5 + n)) for i, n in asked.items()
    ]
    assert len(again) > 25
    assert np.mean([each.effects["x"].reading == "helped" for each in again]) > 0.7


def test_past_six_factors_orders_are_sampled_without_bias():
    def loss(on):
        return math.exp(-sum(int(name) for name in on) / 8)

    calls, told = [], []

    def train(seed, **settings):
        calls.append(len(told))
        return loss([name for name, on in settings.items() if on])

    found = attribute(
        train, dict.fromkeys("1234567", OFF_ON), 12, progress=lambda s, _: told.append(s)
    )
    assert told[0] == f"{len(calls)} trainings over 12 seeds"
    assert calls[0] == 1
    assert len(calls) < 12 * 2**7 / 2
    assert sum(e.gain.value for e in found.effects.values()) == pytest.approx(1 - loss("1234567"))
    befores = [order[: order.index("7")] for order in permutations("1234567")]
    low, high = found.effects["7"].gain.interval
    assert (
        low
        < np.mean([loss(before) - loss([*before, "7"]) for before in befores])
        < high
        < low + 0.08
    )


def test_a_failure_is_reported_and_its_seed_left_out():
    def train(x, seed):
        if seed == 0:
            raise MemoryError("full")
        return math.nan if (seed, x) == (2, 1) else seed - x * seed

    with pytest.warns(UserWarning, match="3 trainings failed"):
        found = attribute(train, {"x": OFF_ON}).to_dict()["x"]
    assert (found["gain"], found["study"]["seeds"]) == (pytest.approx(8 / 3), [1, 3, 4])
    reasons = [each["reason"] for each in found["study"]["failures"]]
    assert reasons == ["MemoryError: full", "MemoryError: full", "Its score was nan."]
    with pytest.raises(InputError, match="Every seed had a failure"):
        attribute(lambda seed, x: x or math.inf, {"x": OFF_ON})


def test_finished_trainings_are_kept_until_the_function_changes(tmp_path):
    calls, scale, data = [], 1, np.ones(3)

    def train(seed, x):
        calls.append(seed)
        if len(calls) == 4:
            raise KeyboardInterrupt
        return scale * (data.sum() - x)

    def cost(seeds):
        before = len(calls)
        attribute(train, {"x": OFF_ON}, seeds, out=tmp_path)
        return len(calls) - before

    with pytest.raises(KeyboardInterrupt):
        cost(3)
    assert [cost(3), cost(3), cost(5)] == [3, 0, 4]
    scale = 2
    assert cost(2) == 4
    data[0] = 5
    assert cost(2) == 4


def test_jobs_give_the_same_result_and_text_stays_text(tmp_path):
    def train(seed, **settings):
        return {"<b>acc</b>": np.random.default_rng([seed, *settings.values()]).random()}

    options = {"factors": {"<script>'\"": OFF_ON}, "score": "<b>acc</b>"}
    found = attribute(train, jobs=2, out=tmp_path, **options)
    assert found.to_dict() == attribute(train, **options).to_dict()
    for page in (found._repr_html_(), (tmp_path / "report.html").read_text()):
        assert "<svg" in page
        assert "<script" not in page
        assert "<b>acc" not in page


@pytest.mark.parametrize(
    ("factors", "seeds", "message"),
    [
        ({"x": (0, 1, 2)}, 5, "two values"),
        ({"y": OFF_ON}, 5, "must take a seed and each factor"),
        ({"x": OFF_ON}, 0, "seeds must be"),
        ({"x": OFF_ON}, 5, "first trainings all failed.*one number"),
    ],
)
def test_mistakes_are_named(factors, seeds, message):
    with pytest.raises(InputError, match=message):
        attribute(lambda seed, x: None, factors, seeds)


def test_lists_base_classes_and_nested_settings_count_too(tmp_path):
    sizes = {"hidden": [1]}

    class Base:
        bonus = 0

    class Trainer(Base):
        def __call__(self, seed, config):
            return -len(config["layers"]) * (sum(sizes["hidden"]) + self.bonus)

    def gain():
        factors = {"config": ({"layers": [8]}, {"layers": [8, 8]})}
        return attribute(Trainer(), factors, 2, out=tmp_path).effects["config"].gain.value

    assert [gain(), gain()] == [1, 1]
    sizes["hidden"].append(2)
    assert gain() == 3
    Base.bonus = 1
    assert gain() == 4


def test_chance_interactions_are_seldom_told():
    def train(seed, **on):
        return np.random.default_rng([seed, *on.values()]).normal()

    studies = (
        attribute(train, dict.fromkeys("abcde", OFF_ON), range(5 * i, 5 * i + 5)) for i in range(40)
    )
    assert sum("Together" in repr(each) for each in studies) <= 6
