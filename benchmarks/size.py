"""Time and peak memory of `--effort quick` on a million rows, and on 100,000 image files.

Give a folder to keep the generated data between runs.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.csv
from PIL import Image

from measure import FITGAP, measure

ROWS, IMAGES, SIDE = 1_000_000, 100_000, 64


def write_table(path):
    """44 numbers, five categories and a target."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(ROWS, 44)).round(6)).add_prefix("x")
    for levels in (3, 5, 12, 30, 200):
        frame[f"kind{levels}"] = "level " + pd.Series(rng.integers(levels, size=ROWS)).astype(str)
    score = frame.x0 * frame.x1 + np.sin(2 * frame.x2) + frame.x3 + (frame.kind3 == "level 0")
    frame["y"] = np.where(score + rng.logistic(size=ROWS) > 0, "yes", "no")
    pyarrow.csv.write_csv(pyarrow.table(frame), path)


def write_images(folder):
    """Blotches, with faint stripes whose width is the class."""
    rng = np.random.default_rng(0)
    for index in range(IMAGES):
        blotches = Image.fromarray(rng.integers(30, 226, (6, 6, 3), np.uint8)).resize((SIDE, SIDE))
        stripes = 25 * np.sin(np.arange(SIDE) * (0.3 + 0.1 * (index % 5)) + rng.uniform(0, 6.3))
        pixels = (np.asarray(blotches) + stripes[:, None, None]).clip(0, 255).astype(np.uint8)
        (folder / str(index % 5)).mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(folder / str(index % 5) / f"{index}.jpg")


def main(folder):
    table, images, run = folder / "table.csv", folder / "images", folder / "run"
    print("| Job | Seconds | Peak GB |\n| --- | --- | --- |")
    for data, write in ((table, write_table), (images, write_images)):
        if not data.exists():
            write(data)
        fit = "fit", data, "--effort", "quick", "--out", run
        predict = "predict", run, data, "--out", folder / "predictions.csv"
        for command in (fit, predict) if data == table else (fit,):
            measured = measure(FITGAP, *command, watch_memory=True)
            figures = f"{measured.seconds:.0f} | {measured.peak_gb:.2f}"
            print(f"| {command[0]} {data.name} | {figures} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if sys.argv[1:] else scratch))
