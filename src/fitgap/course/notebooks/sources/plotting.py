# mypy: ignore-errors
# %%
import matplotlib.pyplot as plt

TRAINING = {"label": "training", "color": "#0072b2", "linestyle": "--"}
VALIDATION = {"label": "validation", "color": "#d55e00"}


def plot(runs):
    """The loss curves of each named run, side by side on one scale."""
    size = (min(4.5 * len(runs) + 1, 12), 3.4)
    _, axes = plt.subplots(
        1, len(runs), figsize=size, sharex=True, sharey=True, squeeze=False, layout="constrained"
    )
    for axis, (title, history) in zip(axes[0], runs.items(), strict=True):
        epochs = range(1, len(history["val_loss"]) + 1)
        axis.plot(epochs, history["train_loss"], linewidth=2, **TRAINING)
        axis.plot(epochs, history["val_loss"], linewidth=2, **VALIDATION)
        axis.set(title=title, xlabel="epoch")
        axis.spines[["top", "right"]].set_visible(False)
    axes[0, 0].set(ylabel="loss", ylim=(0, None))
    axes[0, -1].legend(frameon=False)
    plt.show()
