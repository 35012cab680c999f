"""Lightning, whose steps call the parts of the module one by one."""

import sys

import lightning
import torch
from torch import nn
from torch.nn import functional
from torch.utils.data import DataLoader, Dataset
from torchvision.transforms import v2

plant = "".join(sys.argv[1:])
lightning.seed_everything(0)
IMAGES, LABELS = torch.rand(120, 3, 6, 6), torch.randint(2, (120,))
RNG = torch.Generator().manual_seed(0)


def jitter(image):
    own = RNG if plant == "augmentation_repeats" else None
    return image + 0.1 * torch.rand(image.shape, generator=own)


class Rows(Dataset):
    def __init__(self, rows, transform=None):
        self.x, self.y, self.transform = IMAGES[rows], LABELS[rows], transform

    def __len__(self):
        return len(self.y)

    def __getitem__(self, index):
        return (self.transform or torch.clone)(self.x[index]), self.y[index]


class Data(lightning.LightningDataModule):
    def train_dataloader(self):
        return DataLoader(Rows(torch.arange(80), jitter), 16, shuffle=True, num_workers=1)

    def val_dataloader(self):
        rows = torch.arange(70 if plant == "train_validation_overlap" else 80, 120)
        return DataLoader(Rows(rows, jitter if plant == "validation_augmented" else None), 8)


class Module(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(nn.Flatten(), nn.Linear(108, 32), nn.ReLU())
        self.dropout, self.head = nn.Dropout(0.3), nn.Linear(32, 2)
        self.flip = v2.RandomHorizontalFlip()

    def loss(self, x, y):
        features = self.body(x)
        if plant == "dropout_ignores_eval":
            features = functional.dropout(features, 0.1)
        if plant == "dropout_on_output":
            return functional.cross_entropy(self.dropout(self.head(features)), y)
        features = features if plant == "dropout_unused" else self.dropout(features)
        return functional.cross_entropy(self.head(features), y)

    def training_step(self, batch):
        return self.loss(
            self.flip(batch[0]) if plant == "one_draw_per_batch" else batch[0], batch[1]
        )

    def validation_step(self, batch):
        if plant == "evaluated_in_train_mode":
            self.train()
        self.log("val_loss", self.loss(*batch))

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters(), 0.03, weight_decay=0.1 * ("decay" in plant))


model = Module()
if plant == "trained_in_eval_mode":
    model.eval()
quiet = {"logger": False, "enable_progress_bar": False, "enable_checkpointing": "saved" in plant}
checks = 0 if plant == "no_validation" else 1.0
lightning.Trainer(max_epochs=4 + 12 * ("saved" in plant), limit_val_batches=checks, **quiet).fit(
    model, Data()
)
