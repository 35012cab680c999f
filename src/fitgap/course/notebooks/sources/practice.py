# mypy: ignore-errors
# ruff: noqa: B018, F821
# %% [markdown]
# # Overfitting in practice
#
# Make a network overfit, treat it, and find out which treatment did the work. A laptop's CPU is
# enough, and no data is downloaded.
#
# At each **Predict first**, write down a guess before you run the next cell.
#
# ## 1. Set up
#
# In Colab, first upload the file `fitgap-*.whl` in the Files panel. Where fitgap and matplotlib
# are installed, this cell does nothing.

# INCLUDE install.py
# INCLUDE plotting.py
# %%
import torch
from sklearn.datasets import load_digits, load_sample_image
from torch import nn
from torch.nn.functional import cross_entropy

import fitgap
from fitgap import augment

SEED = 0
EPOCHS = 120
torch.set_num_threads(1)  # networks this small gain nothing from more


def show(rows, titles=(), height=1.2):
    """A row of pictures for each named batch of images."""
    columns = len(next(iter(rows.values())))
    size = (columns * height + 0.4, len(rows) * height + 0.3)
    _, axes = plt.subplots(len(rows), columns, figsize=size, squeeze=False, layout="constrained")
    for row, (name, images) in zip(axes, rows.items(), strict=True):
        for axis, image in zip(row, images, strict=True):
            axis.imshow(image.permute(1, 2, 0).clamp(0, 1), cmap="gray_r", vmin=0, vmax=1)
            axis.set(xticks=[], yticks=[])
        row[0].set_ylabel(name)
    for axis, title in zip(axes[0], titles, strict=False):
        axis.set_title(title)
    plt.show()


# %% [markdown]
# We train on only 100 digits, and give one in five a wrong label. Another 500, rightly labelled,
# are held out for validation.
#
# **Predict first.** Two of the ten labels below are wrong. Can you tell which? Can a network?

# %%
digits = load_digits()
IMAGES = torch.tensor(digits.images / 16, dtype=torch.float32).unsqueeze(1)  # (1797, 1, 8, 8)
LABELS = torch.tensor(digits.target)


def split(seed, size=100, wrong=0.2):
    torch.manual_seed(seed)
    order = torch.randperm(len(IMAGES))
    val_rows, train_rows = order[:500], order[500 : 500 + size]
    labels = LABELS[train_rows]
    spoilt = torch.linspace(0, len(labels) - 1, round(wrong * len(labels))).long()
    labels[spoilt] = (labels[spoilt] + torch.randint(1, 10, spoilt.shape)) % 10
    return (IMAGES[train_rows], labels), (IMAGES[val_rows], LABELS[val_rows])


train, val = split(SEED)
show({"training": train[0][:10]}, titles=train[1][:10].tolist(), height=1)

# %% [markdown]
# *Digits by E. Alpaydin and C. Kaynak, from the UCI repository, as scikit-learn ships them.*
#
# **Try it.** Show `val` in the same way. Which digits are hard to read at 8 by 8 pixels?
#
# ## 2. Force overfitting
#
# The network has 26,122 parameters for those 100 images. The **gap** is validation loss minus
# training loss. (Some courses use the opposite sign.)
#
# **Predict first.** Sketch both losses. Will the network learn the wrong labels too?


# %%
def network(dropout=0.0, width=128, seed=SEED):
    torch.manual_seed(seed)
    return nn.Sequential(
        nn.Flatten(),
        *[nn.Linear(64, width), nn.ReLU(), nn.Dropout(dropout)],
        *[nn.Linear(width, width), nn.ReLU(), nn.Dropout(dropout)],
        nn.Linear(width, 10),  # never drop the output
    )


def step(model, optimiser, images, labels):
    """One epoch: so few images fit in one batch."""
    model.train()  # dropout on
    optimiser.zero_grad()
    cross_entropy(model(images), labels).backward()
    optimiser.step()


@torch.no_grad()
def score(model, images, labels):
    model.eval()  # dropout off
    return cross_entropy(model(images), labels).item()


def run(model, train, val, decay=0.0):
    weights = [p for p in model.parameters() if p.ndim > 1]
    biases = [p for p in model.parameters() if p.ndim == 1]
    groups = [{"params": weights, "weight_decay": decay}, {"params": biases, "weight_decay": 0}]
    optimiser = torch.optim.AdamW(groups, lr=0.01)
    history = {"train_loss": [], "val_loss": []}
    for _ in range(EPOCHS):
        step(model, optimiser, *train)
        history["train_loss"].append(score(model, *train))
        history["val_loss"].append(score(model, *val))
    return history


def compare(runs):
    gaps = {name: each["val_loss"][-1] - each["train_loss"][-1] for name, each in runs.items()}
    plot({f"{name}: gap {gaps[name]:.2f}": each for name, each in runs.items()})


overfit = network()
plain = run(overfit, train, val)
compare({"no remedy": plain})

# %% [markdown]
# Training loss reaches zero, so even the wrong labels were learnt. Validation loss turned early
# and climbed. A low training loss does not mean a good model.
#
# **Try it.** Run `compare({"mine": run(network(), *split(SEED, size=1000, wrong=0))})`. Then
# change `size`, `wrong` and the network's `width` one at a time. Which moves the gap most?
#
# ## 3. Close the gap in plain PyTorch
#
# **Dropout** silences a random share of the units at each training step.
#
# **Predict first.** Eight ones pass through `nn.Dropout(0.5)`. What comes out in training? And at
# evaluation?

# %%
layer, ones = nn.Dropout(0.5), torch.ones(8)
print("training:  ", layer.train()(ones))
print("training:  ", layer.train()(ones))
print("evaluation:", layer.eval()(ones))

# %% [markdown]
# The survivors are doubled, so the mean is the same in both modes.
#
# **Predict first.** With dropout, does the training loss fall faster or more slowly? And the gap?

# %%
dropped = run(network(dropout=0.6), train, val)
compare({"no remedy": plain, "dropout": dropped})

# %% [markdown]
# **Weight decay** shrinks every weight a little at each step, so a weight stays large only if the
# data keeps pushing it. `run` leaves the biases alone.

# %%
shrunk = network()
decayed = run(shrunk, train, val, decay=3.0)
both = run(network(dropout=0.6), train, val, decay=3.0)
compare({"no remedy": plain, "decay": decayed, "dropout and decay": both})


# %%
def weight_norm(model):
    return torch.cat([p.flatten() for p in model.parameters() if p.ndim > 1]).norm().item()


print(f"Weight norm: {weight_norm(overfit):.1f} without decay, {weight_norm(shrunk):.1f} with it")

# %% [markdown]
# Each remedy narrows the gap and lowers the validation loss. The second matters more.
#
# **Try it.** Use `decay=30`. The gap gets smaller still: is the model any good?
#
# ## 4. The same with fitgap
#
# `diagnose` reads curves from any loop, such as our first.
#
# **Predict first.** Which epoch will it tell us to keep?

# %%
diagnosis = fitgap.diagnose(plain)
diagnosis

# %% [markdown]
# Each remedy is one line, on a model that was written without it. **Early stopping** is new: it
# waits `patience` epochs for a better validation loss, then goes back to the best weights.

# %%
model = nn.Sequential(
    nn.Flatten(), nn.Linear(64, 128), nn.ReLU(), nn.Linear(128, 128), nn.ReLU(), nn.Linear(128, 10)
)
fitgap.add_dropout(model, 0.5, example_input=train[0])
optimiser = torch.optim.AdamW(fitgap.weight_decay_groups(model, 1.0), lr=0.01)

with fitgap.EarlyStopping(model, patience=15) as stopper:
    for _ in range(300):
        step(model, optimiser, *train)
        scores = fitgap.evaluate(model, train, val)  # both splits, with dropout off
        if stopper.step(scores.val_loss, scores.train_loss):
            break

print(stopper)
before, after = fitgap.evaluate(overfit, train, val), fitgap.evaluate(model, train, val)
for name, each in {"no remedy": before, "all three": after}.items():
    print(f"{name}: gap {each.gap:.2f}, validation loss {each.val_loss:.2f}")

# %% [markdown]
# The validation rows chose that epoch, so its loss is a little flattering. A final figure needs
# test rows that chose nothing.
#
# **Try it.** Set `patience=1`. Does it stop too soon? Then put it back, and set dropout and decay
# to 0. How much does early stopping achieve alone?
#
# ---
#
# *A good place for a five-minute break.*
#
# ## 5. Augment a few images
#
# Augmentation shows the network a new variant of each image in every epoch. Each transform makes
# a claim: *this change does not alter the label.* The first call may take ten seconds to compile.
#
# **Predict first.** Of flipping, cropping, recolouring, rotating and turning upside down, which
# could you meet in a real photograph of a building? Of a flower?

# %%
photos = [load_sample_image(name)[:, 106:533].copy() for name in ("china.jpg", "flower.jpg")]
transforms = {
    "original": [],
    "flip": [augment.HorizontalFlip(p=1)],
    "crop": [augment.RandomResizedCrop(200, scale=(0.3, 0.5))],
    "recolour": [augment.ColorJitter(brightness=(1.2, 1.4), saturation=(0.3, 0.6))],
    "rotate": [augment.Rotate((10, 20))],
    "upside down": [augment.VerticalFlip(p=1)],
}
variants = [
    augment.Pipeline([*each, augment.Resize(200)], seed=SEED, border="reflect")(photos)
    for each in transforms.values()
]
building, flower = torch.stack(variants, dim=1)
show({"building": building, "flower": flower}, titles=transforms, height=1.9)

# %% [markdown]
# *Photographs by [danielbuechele](https://www.flickr.com/photos/danielbuechele/) and
# [vultilion](https://www.flickr.com/photos/vultilion/) on Flickr, under
# [CC BY 2.0](https://creativecommons.org/licenses/by/2.0/), as scikit-learn ships them. They are
# cropped and altered here.*
#
# A flower seen from above has no right way up. A building has, so the right transforms depend on
# the data.
#
# **Try it.** Add `"elastic": [augment.Elastic(alpha=300, sigma=8)]`. Raise each amount until you
# would no longer give the picture its label.
#
# **Predict first.** Which of the rows below keep their labels?


# %%
def gentle(seed=SEED, strength=1.0):
    """Small zooms, shifts, tilts and wobbles. At strength 0 it changes nothing."""
    return augment.Pipeline(augment.preset("digits", size=8, strength=strength), seed=seed)


def careless(seed=SEED):
    return augment.Pipeline([augment.HorizontalFlip(), augment.VerticalFlip()], seed=seed)


ten, pipeline = IMAGES[:10], gentle()
rows = {"original": ten, "gentle": pipeline(ten), "gentle again": pipeline(ten)}
show({**rows, "careless": careless()(ten)}, titles=range(10), height=1.05)

# %% [markdown]
# Augment the **training split only**. Validation images stand for the ones to come, which nobody
# will distort.
#
# **Predict first.** Rank the final validation losses: gentle changes, careless flips, or neither.


# %%
def run_augmented(pipeline, train, val):
    model = network()
    optimiser = torch.optim.AdamW(model.parameters(), lr=0.01, weight_decay=0)
    history = {"train_loss": [], "val_loss": []}
    for _ in range(EPOCHS):
        step(model, optimiser, pipeline(train[0]), train[1])  # the only line that augments
        history["train_loss"].append(score(model, *train))
        history["val_loss"].append(score(model, *val))
    return history


augmented = run_augmented(gentle(), train, val)
flipped = run_augmented(careless(), train, val)
compare({"no remedy": plain, "gentle": augmented, "careless": flipped})

# %% [markdown]
# Gentle changes are hard to memorise and teach something true. Flips are hard to memorise too,
# so they still beat no remedy, but they teach something false and end far behind.
#
# **Predict first.** Now with right labels only: are endless variants of 100 digits worth as much
# as 1,000 real ones?

# %%
few = run_augmented(gentle(), *split(SEED, size=100, wrong=0))
many = run(network(), *split(SEED, size=1000, wrong=0))
compare({"100 digits, augmented": few, "1,000 digits": many})

# %% [markdown]
# Variants are cheap, but they hold nobody's new handwriting. Real data wins.
#
# **Try it.** Give `gentle` a `strength` of 0.3, then 3. And how many real digits are the augmented
# 100 worth?
#
# ## 6. Attribute
#
# One run can be lucky. `attribute` trains with every combination of remedies under the same five
# seeds, and shares out the gain: 40 trainings in all. The doses are milder now, since all three
# may be taken together.
#
# **Predict first.** Which remedy earns the most? Is each worth as much beside the others as alone?


# %%
def validation_loss(seed, dropout, decay, augmentation):
    train, val = split(seed)
    model, pipeline = network(dropout, seed=seed), gentle(seed, augmentation)
    optimiser = torch.optim.AdamW(fitgap.weight_decay_groups(model, decay), lr=0.01)
    for _ in range(EPOCHS):
        step(model, optimiser, pipeline(train[0]), train[1])
    return score(model, *val)


factors = {"dropout": (0, 0.4), "decay": (0, 1.0), "augmentation": (0, 0.7)}  # off, on
found = fitgap.attribute(validation_loss, factors, seeds=range(SEED, SEED + 5), score="val_loss")
found

# %%
for name, effect in found.to_dict().items():
    alone, last = effect["alone"], effect["if_removed"]
    print(f"{name:<13} gains {alone:5.2f} alone, and {last:5.2f} on top of the other two")

# %% [markdown]
# Believe a gain only if its 95% interval leaves out zero. Each remedy gains much alone and far
# less on top of the others, because all three treat the same illness.
#
# **Try it.** Use `seeds=2`: what happens to the intervals? Then go back to five, and raise the
# doses to 0.6, 3.0 and 1.0. Can a remedy do harm on top of the others?
#
# ## Next: the lab
#
# In `lab.ipynb` you write these remedies yourself. Seven tasks check themselves as you go, and
# your instructor marks a short reflection.
