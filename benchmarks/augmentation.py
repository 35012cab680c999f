"""Images a second on one thread: fitgap.augment beside its peers, with a draw per image.

Every library starts from bytes in the layout that it prefers, and ends with float32,
channels-first tensors.
"""

import argparse
import time
import warnings

import cv2
import numpy as np
import pandas as pd
import torch
from PIL import Image
from sklearn.datasets import load_sample_image
from torch.utils.data import DataLoader

import augmentation_cases as cases
from fitgap.augment import Pipeline

ROUNDS, SECONDS = 5, 0.06
# (height, width) of the source, side of the output, and images in a batch.
SMALL, MEDIUM, LARGE = ((32, 32), 32, 256), ((64, 64), 64, 128), ((375, 500), 224, 32)


def photos(size, count, grey=False):
    """Different windows of a real photograph."""
    photo, rng = Image.fromarray(load_sample_image("china.jpg")), np.random.default_rng(0)
    photo = photo.convert("L" if grey else "RGB")
    corners = rng.integers(0, 50, (count, 2)).tolist()
    windows = [photo.resize(size[::-1], box=(x, y, x + 500, y + 375)) for x, y in corners]
    return np.stack(windows).reshape(count, *size, -1)


def callers(case, images, threads=1):
    """For each library: a function of an image's number, and one that makes the whole batch."""
    pipeline = Pipeline(case["fitgap"], seed=0, threads=threads)
    tensors = torch.from_numpy(images).permute(0, 3, 1, 2)
    planar = tensors.contiguous()
    one = {
        "fitgap": lambda index: pipeline(images[index]),
        "albumentations": lambda index: case["albumentations"](image=images[index])["image"],
        "torchvision": lambda index: case["torchvision"](planar[index]),
        "torchvision, channels last": lambda index: case["torchvision"](tensors[index]),
        "kornia": lambda index: case["kornia"](planar[index : index + 1] / 255)[0],
    }
    whole = {
        name: lambda each=each: torch.stack([each(index) for index in range(len(images))])
        for name, each in one.items()
    }
    whole["fitgap"] = lambda: pipeline(images)
    whole["kornia"] = lambda: case["kornia"](planar / 255)
    return one, whole


class Images(torch.utils.data.Dataset):
    def __init__(self, read, count):
        self.read, self.count = read, count

    def __len__(self):
        return self.count

    def __getitem__(self, index):
        return self.read(index)


def in_batches(case, images):
    return rates(callers(case, images)[1], len(images))


def one_at_a_time(case, images):
    def each_alone(read):
        for index in range(8):
            read(index)

    ones = callers(case, images)[0].items()
    return rates({name: lambda read=read: each_alone(read) for name, read in ones}, 8)


def through_a_loader(case, images):
    ones = callers(case, images)[0].items()
    loaders = {name: DataLoader(Images(read, len(images)), 32) for name, read in ones}
    return rates({name: lambda own=own: list(own) for name, own in loaders.items()}, len(images))


def on_two_threads(case, images):
    two, one = (callers(case, images, threads)[1]["fitgap"] for threads in (2, 1))
    return rates({"fitgap": two, "one thread": one}, len(images))


def rates(runs, count):
    """The libraries take turns, and each keeps its best round."""
    best = dict.fromkeys(runs, 0.0)
    for turn in range(ROUNDS + 1):
        for name, run in runs.items():
            if turn > 1 and best[name] < max(best[n] for n in best if n != "fitgap") / 3:
                continue  # far from being the fastest peer
            start, calls = time.perf_counter(), 0
            while (seconds := time.perf_counter() - start) < SECONDS:
                run()
                calls += 1
            best[name] = max(best[name], calls * count / seconds * (turn > 0))
    if "torchvision" in best:
        best["torchvision"] = max(best["torchvision"], best.pop("torchvision, channels last"))
    return best | {"ratio": best["fitgap"] / max(best[n] for n in best if n != "fitgap")}


def pipelines(measure):
    return {
        f"{source} to {size}": measure(cases.full(size), photos(source, count))
        for source, size, count in (SMALL, MEDIUM, LARGE)
    }


def elastic():
    return {
        "28, grey": in_batches(cases.elastic(), photos((28, 28), 256, grey=True)),
        "224": in_batches(cases.elastic(), photos((224, 224), 32)),
    }


def singles(measure):
    found = {}
    for source, size, count in (SMALL, LARGE):
        images = photos(source, count)
        for name, case in cases.singles(*source, size).items():
            found[f"{name}, {source}"] = measure(case, images)
    return found


PARTS = {
    "batches": lambda: pipelines(in_batches),
    "loader": lambda: pipelines(through_a_loader),
    "threads": lambda: pipelines(on_two_threads),
    "elastic": elastic,
    "singles-batched": lambda: singles(in_batches),
    "singles-alone": lambda: singles(one_at_a_time),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parts = parser.parse_args().parts
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    for part in parts:
        table = pd.DataFrame(PARTS[part]()).T
        text = table.to_string(float_format="{:,.0f}".format, formatters={"ratio": "{:.2f}".format})
        print(f"\n{part}\n{text}", flush=True)


if __name__ == "__main__":
    main()
