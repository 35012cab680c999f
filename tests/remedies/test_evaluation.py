import random

import numpy as np
import pytest
import torch
from sklearn import metrics
from torch import nn
from torch.utils.data import DataLoader, Dataset, Subset, SubsetRandomSampler, TensorDataset

from fitgap import InputError, augment, evaluate

rng = np.random.default_rng(0)
X, Y = (
    torch.tensor(rng.random((70, 3, 8, 8)), dtype=torch.float32),
    torch.tensor(rng.integers(3, size=70)),
)


class Images(Dataset):
    def __init__(self, transform=None):
        self.transform = transform

    def __len__(self):
        return len(X)

    def __getitem__(self, row):
        return self.transform(X[row]) if self.transform else X[row], Y[row]


def noisy(image):
    return image + random.random() + torch.rand(())


@pytest.fixture
def model():
    layers = (
        nn.Linear(192, 9),
        nn.BatchNorm1d(9),
        nn.Dropout(0.5),
        nn.BatchNorm1d(9),
        nn.Linear(9, 3),
    )
    return nn.Sequential(nn.Flatten(), *layers)


def truth(model, rows):
    with torch.no_grad():
        chances = model.eval()(X[rows]).double().softmax(1)
    return [
        metrics.log_loss(Y[rows], chances),
        1 - metrics.accuracy_score(Y[rows], chances.argmax(1)),
    ]


@pytest.mark.parametrize(
    "train",
    [
        (X[:45].numpy(), Y[:45].numpy()),
        DataLoader(TensorDataset(X[:45], Y[:45]), 20, shuffle=True, drop_last=True),
        DataLoader(Images(), 20, sampler=SubsetRandomSampler(range(45))),
        DataLoader([{"image": x, "label": y} for x, y in zip(X[:45], Y, strict=False)], 7),
        Subset(Images(augment.Pipeline([augment.HorizontalFlip(), augment.Rotate(30)])), range(45)),
        DataLoader(Subset(Images(noisy), range(45)), 8),
    ],
    ids=["arrays", "drop_last", "sampler", "dicts", "pipeline", "other transform"],
)
def test_every_row_is_scored_once_unaugmented_and_nothing_is_disturbed(model, train):
    model[2].eval()
    modes, states = (
        [m.training for m in model.modules()],
        (torch.get_rng_state(), random.getstate()),
    )
    found = evaluate(model, train, Subset(Images(), range(45, 70)))
    assert [m.training for m in model.modules()] == modes
    assert torch.equal(torch.get_rng_state(), states[0])
    assert random.getstate() == states[1]
    assert [found.train_loss, found.train_error] == pytest.approx(truth(model, slice(45)))
    assert [found.val_loss, found.val_error] == pytest.approx(truth(model, slice(45, None)))
    assert found.gap == found.val_loss - found.train_loss


def test_augmentation_that_cannot_be_switched_off_is_refused(model):
    with pytest.raises(InputError, match="training data is augmented"):
        evaluate(model, Images(noisy), (X, Y))
    with pytest.raises(InputError, match="validation data is augmented"):
        evaluate(model, Images(), Images(noisy))


@pytest.mark.parametrize("ending", [nn.Softmax(1), nn.LogSoftmax(1)])
def test_probabilities_are_not_taken_for_logits(model, ending):
    found = evaluate(nn.Sequential(model, ending), (X, Y), (X, Y))
    assert found.val_loss == pytest.approx(truth(model, slice(None))[0], rel=1e-5)


def test_one_output_is_a_number_or_a_yes():
    model, x = nn.Linear(8, 1), X[:, 0, 0]
    outputs, amounts, yes = model(x).detach()[:, 0], x.sum(1), (Y > 0).float()
    found = evaluate(model, (x, amounts), (x, amounts))
    assert (found.val_loss, found.val_error) == (
        pytest.approx(metrics.mean_squared_error(amounts, outputs)),
        None,
    )
    with pytest.raises(InputError, match="Give loss="):
        evaluate(model, (x, yes), (x, yes))
    for side, loss in [
        ((x, yes.long()), None),
        ((x, yes[:, None]), nn.BCEWithLogitsLoss(reduction="sum")),
    ]:
        found = evaluate(model, side, side, loss)
        assert found.val_loss == pytest.approx(metrics.log_loss(yes, outputs.sigmoid()), rel=1e-5)
        assert found.val_error == pytest.approx(1 - metrics.accuracy_score(yes, outputs > 0))


def test_class_weights_count_the_same_in_any_order(model):
    order, loss = Y.argsort(), nn.CrossEntropyLoss(torch.tensor([1.0, 10, 3]))
    found = evaluate(model, DataLoader(TensorDataset(X[order], Y[order]), 8), (X, Y), loss)
    assert [found.train_loss, found.val_loss] == pytest.approx(
        [loss(model.eval()(X), Y).item()] * 2
    )


def test_one_hot_targets_and_spare_parts_of_a_batch_change_nothing(model):
    with_ids = DataLoader(TensorDataset(X, Y, torch.arange(70)), 9)
    found = evaluate(model, with_ids, (X, nn.functional.one_hot(Y).float()))
    assert [found.train_loss, found.val_loss] == pytest.approx(truth(model, slice(None))[:1] * 2)


def test_several_outputs_need_a_loss_that_picks(model):
    class Both(nn.Sequential):
        def forward(self, x):
            return x.flatten(1), super().forward(x)

    with pytest.raises(InputError, match="several tensors"):
        evaluate(Both(model), (X, Y), (X, Y))
    found = evaluate(
        Both(model), (X, Y), (X, Y), lambda out, y: nn.functional.cross_entropy(out[1], y)
    )
    assert found.val_loss == pytest.approx(truth(model, slice(None))[0])
