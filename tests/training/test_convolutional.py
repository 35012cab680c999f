import numpy as np
import torch
from torch import nn

from fitgap.data.images.inputs import ImageEncoder
from fitgap.pictures.decoding import Shape
from fitgap.pictures.sources import labelled_album
from fitgap.remedies.recipe import Recipe
from fitgap.training.jobs import Job, Schedule
from fitgap.training.networks.convolutional import ConvNet
from fitgap.training.optimiser import PopulationOptimiser
from samples import hooks


def test_the_network_is_these_stock_layers_and_its_cost_is_as_counted():
    from torch.utils.flop_counter import FlopCounterMode

    pictures, _ = ImageEncoder(18, Shape(36, 3)).encode(labelled_album(hooks(20)).entries)
    network = ConvNet((8, 12), 3, 18)
    start = network.initial(pictures, np.random.default_rng(0))
    own = {name: torch.tensor(weight).float() for name, weight in start.items()}

    def convolution(name, before, after):
        layer = nn.Conv2d(before, after, 3, padding=1, bias=False)
        layer.weight.data = own[name].view(after, 3, 3, before).permute(0, 3, 1, 2)
        return layer

    def stage(index, before, after, *pool):
        return nn.Sequential(
            convolution(f"kernel{index}", before, after), *pool, nn.BatchNorm2d(after), nn.ReLU()
        )

    images = network.read(pictures, torch.device("cpu")).take(torch.arange(20)[None])
    white = convolution("stem_kernel", 3, 16)(images - own["stem_centre"][:, None, None])
    white = white + own["stem_offset"][:, None, None]
    pool = nn.MaxPool2d(2, ceil_mode=True)
    with FlopCounterMode(display=False) as counter:
        values = stage(1, 8, 12, pool)(stage(0, 16, 8, pool)(white.relu()))
        values = values + stage(2, 12, 12)(values)
    expected = (values.amax((2, 3)) @ own["weight"] + own["bias"]) / 4

    stacked = {name: weight[None] for name, weight in own.items()}
    torch.testing.assert_close(
        network(stacked, images, torch.float32, [])[0], expected, atol=1e-4, rtol=0
    )
    assert stacked["mean0"].any()  # training updates the running statistics
    assert network.size(pictures).products * 2 * 20 == counter.get_total_flops()
    inner = white[:, :8, 1:-1:2, 1:-1:2].transpose(0, 1).flatten(1)
    torch.testing.assert_close(inner.corrcoef(), torch.eye(8), atol=1e-3, rtol=0)


def test_an_orthogonal_step_follows_the_polar_factor_of_the_gradient():
    gradient = torch.randn(1, 6, 40, generator=torch.Generator().manual_seed(0))
    gradient *= torch.linspace(0.3, 2, 6)[:, None]
    weight = torch.zeros_like(gradient).requires_grad_()
    network = ConvNet((8,), 2, 16)
    job = Job(network, Schedule(1, 1, 1.0), Recipe(), None)
    optimiser = PopulationOptimiser({"kernel0": weight}, network, [job], torch.float32)
    optimiser.step((weight * gradient).sum(), 1 / network.pace("kernel0").speed)
    left, _, right = torch.linalg.svd(gradient[0], full_matrices=False)
    torch.testing.assert_close(left.T @ -weight[0] @ right.T, torch.eye(6), atol=0.35, rtol=0)
