"""Three remedies, a line each, in a loop of your own."""

import torch
from sklearn.datasets import load_digits
from torch import nn
from torch.nn.functional import cross_entropy

import fitgap

torch.manual_seed(0)
pixels, labels = load_digits(return_X_y=True)
x, y = torch.tensor(pixels / 16).float(), torch.tensor(labels)
train, val = (x[:300], y[:300]), (x[1200:], y[1200:])

model = nn.Sequential(nn.Linear(64, 256), nn.ReLU(), nn.Linear(256, 10))
fitgap.add_dropout(model, 0.3, example_input=x[:2])
optimiser = torch.optim.AdamW(fitgap.weight_decay_groups(model, 0.05), lr=0.01)

with fitgap.EarlyStopping(model, patience=15) as stopper:
    for _epoch in range(200):
        for rows in torch.randperm(300).split(50):
            optimiser.zero_grad()
            cross_entropy(model(x[rows]), y[rows]).backward()
            optimiser.step()
        scores = fitgap.evaluate(model, train, val)
        if stopper.step(scores.val_loss, scores.train_loss):
            break

print(stopper)
print(fitgap.evaluate(model, train, val))
print(fitgap.diagnose(stopper.history))
