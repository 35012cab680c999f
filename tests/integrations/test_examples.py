"""Each example runs for real, in its own framework."""

import json
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import torch

import fitgap

EXAMPLES = Path(__file__).parents[2] / "examples"

pytestmark = pytest.mark.filterwarnings("ignore")  # the frameworks have many of their own


@pytest.fixture
def example(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("KERAS_BACKEND", "torch")
    with torch.random.fork_rng():
        yield lambda name: runpy.run_path(str(EXAMPLES / name), run_name="__main__")


def check_stopped(callback, loss_now, patience, printed):
    history, name = callback.stopper.history, callback.monitor
    losses = [check[name] for check in history]
    assert len(losses) == losses.index(min(losses)) + 1 + patience
    assert loss_now == pytest.approx(min(losses), rel=1e-5)
    assert loss_now < losses[-1]
    assert [check["epoch"] for check in history] == list(range(1, len(losses) + 1))
    assert callback.diagnosis.val_points == len(losses)
    assert callback.diagnosis.series["train"]
    assert f"Restored check {callback.stopper.best_check}" in " ".join(printed.split())
    assert "confidence" in printed


def test_plain_loop(example):
    ran = example("plain_loop.py")
    assert ran["stopper"].stopped
    assert (
        fitgap.evaluate(ran["model"], ran["train"], ran["val"]).val_loss
        == ran["stopper"].best_value
    )


def test_lightning(example, capsys):
    ran = example("with_lightning.py")
    (now,) = ran["trainer"].validate(ran["model"], ran["val"], verbose=False)
    check_stopped(ran["stop"], now["val_loss"], 15, capsys.readouterr().out)


def test_lightning_resumes_and_restores_after_an_error(example):
    ran = example("with_lightning.py")
    trainer, new, callback = type(ran["trainer"]), ran["Digits"], type(ran["stop"])
    first = trainer(max_epochs=3, callbacks=[callback()], **ran["quiet"])
    first.fit(new(), ran["train"], ran["val"])
    first.save_checkpoint("three.ckpt")

    class Breaks(new):
        def on_train_epoch_start(self):
            if self.current_epoch == 5:
                self.layers[0].weight.data.zero_()
                raise OSError

    model, stop = Breaks(), callback()
    second = trainer(max_epochs=9, callbacks=[stop], **ran["quiet"])
    with pytest.raises(OSError):  # noqa: PT011
        second.fit(model, ran["train"], ran["val"], ckpt_path="three.ckpt")
    assert [check["epoch"] for check in stop.stopper.history] == [1, 2, 3, 4, 5]
    assert model.layers[0].weight.any()


def test_trainer(example, capsys):
    ran = example("with_trainer.py")
    check_stopped(ran["stop"], ran["trainer"].evaluate()["eval_loss"], 8, capsys.readouterr().out)


def test_keras(example, capsys):
    ran = example("with_keras.py")
    model, stop, val = ran["model"], ran["stop"], ran["val"]
    check_stopped(stop, model.evaluate(*val, 100, verbose=0)[0], 15, capsys.readouterr().out)

    model.fit(*val, epochs=4, validation_data=val, validation_freq=2, callbacks=[stop], verbose=0)
    assert [check["epoch"] for check in stop.stopper.history] == [2, 4]
    with pytest.raises(fitgap.InputError, match="No 'val_los' was logged, only accuracy"):
        model.fit(
            *val, validation_data=val, callbacks=[type(stop)("val_los", mode="min")], verbose=0
        )


def test_own_model(example, tmp_path):
    example("own_model.py")
    result = json.loads((tmp_path / "own-model-run/result.json").read_text())
    assert result["final"]["test"]["error"] < 0.06


def test_attributed_script(tmp_path):
    told = (EXAMPLES / "attributed_script.py").read_text().split("\n\n")[1].split('"""')[0]
    words = shlex.split(told.replace("\\\\\n", "").replace("examples/", f"{EXAMPLES}/"))
    words = [sys.executable if word == "python" else word for word in words[2:]]
    command = [sys.executable, "-m", "fitgap", "attribute", "--json", "--jobs", "2", *words]
    found = json.loads(
        subprocess.run(command, cwd=tmp_path, capture_output=True, check=True).stdout
    )
    assert found["decay"]["reading"] == "helped"
    assert found["decay"]["interactions"]["noise"]["interval"][1] < 0  # input noise is a decay too


def test_trainer_with_several_validation_sets(example):
    ran = example("with_trainer.py")
    rows, stop = ran["rows"], type(ran["stop"])("new_loss", verbose=False)
    ran["arguments"].num_train_epochs = 3
    sets = {"old": rows[:50], "new": rows[200:], "more": rows[300:]}
    options = {"train_dataset": rows[:200], "eval_dataset": sets, "callbacks": [stop]}
    type(ran["trainer"])(ran["model"], ran["arguments"], **options).train()
    assert [check["epoch"] for check in stop.stopper.history] == [1, 2, 3]
