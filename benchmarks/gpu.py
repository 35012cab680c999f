"""On a GPU: 64 table networks against one-at-a-time PyTorch, and augmentation against kornia.

Give another device's name only to check that the script runs.
"""

import sys
import time

import kornia.augmentation as theirs
import torch

from engine import table, time_plain, time_population
from fitgap import augment

MEMBERS, WIDTH, STEPS, REPEATS = 64, 64, 600, 3


def images_a_second(pipeline, batch):
    def once():
        start = time.perf_counter()
        for _ in range(20):
            out = pipeline(batch)
        out.sum().item()  # waits for the device
        return 20 * len(batch) / (time.perf_counter() - start)

    return max(once() for _ in range(REPEATS))


def main(device):
    data = table()
    plain = min(time_plain(data, WIDTH, STEPS, True, device) for _ in range(REPEATS))
    for compiled in False, True:
        options = torch.float32, device, MEMBERS, compiled
        ours = min(time_population(data, WIDTH, STEPS, *options) for _ in range(REPEATS))
        print(f"{MEMBERS} networks, {compiled=}: {plain / ours:.1f}x fused PyTorch, one at a time")
    for count, side, size in (512, 32, 32), (128, 320, 224):
        batch = torch.randint(256, (count, 3, side, side), dtype=torch.uint8, device=device)
        ours = augment.Pipeline(
            [
                augment.RandomResizedCrop(size, (0.5, 1)),
                augment.HorizontalFlip(),
                augment.Rotate(15),
                augment.ColorJitter(0.2, 0.2, 0.2),
                augment.Normalize(0.5, 0.25),
            ]
        )
        peer = torch.nn.Sequential(
            theirs.RandomResizedCrop((size, size), (0.5, 1), cropping_mode="resample"),
            theirs.RandomHorizontalFlip(),
            theirs.RandomRotation(15, p=1),
            theirs.ColorJitter(0.2, 0.2, 0.2),
            theirs.Normalize(0.5, 0.25),
        )
        rates = images_a_second(ours, batch), images_a_second(lambda each: peer(each / 255), batch)  # noqa: B023
        print(f"Augmenting {side} to {size} pixels: {rates[0] / rates[1]:.1f}x kornia")


if __name__ == "__main__":
    main(torch.device(sys.argv[1] if sys.argv[1:] else "cuda"))
