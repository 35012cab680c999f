"""On a real cluster of two one-core nodes, on loopback."""

import json
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import psutil
import pytest

import fitgap
from clusters import cluster_of
from fitgap.api.attributing import CommandStudy
from fitgap.api.model_files import model_files
from fitgap.jobs.cluster import connected
from fitgap.jobs.parcels import Parcel
from samples import customers, hooks, numbers

pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning")

NET = """
from shipped import WIDTH
from torch import nn
def build(a, b):
    return nn.Sequential(nn.Linear(a, WIDTH), nn.ReLU(), nn.Linear(WIDTH, b))
"""


@pytest.fixture(scope="module")
def address():
    if sys.platform != "linux":
        pytest.skip("needs several loopback addresses")
    with cluster_of(nodes=2) as found:
        yield found


@pytest.fixture(scope="module")
def joined(address):
    """Workers outlive a call only while the connection does, and each takes seconds to start."""
    with connected(address):
        yield address


@pytest.fixture
def nowhere_but_on_ray(monkeypatch):
    def forbid():
        monkeypatch.delattr("fitgap.training.engine._on_this_machine")

    return forbid


@pytest.mark.usefixtures("brief")
def test_a_table_fits_as_here_although_a_worker_is_killed(joined, nowhere_but_on_ray):
    here, killed, ended = fitgap.fit(customers(), lanes=2), [], threading.Event()
    nowhere_but_on_ray()

    def kill_one_at_work():
        while not (killed or ended.wait(0.02)):
            for each in psutil.Process().children(recursive=True):
                with suppress(psutil.Error):
                    if not killed and "_on_a_node" in "".join(each.cmdline()):
                        killed.append(each.kill())

    killer = threading.Thread(target=kill_one_at_work)
    try:
        there = fitgap.fit(
            customers(), ray=joined, lanes=2, progress=lambda *_: killer.ident or killer.start()
        )
    finally:
        ended.set()
    assert killed
    assert model_files(there) == model_files(here)
    assert there.to_dict() == here.to_dict()


@pytest.mark.usefixtures("brief")
def test_images_on_disk_go_to_the_object_store_once(joined, nowhere_but_on_ray, monkeypatch):
    import ray

    monkeypatch.setattr("fitgap.pictures.cache._MOST_IN_MEMORY", 0)
    options = {"data": hooks(60), "images": "photos", "effort": "quick", "lanes": 2}
    here, stored, put = fitgap.fit(**options), [], ray.put
    nowhere_but_on_ray()
    monkeypatch.setattr(ray, "put", lambda value: stored.append(type(value).__name__) or put(value))
    assert model_files(fitgap.fit(**options, ray=joined)) == model_files(here)
    assert stored.count("Pictures") == 1


@pytest.fixture
def home(tmp_path, monkeypatch):
    """The user's folder. As on another machine, a node finds a file missing and unpacks all."""
    pack = Parcel.of

    def packed(paths):
        parcel = pack(paths)
        return replace(parcel, files=parcel.files | {str(tmp_path / "only here"): b""})

    monkeypatch.setattr(Parcel, "of", packed)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_explain_ships_a_model_file_with_what_it_imports(joined, home, nowhere_but_on_ray):
    (home / "net.py").write_text(NET)
    (home / "shipped.py").write_text(
        f"open({str(home / 'loaded')!r}, 'a').write(__file__ + ' ')\nWIDTH = 9"
    )
    options = {
        "data": numbers(),
        "model": "net.py:build",
        "epochs": 5,
        "effort": "quick",
        "lanes": 2,
    }
    here = fitgap.explain(**options)
    nowhere_but_on_ray()
    assert fitgap.explain(**options, ray=joined).to_dict() == here.to_dict()
    assert "fitgap-code-" in (home / "loaded").read_text()


def test_a_function_runs_on_both_nodes_and_its_errors_come_back(joined):
    def train(seed, boost):
        import ray

        time.sleep(0.1)
        if seed == 3 and boost:
            raise ZeroDivisionError("unlucky")
        return {"score": 5 - boost, "node": int(ray.get_runtime_context().get_node_id()[:6], 16)}

    with pytest.warns(UserWarning, match="ZeroDivisionError: unlucky"):
        found = fitgap.attribute(train, {"boost": (0, 2)}, 4, score="score", ray=joined)
    assert (found.to_dict()["boost"]["gain"], found.seeds) == (2, (0, 1, 2))
    nodes = fitgap.attribute(train, {"boost": (0, 0.0)}, range(4, 12), score="node", ray=joined)
    assert not nodes.seeds_alike


def test_a_command_is_shipped_and_its_log_comes_back(joined, home):
    (home / "start.txt").write_text("3")
    (home / "train.py").write_text(
        "import os, sys\nstart, step, out = sys.argv[1:]\nprint(os.getcwd())\n"
        "loss = int(open(start).read()) - float(step)\n"
        "open(out + '/log.csv', 'w').write(f'epoch,val_loss\\n1,{loss}\\n')"
    )
    words = [sys.executable, str(home / "train.py"), "start.txt", "{step}", "{dir}"]
    options = {"log": "{dir}/log.csv", "score": None, "maximize": None, "reuse": "unchanged"}
    with CommandStudy.planned(
        words, {"step": (0, 0.5)}, 2, None, home / "out", ray=joined, **options
    ) as study:
        assert study.run(lambda _: None).to_dict()["step"]["gain"] == 0.5
    folders = [Path(each.read_text().strip()) for each in home.rglob("stdout")]
    assert (len(folders), home in folders) == (4, False)


def test_a_cancelled_job_ends(joined):
    with connected(joined) as cluster:
        sleeping = cluster.submit(time.sleep, 3)
    assert "Ray" in str(sleeping.exception(60))


def test_the_command_joins_and_prints_only_json(address, tmp_path):
    numbers().to_csv(tmp_path / "data.csv", index=False)
    words = [sys.executable, "-m", "fitgap", "fit", "data.csv", "--effort", "quick", "--json"]
    done = subprocess.run([*words, "--ray", address], cwd=tmp_path, capture_output=True, check=True)
    found = json.loads(done.stdout)
    here = fitgap.fit(tmp_path / "data.csv", effort="quick", lanes=found["plan"]["lanes"]).to_dict()
    assert (found, done.stderr) == (here | {"run": "data-run"}, b"")


@pytest.mark.parametrize("listens", [False, True])
def test_a_wrong_address_is_named(listens, tmp_path):
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        if listens:
            ours.listen()
        words = "fit", "none.csv", "--ray", "{}:{}".format(*ours.getsockname())
        done = subprocess.run(
            [sys.executable, "-m", "fitgap", *words],
            cwd=tmp_path,
            capture_output=True,
            text=True,
            timeout=60,
        )
    assert (done.returncode, done.stderr.count("\n"), [*tmp_path.iterdir()]) == (2, 1, [])
    assert "no Ray cluster at 127.0.0.1" in done.stderr
