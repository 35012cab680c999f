# mypy: ignore-errors
# ruff: noqa: F821
# %% [markdown]
# # Lab: find the gap and close it
#
# Seven tasks are worth 80 points, and a written reflection 20. Write each answer, then run its
# cell: the check at the end prints a pass or a hint. The tasks can be done in any order.
#
# Use plain PyTorch in tasks 1 to 5, without fitgap or `nn.Dropout`. Before you hand in, restart
# and run all cells.
#
# In Colab, first upload the file `fitgap-*.whl` in the Files panel. Where fitgap and matplotlib
# are installed, the first cell does nothing.
#
# *Digits by E. Alpaydin and C. Kaynak, from the UCI repository, as scikit-learn ships them.*

# INCLUDE install.py
# INCLUDE plotting.py
# %%
import torch
from torch import nn
from torch.nn.functional import cross_entropy

import fitgap
from fitgap import augment
from fitgap.course.notebooks.marking import Marks
from fitgap.course.notebooks.materials import digits, mystery_runs

torch.set_num_threads(1)  # networks this small gain nothing from more
marks = Marks()

# %% [markdown]
# ## 1. Measure the gap (10 points)
#
# Return the gap, as this course defines it, between the mean cross-entropies of the two splits.
# Each split is `(inputs, labels)`. The model may have dropout, and you may be called in the middle
# of training, so leave the model in the mode in which you found it.


# %%
def measure_gap(model, train, val):
    """The gap, as a float."""
    # SOLUTION
    was_training = model.training
    model.eval()
    with torch.no_grad():
        train_loss = cross_entropy(model(train[0]), train[1]).item()
        val_loss = cross_entropy(model(val[0]), val[1]).item()
    model.train(was_training)
    return val_loss - train_loss
    # END


marks.check(1, measure_gap)

# %% [markdown]
# ## 2. Read the curves (10 points)
#
# Four networks were trained on digits. Give each run a verdict by eye: `"overfitting"`,
# `"underfitting"`, `"still_improving"` or `"good_fit"`. Guessing among ten classes has a loss of
# 2.3.

# %%
plot(mystery_runs())


# %%
def verdicts():
    """A dict from "A", "B", "C" and "D" to that run's verdict."""
    # SOLUTION
    return {"A": "still_improving", "B": "overfitting", "C": "underfitting", "D": "good_fit"}
    # END


marks.check(2, verdicts)

# %% [markdown]
# ## 3. Write dropout and place it (15 points)
#
# Write *inverted* dropout: the kind that needs no correction at evaluation. `p` is the probability
# that a unit is dropped, from 0 up to but not including 1. A module knows its mode from
# `self.training`.
#
# Then use your layer in a network that takes 64 pixels through two hidden layers of 128 ReLU units
# to 10 scores. Drop hidden units, and nothing else.


# %%
class Dropout(nn.Module):
    def __init__(self, p):
        super().__init__()
        self.p = p

    def forward(self, x):
        # SOLUTION
        if not self.training:
            return x
        kept = torch.rand_like(x) >= self.p
        return x * kept / (1 - self.p)
        # END


def build_network(p):
    """The network, as an nn.Module."""
    # SOLUTION
    return nn.Sequential(
        *[nn.Linear(64, 128), nn.ReLU(), Dropout(p)],
        *[nn.Linear(128, 128), nn.ReLU(), Dropout(p)],
        nn.Linear(128, 10),
    )
    # END


marks.check(3, Dropout, build_network)

# %% [markdown]
# ## 4. Decay the weights (10 points)
#
# Return parameter groups for `torch.optim.AdamW`: a list of dicts, each with `"params"` and any
# options of its own. Weight matrices must decay at `strength`. Biases, and the scales of
# normalisation layers, must learn but not decay.


# %%
def decay_groups(model, strength):
    """To be used as torch.optim.AdamW(decay_groups(model, strength), lr=0.01)."""
    # SOLUTION
    matrices = [each for each in model.parameters() if each.ndim > 1]
    vectors = [each for each in model.parameters() if each.ndim <= 1]
    return [
        {"params": matrices, "weight_decay": strength},
        {"params": vectors, "weight_decay": 0.0},  # AdamW's default is 0.01
    ]
    # END


marks.check(4, decay_groups)

# %% [markdown]
# ## 5. Stop early (15 points)
#
# `run_epoch()` trains the model for one epoch and returns its validation loss. Stop as soon as
# `patience` epochs in a row have failed to beat the best loss so far (a tie does not beat it), or
# after `max_epochs`. Either way, leave the model with the weights of its best epoch.


# %%
def train_with_stopping(model, run_epoch, patience, max_epochs):
    """Changes the model, and returns nothing."""
    # SOLUTION
    best_loss, best_weights, waited = float("inf"), None, 0
    for _ in range(max_epochs):
        epoch_loss = run_epoch()
        if epoch_loss < best_loss:
            best_loss, waited = epoch_loss, 0
            # A state_dict shares its tensors with the model, which goes on changing them.
            best_weights = {name: each.clone() for name, each in model.state_dict().items()}
        else:
            waited += 1
        if waited >= patience:
            break
    model.load_state_dict(best_weights)
    # END


marks.check(5, train_with_stopping)

# %% [markdown]
# ## 6. Augment the training split (10 points)
#
# Return two transforms for digits: one for training batches and one for validation batches. Each
# takes a tensor of shape (N, 1, 8, 8) with values from 0 to 1, and returns the like. Do not
# normalise.
#
# Build an `augment.Pipeline` from a list of transforms that suit digits. Some to consider are
# `HorizontalFlip()`, `VerticalFlip()`, `Rotate(degrees)`, `Shift(share)` and `Zoom(share)`. For
# validation, any function will do, and `pipeline.eval()` is a pipeline with its chances switched
# off. The first call may take ten seconds to compile.


# %%
def make_transforms():
    """The pair (for training, for validation)."""
    # SOLUTION
    pipeline = augment.Pipeline([augment.Rotate(10), augment.Shift(0.1), augment.Zoom(0.1)])
    return pipeline, pipeline.eval()
    # END


marks.check(6, make_transforms)

# %% [markdown]
# ## 7. Attribute a gain (10 points)
#
# `train(seed, **settings)` returns a validation loss, and `factors` gives each setting's off and on
# values. In `study`, return what `fitgap.attribute` finds with five seeds.
#
# `helped` is given that result's `to_dict()`, whose entries look like
# `"dropout": {"gain": 0.5, "interval": [0.2, 0.8]}`. A positive gain is a fall in the loss. From
# these two keys alone, return the factors that the evidence shows to have helped.


# %%
def study(train, factors):
    """The attribution."""
    # SOLUTION
    return fitgap.attribute(train, factors, seeds=5, score="val_loss")
    # END


def helped(gains):
    """A set of names."""
    # SOLUTION
    return {name for name, effect in gains.items() if effect["interval"][0] > 0}
    # END


marks.check(7, study, helped)

# %% [markdown]
# Now your own code treats a network that overfits 100 digits, a fifth of them wrongly labelled.
# The third factor is a placebo: it only draws other starting weights.


# %%
def validation_loss(seed, dropout, decay, placebo):
    (pixels, labels), val = digits(seed)
    torch.manual_seed(seed + 1000 * placebo)
    model = build_network(dropout)
    optimiser = torch.optim.AdamW(decay_groups(model, decay), lr=0.01)
    for _ in range(80):
        optimiser.zero_grad()
        cross_entropy(model(pixels), labels).backward()
        optimiser.step()
    return cross_entropy(model.eval()(val[0]), val[1]).item()


if {3, 4, 7} <= marks.passed:
    found = study(validation_loss, {"dropout": (0, 0.6), "decay": (0, 3.0), "placebo": (0, 1)})
    display(found)
    print("Helped:", ", ".join(sorted(helped(found.to_dict()))))
else:
    print("This runs once tasks 3, 4 and 7 have passed.")

# %% [markdown]
# ## 8. Reflect (20 points)
#
# Answer in about 200 words in all. Each question is worth five points.
#
# 1. Without remedies, the training loss is almost zero. Why does that not make a good model?
# 2. Which remedy gained the most above, and how sure are you? Quote its interval.
# 3. The placebo's gain is not exactly zero. Why not, and what does that say about comparing two
#    single runs?
# 4. You have a day to improve this model. What would you do, and how would you report its final
#    quality?

# %% [markdown]
# SOLUTION
# 1. The network has far more parameters than images, so it can store every label, the wrong ones
#    included. Only rows that it never trained on show whether it learnt anything about digits.
# 2. Dropout gained about 0.7, with an interval of about 0.3 to 1.1. That is wholly above zero, so
#    I am confident that it helped. Decay gained nearly as much, and the two intervals largely
#    overlap, so this table does not show which is the better remedy.
# 3. Other starting weights end at another loss by chance alone. The placebo's interval holds zero,
#    so there is no evidence of an effect. Two single runs differ by such luck too, and give no
#    interval to show it.
# 4. I would correct the wrong labels and gather more digits, since the remedies only limit the
#    harm of too little data. Then I would add augmentation and early stopping. Validation rows
#    guided all these choices, so I would report the loss on test rows that I used once, at the end.
# END

# %% [markdown]
# ## Your total

# %%
marks.report()
