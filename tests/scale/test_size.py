import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import fitgap
import fitgap.study.trials
from fitgap import limits
from fitgap.study import sampling
from samples import hooks, numbers, save_folder

# Whatever the imports need, and this much more memory; and this many seconds of work.
CAPPED = """
import resource, sys, time, psutil, fitgap.api.fitting, fitgap.cli.app
resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 1_500_000_000,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (round(time.process_time()) + 20,) * 2)
for words in sys.argv[1:]:
    sys.argv = ["fitgap", *words.split()]
    try:
        fitgap.cli.app.main()
    except SystemExit as end:
        assert end.code == 2, words
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's caps")
def test_every_limit_refuses_under_a_cap_on_memory_and_time(tmp_path):
    (tmp_path / "long.csv").write_bytes(b"a,b\n" + b"1,2\n" * 10_000_001)
    pd.DataFrame({"a": np.zeros(10_000_001, np.int8)}).to_parquet(tmp_path / "long.parquet")
    pd.DataFrame(np.zeros((30, 10_001))).add_prefix("c").to_csv(tmp_path / "wide.csv", index=False)
    numbers(3003).assign(y=np.arange(3003) % 1001).to_csv(tmp_path / "many.csv", index=False)
    np.savez_compressed(
        tmp_path / "many.npz", images=np.zeros((2_000_001, 4, 4), np.uint8), labels=[0]
    )
    Image.new("1", (15_000, 14_000)).save(
        save_folder(tmp_path / "vast", hooks(30)) / "ring/vast.png"
    )
    pd.DataFrame(np.zeros((9_000_000, 8), np.int8)).add_prefix("c").to_parquet(
        tmp_path / "big.parquet"
    )
    (tmp_path / "huge.log").touch()
    os.truncate(tmp_path / "huge.log", 2_000_000_001)
    refusals = {
        "fit long.csv": "limit is 10,000,000",
        "fit long.parquet": "limit is 10,000,000",
        "fit wide.csv": "limit is 10,000.",
        "fit many.csv --task classification": "limit is 1,000.",
        "fit many.npz": "limit is 2,000,000.",
        "fit vast": "limit is 200,000,000",
        "fit big.parquet": "GB is free",
        "diagnose huge.log": "limit is 2,000,000,000",
    }
    one_core = os.environ | {"OMP_NUM_THREADS": "1"}
    done = subprocess.run(
        [sys.executable, "-c", CAPPED, *refusals],
        cwd=tmp_path,
        env=one_core,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    for said, expected in zip(done.stderr.splitlines(), refusals.values(), strict=True):
        assert expected in said
    assert not list(tmp_path.glob("*-run"))


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's caps")
def test_a_cap_on_addresses_costs_only_the_charts(tmp_path):
    (tmp_path / "log.csv").write_text(
        "loss,val_loss\n" + "".join(f"{1 / e},1\n" for e in range(1, 9))
    )
    command = 'ulimit -v 16000000; "$0" -m fitgap diagnose log.csv --html page.html'
    subprocess.run(["sh", "-c", command, sys.executable], cwd=tmp_path, check=True)
    assert "ulimit -v" in (tmp_path / "page.html").read_text()


def test_a_container_caps_free_memory(tmp_path, monkeypatch):
    (tmp_path / "max").write_text("3000\n")
    (tmp_path / "stat").write_text("anon 1000\nfile 1900\n")
    monkeypatch.setattr(limits, "_CONTAINERS", [(tmp_path / "max", tmp_path / "stat", "anon")])
    assert limits.free_memory() == 2000
    (tmp_path / "max").write_text("max\n")
    assert limits.free_memory() > 10**6


def test_plentiful_rows_are_searched_on_a_sample_and_fitted_whole(monkeypatch):
    frame, seen, run = numbers(2000), {}, fitgap.study.trials.Trials.run_on
    whole = fitgap.fit(frame, effort="quick").study

    def watching(self, stage, asked):
        for candidate, folds in (asked := list(asked)):
            seen.setdefault(stage, (len(folds[0].train), candidate.schedule.steps))
        return run(self, stage, asked)

    monkeypatch.setattr(fitgap.study.trials.Trials, "run_on", watching)
    monkeypatch.setattr(sampling, "_PLENTY", 300)
    sampled = fitgap.fit(frame, effort="quick").study
    assert seen["Trying each remedy"] == (300, round(whole.schedule.steps / 4))
    assert sampled.schedule == whole.schedule
    assert seen["Switching remedies on and off"][0] == 1200
    assert sampled.final.test["loss"] < 1.03 * whole.final.test["loss"]
