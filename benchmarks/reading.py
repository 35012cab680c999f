"""Wall time of `fitgap diagnose`: from cold on a small table, a long one, and a million scalars."""

import argparse
import statistics
import sys
import tempfile
from pathlib import Path

from measure import FITGAP, PEERS_PYTHON, measure

WRITE = """
import math, sys
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.summary.writer.record_writer import RecordWriter

with open(sys.argv[1] + "/events.out.tfevents.1", "wb") as file:
    writer = RecordWriter(file)
    for step in range(250_000):
        fall = math.exp(-step / 5e4)
        for tag in ("train/loss", "val/loss", "val/accuracy", "lr"):
            event = Event(wall_time=1.7e9 + step, step=step)
            event.summary.value.add(tag=tag, simple_value=fall + step / 1e6 * (tag == "val/loss"))
            writer.write(event.SerializeToString())
"""
READ = """
import sys
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

assert len(EventAccumulator(sys.argv[1], {"scalars": 0}).Reload().Scalars("lr")) == 250_000
"""


def cold_start(folder):
    rows = (f"{e},{1 / e},{1 / e + e / 50}\n" for e in range(1, 31))
    (log := folder / "log.csv").write_text("epoch,loss,val_loss\n" + "".join(rows))
    commands = (FITGAP, "diagnose", log), (sys.executable, "-c", "import pandas")
    turns = [[measure(*command).seconds for command in commands] for _ in range(15)]
    ours, theirs = map(statistics.median, zip(*turns, strict=True))
    print(f"Cold start: {ours:.3f} s, importing pandas {theirs:.3f} s: {ours / theirs:.2f}x")


def long_table(folder):
    rows = (f"{e},{1 / e},{1 / e + e / 1e6}\n" for e in range(1, 300_001))
    (log := folder / "long.csv").write_text("epoch,loss,val_loss\n" + "".join(rows))
    lowest = f"import pandas; pandas.read_csv({str(log)!r}).val_loss.idxmin()"
    commands = (FITGAP, "diagnose", log), (sys.executable, "-c", lowest)
    ours, theirs = (min(measure(*command).seconds for _ in range(3)) for command in commands)
    print(f"300,000 rows: {ours:.2f} s, pandas only reading them {theirs:.2f} s")


def many_scalars(folder, python):
    measure(python, "-c", WRITE, folder)
    commands = (FITGAP, "diagnose", folder), (python, "-c", READ, folder)
    ours, theirs = (measure(*command, watch_memory=True) for command in commands)
    print(f"A million scalars: {ours}, EventAccumulator {theirs}")
    print(f"{theirs.seconds / ours.seconds:.1f}x as fast")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers-python", default=PEERS_PYTHON)
    with tempfile.TemporaryDirectory() as one, tempfile.TemporaryDirectory() as other:
        cold_start(Path(one))
        long_table(Path(one))
        many_scalars(Path(other), parser.parse_args().peers_python)
