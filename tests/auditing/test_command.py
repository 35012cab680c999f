import json
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from audit_cases import CORPUS

LOOP = """
import os, subprocess, shutil, sys, atexit, torch, safetensors.torch
from torch import nn

torch.manual_seed(0)
model, x = nn.Sequential(nn.Linear(4, 8), nn.Dropout(0.5), nn.Linear(8, 1)), torch.randn(60, 4)
optimiser = torch.optim.SGD(model.parameters(), 0.01)
atexit.register(lambda: open("exited", "w"))
print(__name__, sys.argv[1:])
try:
    for epoch in range(30):
        optimiser.zero_grad()
        model(x[:40]).square().mean().backward()
        optimiser.step()
        with torch.no_grad():
            model(x[40:])
        {each_epoch}
except BaseException:
    torch.save(model.state_dict(), "best.pt")
    raise
"""


@pytest.fixture
def audit(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def call(*words, each_epoch="pass"):
        Path("train.py").write_text(LOOP.format(each_epoch=each_epoch))
        command = [sys.executable, "-m", "fitgap", "audit", *map(str, words)]
        return subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)

    return call


def files():
    every = (path for path in Path().rglob("*") if path.name != "train.py")
    return {path: path.is_file() and (path.read_bytes(), path.stat().st_mtime_ns) for path in every}


def test_the_script_gets_its_arguments_and_json_stands_alone(audit):
    ran = audit("--json", "--fail-on", "fault", "train.py", "--json", "--full", "x y")
    assert (ran.returncode, ran.stderr) == (1, "__main__ ['--json', '--full', 'x y']\n")
    found = json.loads(ran.stdout)
    assert [(f["code"], f["where"]) for f in found["findings"]] == [
        ("evaluated_in_train_mode", "train.py:16")
    ]
    assert found["ended"] == "cut short"
    waived = audit("--fail-on", "fault", "--ignore", "evaluated_in_train_mode", "train.py")
    assert (waived.returncode, "Ignored" in waived.stdout) == (0, True)


@pytest.mark.parametrize("ending", ["pass", "epoch == 2 and os.kill(os.getpid(), 9)"])
def test_a_run_that_is_cut_short_leaves_every_file_as_it_was(audit, ending):
    Path("old/deep").mkdir(parents=True)
    for name in ("best.pt", "w.safetensors", "log.txt", "0.pt", "1.pt", "moved", "old/deep/a", "b"):
        Path(name).write_text(name)
    Path("link").symlink_to("b")
    for name in ("far/a.pt", ".cache/c.pt", "latest"):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(name)
    before = files()
    acts = [
        'torch.save(model.state_dict(), "best.pt")',
        'safetensors.torch.save_file(model.state_dict(), "w.safetensors")',
        'print(epoch, file=open("log.txt", "a")); open("link", "w")',
        'open("new.tmp", "w"); os.replace("new.tmp", "0.pt"); os.system("rm -f 1.p*")',
        'os.makedirs(f"runs/{epoch}"); torch.save(model, f"runs/{epoch}/m.pt")',
        'epoch or (shutil.rmtree("old"), os.rename("moved", "elsewhere"))',
        'subprocess.run("rm -f *.pt", shell=True, cwd="far"); torch.save(1, ".cache/c.pt")',
        'os.remove("latest"); os.link("best.pt", "latest")',
        ending,
    ]
    assert "Put back 11 files" in " ".join(
        audit("train.py", each_epoch="; ".join(acts)).stdout.split()
    )
    assert files() == before


@pytest.mark.skipif(not Path("/dev/shm").is_dir(), reason="needs a RAM disk")
def test_a_checkpoint_on_the_ram_disk_is_put_back(audit):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        (best := Path(folder, "best.pt")).write_bytes(b"finished")
        audit("train.py", each_epoch=f"torch.save(model.state_dict(), {str(best)!r})")
        assert best.read_bytes() == b"finished"


def test_the_trainers_checkpoints_are_not_rotated_away(audit):
    Path("output/checkpoint-900").mkdir(parents=True)
    Path("output/checkpoint-900/model.safetensors").write_text("finished")
    before = files()
    found = json.loads(audit("--json", CORPUS / "with_trainer.py", "last_weights_saved").stdout)
    assert (found["ended"], found["findings"], files()) == ("cut short", [], before)


def test_full_gives_the_very_file_that_python_does(audit):
    subprocess.run([sys.executable, CORPUS / "classic.py"], check=True, capture_output=True)
    alone = Path("model.pt").read_bytes()
    Path("model.pt").write_text("older")
    assert "No fault found" in audit("--full", CORPUS / "classic.py").stdout
    assert Path("model.pt").read_bytes() == alone


def test_a_crash_keeps_its_traceback_and_the_findings_so_far(audit):
    ran = audit("--full", "train.py", each_epoch="1 / (3 - epoch)")
    assert ran.returncode == 2
    assert "evaluated_in_train_mode  train.py:16" in ran.stdout
    assert ran.stderr.endswith("ZeroDivisionError: division by zero\n")
    assert "fitgap" not in ran.stderr


@pytest.mark.parametrize("send", ["kill", "killpg"])
def test_an_interrupt_reaches_the_script_once(tmp_path, send):
    (script := tmp_path / "slow.py").write_text(
        "import time\ntry:\n print(flush=True); time.sleep(20)\n"
        "finally:\n time.sleep(0.6); print('cleaned up')"
    )
    command = [sys.executable, "-m", "fitgap", "audit", script]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, process_group=0) as process:
        process.stdout.readline()
        getattr(os, send)(process.pid, signal.SIGINT)
        assert "cleaned up" in process.stdout.read()
    assert process.returncode == 130


def test_nothing_is_called_sound_that_was_not_seen(audit):
    Path("empty.py").write_text("print('no torch')")
    found = json.loads(audit("--json", "empty.py").stdout)
    assert (found["findings"], found["checked"], len(found["unchecked"])) == ([], [], 17)
    capped = json.loads(audit("--json", "--steps", 2, CORPUS / "classic.py").stdout)
    assert {"no_validation", "evaluated_in_train_mode"} <= {n["code"] for n in capped["unchecked"]}
    assert "not a Python script" in audit("absent.py").stderr
    assert "code to ignore" in audit("--ignore", "typo", "train.py").stderr
