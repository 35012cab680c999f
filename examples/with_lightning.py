"""Stop a Lightning run, restore its best weights and print the diagnosis."""

import lightning
import torch
from sklearn.datasets import load_digits
from torch import nn
from torch.nn.functional import cross_entropy
from torch.utils.data import DataLoader, TensorDataset

import fitgap
from fitgap.integrations.lightning import StopAndDiagnose


class Digits(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(64, 256), nn.ReLU(), nn.Linear(256, 10))

    def training_step(self, batch):
        return cross_entropy(self.layers(batch[0]), batch[1])

    def validation_step(self, batch):
        self.log("val_loss", cross_entropy(self.layers(batch[0]), batch[1]))

    def configure_optimizers(self):
        return torch.optim.AdamW(fitgap.weight_decay_groups(self, 0.05), lr=0.01)


lightning.seed_everything(0)
pixels, labels = load_digits(return_X_y=True)
x, y = torch.tensor(pixels / 16).float(), torch.tensor(labels)
train = DataLoader(TensorDataset(x[:300], y[:300]), batch_size=50, shuffle=True)
val = DataLoader(TensorDataset(x[1200:], y[1200:]), batch_size=200)

model, stop = Digits(), StopAndDiagnose(patience=15)
quiet = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
trainer = lightning.Trainer(max_epochs=200, callbacks=[stop], **quiet)
trainer.fit(model, train, val)
