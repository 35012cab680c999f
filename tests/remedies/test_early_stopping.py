import copy
import io
import json
import math
import subprocess
import sys
from pathlib import Path

import pytest
import safetensors.torch
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

import fitgap
from fitgap import EarlyStopping, InputError

NAN = math.nan


def run(values, model=None, stopper=None, first=1, **settings):
    """The model's bias holds its epoch. Gives the stopper, the last epoch and the kept one."""
    model = model or nn.Linear(1, 1)
    with stopper or EarlyStopping(model, **settings) as stopper:
        for epoch, value in enumerate(values, first):
            model.bias.data.fill_(epoch)
            if stopper.step(value):
                break
    return stopper, epoch, model.bias.item()


def test_the_best_is_restored_when_the_epochs_run_out():
    stopper, last, restored = run([1.0, 0.5, 0.6, 0.7], patience=5)
    assert (stopper.stopped, last, restored, stopper.best_value) == (False, 4, 2, 0.5)


def test_divergence_is_named():
    with pytest.warns(UserWarning, match=r"diverged.*Restored check 2"):
        assert run([1.0, 0.8, NAN, NAN])[2] == 2
    with pytest.raises(InputError, match="no check was finite"):
        run([NAN, NAN, math.inf], mode="max")


@pytest.mark.parametrize(("mode", "sign"), [("min", 1), ("max", -1)])
def test_small_gains_use_up_patience_but_are_kept(mode, sign):
    values = [sign * each for each in (1.0, 0.999, 0.998, 0.997, 0.5)]
    stopper, last, restored = run(values, patience=3, min_delta=0.01, mode=mode)
    assert (last, restored, stopper.best_epoch) == (4, 4, 4)


@given(st.lists(st.integers(0, 9), min_size=1), st.integers(1, 4), st.integers(0, 5))
def test_against_the_definition(values, patience, warmup):
    def stale(check):
        return check >= warmup and values[check] >= min(values[:check], default=99)

    ends = (
        c
        for c in range(patience - 1, len(values))
        if all(map(stale, range(c - patience + 1, c + 1)))
    )
    seen = values[: next(ends, len(values)) + 1]
    assert run(values, patience=patience, warmup=warmup)[1:] == (
        len(seen),
        seen.index(min(seen)) + 1,
    )


def test_messages_give_checks_and_epochs():
    with EarlyStopping(nn.Linear(1, 1), patience=3) as stopper:
        last = next(epoch for epoch in range(4, 99, 4) if stopper.step(1.0, epoch=epoch))
    assert last == 16
    assert "Stopped at check 4 (epoch 16)" in str(stopper)
    assert "Restored check 1 (epoch 4)" in str(stopper)


def test_a_saved_state_carries_on():
    stopper, *_ = run([0.5, 0.6, 0.7], patience=3)
    torch.save(stopper.state_dict(), file := io.BytesIO())
    model = nn.Linear(1, 1)
    resumed = EarlyStopping(model, patience=3)
    resumed.load_state_dict(torch.load(io.BytesIO(file.getvalue()), weights_only=True))
    assert run([0.8, 0.1], model, resumed, first=4)[1:] == (4, 1)


def test_nothing_carries_over_to_the_next_trial():
    model = nn.Linear(1, 1)
    stopper, *_ = run([0.1, 0.2, 0.3], model, patience=2)
    assert run([0.9, 0.8, 0.85], model, stopper)[1:] == (3, 2)
    assert len(stopper.history) == 3


@pytest.mark.parametrize("suffix", ["pt", "safetensors"])
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_an_interrupted_compiled_model_is_restored_to_the_bit(tmp_path, suffix):
    model = nn.Sequential(nn.Linear(3, 3), nn.BatchNorm1d(3))
    compiled, x = torch.compile(model, backend="eager"), torch.randn(5, 3)
    path = tmp_path / "new" / f"best.{suffix}"

    def train():
        with EarlyStopping(compiled, checkpoint=path) as stopper:
            compiled(x)
            stopper.step(torch.tensor(1.0, requires_grad=True))
            best.update(copy.deepcopy(model.state_dict()))
            compiled(x * 2)
            model[0].weight.data.add_(1)
            raise KeyboardInterrupt

    best = {}
    with pytest.raises(KeyboardInterrupt):
        train()
    saved = torch.load(path) if suffix == "pt" else safetensors.torch.load_file(path)
    for state in (model.state_dict(), saved):
        torch.testing.assert_close(dict(state), best, rtol=0, atol=0)
    assert torch.equal(compiled.eval()(x), model(x))
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("mode", ["min", "max"])
def test_the_history_is_diagnosed(mode):
    stopper = EarlyStopping(nn.Linear(1, 1), patience=99, mode=mode)
    for epoch in range(1, 31):
        loss = 0.3 + 0.001 * (epoch - 10) ** 2
        stopper.step(loss if mode == "min" else 1 - loss, 0.5 / epoch)
    found = fitgap.diagnose(stopper.history)
    assert (found.verdict, found.best.at, stopper.best_epoch) == ("overfitting", 10, 10)


def test_two_ranks_that_see_different_losses_stop_together(tmp_path):
    script = Path(__file__).with_name("one_rank.py")
    ranks = [
        subprocess.Popen([sys.executable, script, str(rank), tmp_path], stdout=subprocess.PIPE)
        for rank in range(2)
    ]
    try:
        ends = [json.loads(rank.communicate(timeout=90)[0].splitlines()[-1]) for rank in ranks]
    finally:
        for rank in ranks:
            rank.kill()
    assert ends[0] == ends[1]
    assert ends[0][:2] == [4, 2]
    assert torch.load(tmp_path / "best.pt")["bias"].tolist() == ends[0][2]


@pytest.mark.parametrize(
    "settings", [{"patience": 0}, {"patience": 2.5}, {"min_delta": -1}, {"mode": "low"}]
)
def test_bad_settings_are_refused(settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        EarlyStopping(nn.Linear(1, 1), **settings)


def test_a_scores_name_sets_the_mode():
    assert run([0.5, 0.8, 0.7], name="val_accuracy")[2] == 2
