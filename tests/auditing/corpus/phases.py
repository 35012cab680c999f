"""One loop over both phases, dict batches, a padding collate_fn, attention and a class."""

import random
import sys

import torch
from torch import nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import DataLoader

plant = "".join(sys.argv[1:])


class Sentences:
    def __init__(self, rows, noise):
        self.rows, self.noise = rows, noise

    def __len__(self):
        return len(self.rows)

    def __getitem__(self, index):
        words = [1 if random.random() < self.noise else word for word in self.rows[index]]
        return {"words": torch.tensor(words), "label": len(words) % 2}


def collate(items):
    words = pad_sequence([item["words"] for item in items], batch_first=True)
    return {"words": words, "label": torch.tensor([item["label"] for item in items])}


class Reader(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding, self.head = nn.Embedding(90, 16), nn.Linear(16, 2)
        layer = nn.TransformerEncoderLayer(16, 2, 32, batch_first=True)
        self.encoder, self.dropout = nn.TransformerEncoder(layer, 1), nn.Dropout(0.3)

    def forward(self, words):
        pooled = self.encoder(self.embedding(words), src_key_padding_mask=words == 0).mean(1)
        dropped = self.dropout(pooled)
        if plant == "dropout_ignores_eval":
            dropped = nn.Dropout(0.2)(dropped)
        return {"logits": self.head(pooled if plant == "dropout_unused" else dropped)}


class Experiment:
    def __init__(self, rows):
        held = rows[88:] if plant == "train_validation_overlap" else rows[96:]
        noise = 0.1 * (plant == "validation_augmented")
        self.loaders = {
            "train": DataLoader(Sentences(rows[:96], 0.1), 16, shuffle=True, collate_fn=collate),
            "val": DataLoader(Sentences(held, noise), 16, shuffle=True, collate_fn=collate),
        }
        self.model = Reader()
        extra = {"wd": 0.1} if plant == "decay_setting_ignored" else {}
        self.optimiser = torch.optim.SGD([{"params": self.model.parameters(), **extra}], 0.1)

    def run(self):
        for epoch in range(4):
            if plant == "augmentation_repeats":
                random.seed(0)
            for phase, loader in self.loaders.items():
                learns = phase == "train"
                slipped = plant == "trained_in_eval_mode" and epoch
                self.model.train((learns and not slipped) or plant == "evaluated_in_train_mode")
                for batch in loader:
                    with torch.set_grad_enabled(learns):
                        logits = self.model(words=batch["words"])["logits"]
                        loss = functional.cross_entropy(logits, batch["label"])
                    if learns:
                        self.optimiser.zero_grad()
                        loss.backward()
                        self.optimiser.step()
                print(phase, loss.item())
        return self.model


random.seed(1)
torch.manual_seed(1)
model = Experiment([random.sample(range(2, 90), random.randint(5, 12)) for _ in range(140)]).run()
