"""Small seeded tables and images for the tests."""

from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

SHARED = Path(__file__).parents[2] / "shared" / "data"


def customers(rows=240, seed=0):
    """Numbers, a category, dates and gaps, with a noisy yes/no target that depends on them."""
    rng = np.random.default_rng(seed)
    income = rng.normal(4000, 3000, rows).round(2)
    rate = rng.random(rows).round(3)
    city = rng.choice(["Zürich", "New York", "São Paulo"], rows)
    score = (income - 4000) / 2000 + 2 * (city == "Zürich") - 2 * rate + rng.logistic(size=rows)
    return pd.DataFrame(
        {
            "joined": pd.Timestamp("2020-01-01")
            + pd.to_timedelta(rng.integers(900, size=rows), "D"),
            "income": income,
            "rate": rate,
            "visits": np.where(rng.random(rows) < 0.1, np.nan, rng.integers(9, size=rows)),
            "city": city,
            "churn": np.where(score > 0, "yes", "no"),
        }
    )


def numbers(rows=200, seed=0):
    """Three numbers and a noisy target `y` that is linear in the first two."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, 3)), columns=["a", "b", "c"])
    return frame.assign(y=100 + 10 * (frame.a - 0.5 * frame.b) + rng.normal(0, 4, rows))


def hooks(count=90, side=16, seed=0):
    """Noisy colour images of a ring, a hook, and the hook's mirror image, with their names."""
    rng = np.random.default_rng(seed)
    y, x = np.mgrid[:side, :side] / side
    labels = np.array(["left", "right", "ring"])[np.arange(count) % 3]
    images = []
    for label in labels:
        u, v = (axis - rng.uniform(0.42, 0.58) for axis in (x, y))
        u = -u if label == "right" else u
        hook = (abs(u + 0.2) < 0.07) & (abs(v) < 0.3) | (abs(v - 0.23) < 0.07) & (abs(u) < 0.27)
        shape = abs(np.hypot(u, v) - 0.25) < 0.07 if label == "ring" else hook
        blotches = rng.random((4, 4, 3)).repeat(side // 4, 0).repeat(side // 4, 1)
        images.append(shape[..., None] * rng.uniform(90, 130, 3) + 120 * blotches)
    return {"images": np.array(images).astype(np.uint8), "labels": labels}


def save_folder(folder, arrays, name="{index:03}.png"):
    for index, (image, label) in enumerate(zip(arrays["images"], arrays["labels"], strict=True)):
        path = folder / label / name.format(index=index, third=index // 3)
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(path)
    return folder


def rare(rows=3000, seed=0):
    """About one row in twenty is a fraud, which two of the numbers foretell fairly well."""
    frame = numbers(rows, seed)
    score = 2 * frame.a - frame.b + np.random.default_rng(seed + 1).logistic(size=rows)
    return frame.assign(y=np.where(score > 4.7, "fraud", "ok"))


def prices(rows=400, seed=0):
    """Their factors multiply, so the target has a long tail."""
    frame = numbers(rows, seed)
    return frame.assign(y=1000 * np.exp((frame.y - 100) / 12 + frame.c / 2 + frame.a))
