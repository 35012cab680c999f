"""Twenty epochs with `StopAndDiagnose`, against each framework's way to keep the best weights."""

import logging
import os
import tempfile
import timeit
import warnings
from functools import partial

os.environ["KERAS_BACKEND"] = "torch"

import keras
import lightning
import torch
from lightning.pytorch.callbacks import EarlyStopping, ModelCheckpoint
from torch import nn

from fitgap.integrations import keras as for_keras
from fitgap.integrations import lightning as for_lightning

EPOCHS = 20
X = torch.randn(512, 32, generator=torch.Generator().manual_seed(0))
Y = X[:, :1] * X[:, 1:2]


class Network(lightning.LightningModule):
    def __init__(self, width):
        super().__init__()
        hidden = nn.Linear(32, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU()
        self.layers = nn.Sequential(*hidden, nn.Linear(width, 1))

    def training_step(self, batch):
        return nn.functional.mse_loss(self.layers(batch[0]), batch[1])

    def validation_step(self, batch):
        self.log("val_loss", self.training_step(batch))

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters(), 1e-4)


def with_lightning(width, ours):
    batches = list(zip(X.split(128), Y.split(128), strict=True))
    model, loader = Network(width), partial(torch.utils.data.DataLoader, batch_size=None)
    with tempfile.TemporaryDirectory() as folder:
        best = ModelCheckpoint(folder, monitor="val_loss", save_weights_only=True)
        theirs = [EarlyStopping("val_loss", patience=EPOCHS), best]
        lightning.Trainer(
            max_epochs=EPOCHS,
            callbacks=[for_lightning.StopAndDiagnose(patience=EPOCHS, verbose=False)]
            if ours
            else theirs,
            enable_checkpointing=not ours,
            logger=False,
            enable_progress_bar=False,
            enable_model_summary=False,
        ).fit(model, loader(batches[1:]), loader(batches[:1]))
        if not ours:
            model.load_state_dict(torch.load(best.best_model_path)["state_dict"])


def with_keras(width, ours):
    hidden = (keras.layers.Dense(width, "relu") for _ in range(2))
    model = keras.Sequential([*hidden, keras.layers.Dense(1)])
    model.compile(keras.optimizers.Adam(1e-4), "mse")
    callback = (
        for_keras.StopAndDiagnose(patience=EPOCHS, verbose=False)
        if ours
        else keras.callbacks.EarlyStopping(patience=EPOCHS, restore_best_weights=True)
    )
    model.fit(X.numpy(), Y.numpy(), 128, EPOCHS, 0, [callback], validation_split=0.25)


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    print("| Training | Width | fitgap | The framework's own | Speed-up |\n" + "| --- " * 5 + "|")
    for train in with_lightning, with_keras:
        for width in 32, 1024:
            sides = [partial(train, width, ours) for ours in (True, False)]
            turns = [[timeit.timeit(side, number=1) for side in sides] for _ in range(3)]
            ours, theirs = map(min, zip(*turns, strict=True))
            figures = f"{ours:.2f} s | {theirs:.2f} s | {theirs / ours:.2f}x"
            print(f"| {train.__name__} | {width} | {figures} |", flush=True)
