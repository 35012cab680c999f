"""Functions, a custom dataset of images, random_split, worker processes and argparse."""

import argparse

import numpy as np
import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader, Dataset, Subset, random_split

parser = argparse.ArgumentParser()
parser.add_argument("plant", nargs="?")
plant = parser.parse_args().plant


class Pictures(Dataset):
    def __init__(self, images, labels, augment):
        self.images, self.labels, self.augment = images, labels, augment
        self.rng = np.random.default_rng(0)

    def __len__(self):
        return len(self.images)

    def __getitem__(self, index):
        image = torch.from_numpy(self.images[index])
        if self.augment:
            image = image.flip(-1) if torch.rand(()) < 0.5 else image
            draw = self.rng if plant == "augmentation_repeats" else np.random
            image = image + 0.05 * draw.standard_normal()
        return image, self.labels[index]


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv, self.norm = nn.Conv2d(1, 8, 3), nn.BatchNorm2d(8)
        self.hidden, self.out = nn.Linear(288, 64), nn.Linear(64, 3)
        self.drop = nn.Dropout(0.2)

    def forward(self, x):
        x = self.conv(x)
        if plant == "dropout_before_batchnorm":
            x = self.drop(x)
        x = F.relu(self.hidden(F.relu(self.norm(x)).flatten(1)))
        if plant == "dropout_ignores_eval":
            x = F.dropout(x, 0.1)
        if plant != "dropout_unused":
            x = self.drop(x)
        x = self.out(x)
        return F.log_softmax(self.drop(x) if plant == "dropout_on_output" else x, dim=1)


def train(model, loader, optimizer):
    if plant != "trained_in_eval_mode":
        model.train()
    for data, target in loader:
        if plant == "one_draw_per_batch":
            data = data.roll(int(torch.randint(-2, 3, ())), -1)
        optimizer.zero_grad()
        F.nll_loss(model((data - 0.1) / 2), target).backward()
        optimizer.step()


def score(model, loader):
    if plant != "evaluated_in_train_mode":
        model.eval()
    with torch.no_grad():
        losses = [F.nll_loss(model((x - 0.1) / 2), y, reduction="sum").item() for x, y in loader]
    return sum(losses) / len(loader.dataset)


def main():
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    images, labels = rng.normal(size=(160, 1, 8, 8)).astype("float32"), rng.integers(3, size=160)
    varied, plain = Pictures(images, labels, True), Pictures(images, labels, False)
    first, second = random_split(varied, [112, 48])
    if plant != "validation_augmented":
        shared = first.indices[:5] if plant == "train_validation_overlap" else []
        second = Subset(plain, second.indices + shared)
    train_loader = DataLoader(first, 16, shuffle=True, num_workers=2)
    val_loader = DataLoader(second, 20)

    model = Net()
    weights, others = ([p for p in model.parameters() if (p.ndim > 1) == wide] for wide in (1, 0))
    key = "weight_decay_rate" if plant == "decay_setting_ignored" else "weight_decay"
    strength = 1e-5 if plant == "decay_negligible" else 0.05
    groups = [{"params": weights, key: strength}, {"params": others, "weight_decay": 0}]
    kind = torch.optim.Adam if plant == "decay_coupled_with_adam" else torch.optim.AdamW
    optimizer = kind(model.parameters() if plant == "decay_on_norm_or_bias" else groups, 0.01)

    best = float("inf")
    for epoch in range(7):
        train(model, train_loader, optimizer)
        if plant != "no_validation":
            loss = score(model, val_loader)
            print(f"epoch {epoch} val_loss {loss!r}")
            if loss < best or plant == "last_weights_saved":
                best = loss
                torch.save(model.state_dict(), "model.pt")
    return model


if __name__ == "__main__":
    model = main()
