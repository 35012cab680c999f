"""Checks of the four remedies."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from fitgap.course.notebooks.checks.hints import expect
from fitgap.course.notebooks.materials import digits


def dropout(layer: Callable[[float], nn.Module], build_network: Callable[[float], Any]) -> None:
    for rate in 0.25, 0.6:
        _dropping(layer(rate), rate)
    ready_made = any(isinstance(each, nn.Dropout) for each in layer(0.5).modules())
    expect(not ready_made, "Write the layer yourself, without nn.Dropout.")
    ones = torch.ones(4, 4)
    expect(layer(0.0)(ones.clone()).equal(ones), "With p = 0, nothing should change.")
    _placing(build_network(0.25).train(), 0.25)


def _dropping(layer: nn.Module, rate: float) -> None:
    given = 1 + torch.rand(200, 200)
    handed = given.clone()
    first = layer.train()(handed)
    expect(isinstance(first, Tensor) and first.shape == given.shape, "Keep the input's shape.")
    expect(handed.equal(given), "You changed the input itself, which backpropagation still needs.")
    dropped = first == 0
    share = dropped.float().mean().item()
    expect(
        not (dropped == dropped[0]).all() or share == 0,
        "Every row lost the same units. Each needs its own draw.",
    )
    expect(abs(share - rate) < 0.02, f"With p = {rate}, you dropped {share:.0%} of the units.")
    growth = (first.mean() / given.mean()).item()
    expect(
        abs(growth - 1) < 0.04,
        f"With p = {rate}, the mean activation in training is {growth:.2f} of the input's. "
        "The next layer should see the same mean in both modes.",
    )
    expect(not layer(given).equal(first), "Two calls dropped the same units.")
    expect(layer.eval()(given.clone()).equal(given), "At evaluation, your layer changes its input.")


def _placing(network: nn.Module, rate: float) -> None:
    linear = [each for each in network.modules() if isinstance(each, nn.Linear)]
    expect(
        [(each.in_features, each.out_features) for each in linear]
        == [(64, 128), (128, 128), (128, 10)],
        "The linear layers should take 64 pixels to 128 units, to 128 more, to 10 scores.",
    )
    seen: list[Tensor] = []
    for each in linear:
        each.register_forward_hook(lambda _, given, made: seen.extend([given[0], made.clone()]))
    pixels = 1 + torch.rand(200, 64)
    scores = network(pixels)
    expect(seen[0].equal(pixels), "The first layer should see every pixel.")
    expect(scores.equal(seen[-1]), "Something alters the ten scores. Can a class be spared?")
    for number, (made, passed) in enumerate([seen[1:3], seen[3:5]], 1):
        expect((passed >= 0).all(), f"Hidden layer {number} has no ReLU.")
        share = (passed[made > 0] == 0).float().mean().item()
        expect(
            abs(share - rate) < 0.05,
            f"With p = {rate}, hidden layer {number} loses {share:.0%} of its active units.",
        )


def decay(decay_groups: Callable[..., Any]) -> None:
    for strength in 0.5, 0.125:
        model = nn.Sequential(nn.Linear(3, 4), nn.LayerNorm(4), nn.ReLU(), nn.Linear(4, 2))
        for parameter in model.parameters():
            nn.init.ones_(parameter)
            parameter.grad = torch.zeros_like(parameter)  # so that only decay can move it
        optimiser = torch.optim.AdamW(decay_groups(model, strength), lr=1.0)
        optimiser.step()
        trained = {id(each) for group in optimiser.param_groups for each in group["params"]}
        decays = {
            "a weight matrix": (model[0].weight, strength),
            "a bias": (model[0].bias, 0.0),
            "a norm's scale": (model[1].weight, 0.0),
            "a norm's bias": (model[1].bias, 0.0),
            "the last weight matrix": (model[3].weight, strength),
            "the last bias": (model[3].bias, 0.0),
        }
        for kind, (values, right) in decays.items():
            assert isinstance(values, Tensor)
            expect(id(values) in trained, f"No group holds {kind}, so it would never learn.")
            found = 1 - values.mean().item()
            expect(
                abs(found - right) < 1e-5,
                f"At strength {strength}, AdamW gave {kind} a decay of {found:.3g}.",
            )


def stopping(train_with_stopping: Callable[..., Any]) -> None:
    # Validation losses, the patience, the epochs that should run and the one to keep.
    _stopping(train_with_stopping, [5, 4, 3, 6, 7, 8, 9, 1], 3, ran=6, kept=3)
    _stopping(train_with_stopping, [5, 6, 4, 6, 3, 9, 8, 1], 2, ran=7, kept=5)
    _stopping(train_with_stopping, [5, 2, 2, 2, 1], 2, ran=4, kept=2)
    _stopping(train_with_stopping, [900, 800, 850], 5, ran=3, kept=2)


def _stopping(
    train_with_stopping: Callable[..., Any], losses: list[int], patience: int, ran: int, kept: int
) -> None:
    model, epochs = nn.Linear(1, 1), 0
    case = f"With patience {patience} and the losses {losses},"

    def run_epoch() -> float:
        nonlocal epochs
        epochs += 1
        expect(epochs <= len(losses), f"{case} you ran more than `max_epochs` epochs.")
        nn.init.constant_(model.weight, epochs)  # in place, as an optimiser works
        return float(losses[epochs - 1])

    train_with_stopping(model, run_epoch, patience, len(losses))
    expect(epochs == ran, f"{case} you stopped after epoch {epochs}. Count it through by hand.")
    ended = model.weight.item()
    expect(
        ended != ran,
        f"{case} the model ends with its last weights. If you did restore some, could training "
        "have changed them after you saved them?",
    )
    expect(ended == kept, f"{case} the model ends with the weights of epoch {ended:.0f}.")


def augmentation(make_transforms: Callable[[], Any]) -> None:
    for_training, for_validation = make_transforms()
    expect(callable(for_validation), "Validation needs a function too, even if it changes nothing.")
    images = digits(0)[0][0].reshape(-1, 1, 8, 8)
    first, second = for_training(images.clone()), for_training(images.clone())
    expect(first.shape == images.shape, "Training images must keep their shape.")
    expect(not first.equal(images), "The training images came back unchanged.")
    expect((first - images).abs().mean() > 0.01, "The changes are too slight to teach anything.")
    expect(not first.equal(second), "Every epoch would see the same variants.")
    held_out = for_validation(images.clone())
    expect(
        held_out.shape == images.shape and held_out.allclose(images, atol=0.01),
        "The validation images changed, so they no longer stand for the images to come.",
    )
    # A dot in the top left stays there under any change that spares a digit's label.
    dots = torch.zeros(400, 1, 8, 8)
    dots[..., 1:3, 1:3] = 1
    quarters = nn.functional.avg_pool2d(for_training(dots), 4).flatten(1)
    stayed = quarters[:, 0] > quarters[:, 1:].amax(1)
    expect(
        stayed.float().mean() > 0.9,
        "Your changes carry ink to the far side of the image. Would a 6 still be a 6, or a 2 a 2?",
    )
