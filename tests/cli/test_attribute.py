import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

SCRIPT = """
import os, sys, time
x, seed, calls, *rest = sys.argv[1:]
with open(calls, "a") as file:
    print(x, seed, *rest, file=file)
while os.path.exists("wait") and seed == "2":
    time.sleep(0.05)
if seed == "3" and x == "1":
    sys.exit("out of memory")
print("epoch 1 val_loss", 2 - float(x) * (1 + int(seed) / 10), "val_acc", 0.5 + float(x) / 10)
"""
TRAIN = "--", sys.executable, "-S", "train.py", "{x}", "{seed}", "calls.txt"


@pytest.fixture
def attribute(fitgap):
    Path("train.py").write_text(SCRIPT)
    return lambda *words: fitgap("attribute", "--factor", "x=0,1", *words)


def calls():
    return Path("calls.txt").read_text().splitlines()


def test_more_seeds_cost_only_the_new_ones_until_the_code_changes(attribute):
    status, out, said = attribute("--seeds", 2, *TRAIN)
    assert (status, said) == (0, "4 trainings over 2 seeds.\n")
    assert "val_loss (lower is better) went from 2.00 to 0.95" in out
    assert "4 already finished, 2 to run" in attribute("--seeds", 3, "--jobs", 2, *TRAIN)[2]
    found = json.loads(attribute("--seeds", 3, "--score", "val_acc", "--json", *TRAIN)[1])["x"]
    assert (found["gain"], found["study"]["direction"]) == (pytest.approx(0.1), "maximize")
    assert "Did you mean 'val_acc'" in attribute("--score", "val_ac", *TRAIN)[2]
    assert len(calls()) == 6
    Path("train.py").write_text(SCRIPT.replace("2 - ", "3 - "))
    _, out, said = attribute("--seeds", 1, *TRAIN)
    assert "train.py changed" in said
    assert "from 3.00" in out


def test_a_failure_is_shown_with_its_cause(attribute):
    status, out, _ = attribute(*TRAIN)
    assert status == 0
    assert "seed 3, x=1: It exited with status 1: out of memory" in out
    assert "out of memory" in Path("fitgap-attribute/report.html").read_text()


def test_no_shell_reads_the_values(attribute):
    factors = "--factor", "y=[1,2],$(touch owned); {x}", "--factor", "flag=,--on"
    assert attribute("--seeds", 1, *factors, *TRAIN, "{y}", "{flag}", "{other}")[0] == 0
    assert {"0 0 [1,2] {other}", "1 0 $(touch owned); {x} --on {other}"} < set(calls())
    assert not Path("owned").exists()


@pytest.mark.parametrize("options", [(), ("--log", "{dir}/log.csv")])
def test_the_score_may_come_from_a_log(attribute, options):
    code = "open('{dir}/log.csv', 'w').write('epoch,loss,val_loss\\n1,9,9\\n2,1,5.{x}\\n')"
    _, out, _ = attribute("--json", "--seeds", 2, *options, "--", sys.executable, "-c", code)
    assert json.loads(out)["x"]["gain"] == pytest.approx(-0.1)


def test_an_interrupted_study_goes_on(attribute):
    Path("wait").touch()
    words = "attribute", "--factor", "x=0,1", "--seeds", "3", *TRAIN
    process = subprocess.Popen([sys.executable, "-m", "fitgap", *words])
    while not (Path("calls.txt").exists() and "0 2" in calls()):
        time.sleep(0.05)
    process.send_signal(signal.SIGINT)
    assert process.wait(20) == 130
    Path("wait").unlink()
    assert "2 already finished, 4 to run" in attribute("--seeds", 3, *TRAIN)[2]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("--factor", "y=1", *TRAIN), "NAME=OFF,ON"),
        (("--factor", "y=1,2", *TRAIN), "never uses {y}"),
        (("--", "python train.py {x}"), "No shell"),
        (("--log", "data.csv", *TRAIN), "did not write data.csv"),
        (("--log", "a.csv", "--jobs", 2, *TRAIN), "share one --log"),
        (("--out", ".", *TRAIN), "not a study"),
        ((), "Give the command"),
    ],
)
def test_mistakes_end_in_one_message(attribute, words, message):
    status, out, said = attribute(*words)
    assert (status, out) == (2, "")
    assert message in said


def test_a_log_that_grows_gives_each_training_only_its_own_lines(attribute):
    code = "print('val_loss 0.{x}' if {seed} else 'gave up', file=open('all.log', 'a'))"
    _, out, _ = attribute(
        "--json", "--seeds", 3, "--log", "all.log", "--", sys.executable, "-c", code
    )
    assert json.loads(out)["x"]["study"]["seeds"] == [1, 2]


def test_outputs_are_not_inputs_but_an_edit_midway_is_noticed(attribute):
    Path("out").mkdir()
    Path("config.yaml").write_text("a")
    code = (
        "open('out/{x}.pt', 'w').write('{seed}'); print({x})\n"
        "if ({seed}, {x}) == (3, 1): open('config.yaml', 'w').write('b')"
    )
    words = "--", sys.executable, "-c", code, "out"
    assert attribute("--seeds", 2, *words)[0] == 0
    assert "4 already finished" in attribute("--seeds", 3, *words)[2]
    assert "config.yaml changed during the study" in attribute("--seeds", 5, *words)[2]
