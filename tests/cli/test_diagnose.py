import json
import subprocess
import sys

import numpy as np
import pytest

import logs
from fitgap import InputError
from fitgap.api import diagnosing

COMMAND = [sys.executable, "-m", "fitgap", "diagnose"]
EPOCHS = np.arange(20)
TRAIN, VAL = np.exp(-EPOCHS / 5), 0.3 + np.exp(-EPOCHS / 2) + EPOCHS / 30


def run(*arguments, **options):
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=60, **options)


@pytest.fixture
def log(tmp_path):
    return logs.save(tmp_path, "trainer", TRAIN, VAL)


def test_it_reads_standard_input_and_serves_ci(log):
    done = run("--json", "--fail-on", "overfitting", input=log.read_text())
    found = json.loads(done.stdout)
    assert (done.returncode, found["val_points"], found["best"]["at"]) == (1, 20, 6)
    assert found["series"] == {"train": "loss", "val": "eval_loss"}
    assert run(log, "--fail-on", "diverged,underfitting").returncode == 0
    assert run(log, "--fail-on", "overfit").returncode == 2


def test_the_summary_names_the_checkpoint_and_needs_no_heavy_import(log):
    imports = "print({'torch', 'numba', 'pandas'} & sys.modules.keys())"
    code = f"import atexit, sys, fitgap.cli.app as c; atexit.register(lambda: {imports}); c.main()"
    shown = subprocess.check_output([sys.executable, "-c", code, "diagnose", log], text=True)
    assert "checkpoint-600" in shown
    assert "load_best_model_at_end=True" in shown
    assert shown.endswith("set()\n")


def test_several_logs_are_compared(log, tmp_path):
    other = tmp_path / "[red]<b>.csv"
    other.write_text("epoch,loss\n1,0.5\n2,0.4\n")
    shown = run(log.name, other.name, "--html", "page.html", cwd=tmp_path).stdout
    assert "2. [red]<b>.csv" in shown
    assert "no validation" in shown
    page = (tmp_path / "page.html").read_text()
    assert (page.count("<svg"), "[red]&lt;b&gt;.csv" in page) == (3, True)
    assert len(json.loads(run(log, other, "--json").stdout)) == 2


def test_follow_waits_skips_half_a_line_and_says_when_to_stop(tmp_path):
    path = tmp_path / "growing.csv"
    rows = [f"{e},{t},{v}\n" for e, t, v in zip(EPOCHS, TRAIN, VAL, strict=True)]
    with subprocess.Popen(
        [*COMMAND, path, "--follow"], stdout=subprocess.PIPE, text=True
    ) as watching:
        try:
            assert watching.stdout.readline().startswith("Waiting")
            path.write_text("epoch,loss,val_loss\n" + "".join(rows[:6]) + "6,0.3,0.")
            assert next(line for line in watching.stdout if "epoch" in line[:5]).startswith(
                "epoch 5:"
            )
            path.write_text("epoch,loss,val_loss\n" + "".join(rows))
            assert "Stop now" in " ".join(watching.communicate(timeout=30)[0].split())
        finally:
            watching.kill()


def test_follow_gives_up_on_a_path_that_never_appears(tmp_path, monkeypatch):
    monkeypatch.setattr(diagnosing, "_WAIT_FOR_PATH", 0.02)
    monkeypatch.setattr(diagnosing, "_LOOK_EVERY", 0.01)
    with pytest.raises(InputError, match=r"wrong\.csv did not appear"):
        next(diagnosing.follow(tmp_path / "wrong.csv", [None] * 3, lambda _: None))
