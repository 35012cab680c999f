import copy

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn.modules import module as modules
from torch.utils.data import (
    DataLoader,
    Dataset,
    SubsetRandomSampler,
    TensorDataset,
    default_collate,
)

import fitgap

X, Y = torch.randn(90, 8, generator=torch.Generator().manual_seed(0)), torch.arange(90) % 2
SHARED = np.random.default_rng(0)


class Noisy(Dataset):
    def __init__(self, rows, draw):
        self.x, self.draw = X[rows], draw

    def __len__(self):
        return len(self.x)

    def __getitem__(self, index):
        return self.x[index] + self.draw(), 0


def flipping(items):
    x, y = default_collate(items)
    return x.flip(1) if torch.rand(()) < 0.5 else x, y


def setup(**changes):
    hidden = nn.Linear(8, 16), nn.BatchNorm1d(16), nn.ReLU(), nn.Dropout(0.2)
    model = changes.get("model") or nn.Sequential(*hidden, nn.Linear(16, 2))
    return {
        "model": model,
        "optimizer": torch.optim.AdamW(fitgap.weight_decay_groups(model, 0.05)),
        "train_loader": DataLoader(Noisy(slice(60), np.random.rand), 20, True, num_workers=2),
        "val_loader": DataLoader(TensorDataset(X[60:], Y[60:]), 20),
    } | changes


@pytest.mark.parametrize(
    ("changes", "codes"),
    [
        ({}, []),
        ({"val_loader": None}, ["no_validation"]),
        (
            {"val_loader": DataLoader(Noisy(slice(60, 90), lambda: SHARED.random()))},
            ["validation_augmented"],
        ),
        (
            {"val_loader": DataLoader(TensorDataset(X[55:].clone(), Y[55:]))},
            ["train_validation_overlap"],
        ),
        (
            {"train_loader": DataLoader(Noisy(slice(60), SHARED.random), 9, num_workers=1)},
            ["augmentation_repeats"],
        ),
        (
            {"train_loader": DataLoader(Noisy(slice(60), int), 9, collate_fn=flipping)},
            ["one_draw_per_batch"],
        ),
        (
            {"model": nn.Sequential(nn.Linear(8, 2), nn.Dropout(0.1), nn.Softmax(1))},
            ["dropout_on_output"],
        ),
    ],
)
def test_faults_are_found_without_training_or_touching_anything(changes, codes):
    parts = setup(**changes)
    weights, states = (
        copy.deepcopy(parts["model"].state_dict()),
        (torch.get_rng_state(), SHARED.bit_generator.state),
    )
    found = fitgap.audit_setup(**parts)
    assert [each.code for each in found.findings] == codes, found
    assert "evaluated_in_train_mode" in {each.code for each in found.unchecked}
    assert len(found.checked) >= 10, found
    torch.testing.assert_close(parts["model"].state_dict(), weights, rtol=0, atol=0)
    assert torch.equal(torch.get_rng_state(), states[0])
    assert SHARED.bit_generator.state == states[1]


def test_every_hook_and_patch_is_undone_even_after_an_error():
    def patched():
        hooks = [
            dict(v)
            for k, v in vars(modules).items()
            if k.startswith("_global") and isinstance(v, dict)
        ]
        modes = torch.overrides._get_current_function_mode_stack()
        return torch.save, dict(vars(DataLoader)), hooks, modes, dict(model._forward_hooks)

    def train():
        for step in range(40):
            model(X[:, : 8 - (step == 39)]).sum().backward()

    model = nn.Linear(8, 1)
    before = patched()
    with pytest.raises(RuntimeError), fitgap.audit() as found:
        train()
    assert patched() == before
    assert (found.ended, found.watched) == (
        "crashed",
        "Watched 39 training steps and 0 rounds of validation.",
    )


class Sparse(Dataset):
    def __init__(self):
        self.x = X.to_sparse()

    def __len__(self):
        return len(self.x)

    def __getitem__(self, index):
        return self.x[index].to_dense(), 0


@pytest.mark.parametrize("rows", [TensorDataset(X, Y), Sparse()])
def test_folds_that_are_arrays_of_indices_are_compared(rows):
    folds = np.arange(60), np.arange(50, 90)
    first, second = (DataLoader(rows, 5, sampler=SubsetRandomSampler(each)) for each in folds)
    model = nn.Linear(8, 2)
    with fitgap.audit() as found:
        for _ in range(2):
            for x, y in first:
                nn.functional.cross_entropy(model(x), y).backward()
            with torch.no_grad():
                for x, _ in second:
                    model(x)
    assert [each.code for each in found.faults] == ["train_validation_overlap"]
