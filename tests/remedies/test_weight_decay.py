import copy

import pytest
import torch
from torch import nn

from fitgap import l2_penalty, weight_decay_groups


class HomeMade(nn.Module):
    def __init__(self):
        super().__init__()
        self.ln_f, self.wide = nn.LayerNorm(4), nn.LayerNorm([2, 4])
        self.scale, self.gamma = nn.Parameter(torch.ones(4)), nn.Parameter(torch.ones(1, 4, 1, 1))
        self.norm_proj, self.bias = nn.Linear(4, 1), nn.Conv1d(4, 1, 1)
        self.tokens, self.head = nn.Embedding(9, 4), nn.Linear(4, 9, bias=False)
        self.head.weight = self.tokens.weight


def trained(model, optimiser, penalty=0.0):
    x = torch.linspace(-1, 1, 24, dtype=torch.float64).view(6, 4)
    for _ in range(20):
        optimiser.zero_grad()
        ((model(x) - x[:, :1].sin()).square().mean() + l2_penalty(model, penalty)).backward()
        optimiser.step()
    return nn.utils.parameters_to_vector(model.parameters()).detach()


@pytest.fixture
def twins():
    model = nn.Sequential(nn.Linear(4, 8), nn.LayerNorm(8), nn.Tanh(), nn.Linear(8, 1)).double()
    return model, copy.deepcopy(model)


def test_shapes_decide_and_names_do_not():
    model = HomeMade()
    names = {id(each): name for name, each in model.named_parameters()}
    decayed, exempt = weight_decay_groups(model, 0.1)
    assert (decayed["weight_decay"], exempt["weight_decay"]) == (0.1, 0)
    assert [names[id(p)] for p in decayed["params"]] == [
        "norm_proj.weight",
        "bias.weight",
        "tokens.weight",
    ]
    assert len(decayed["params"] + exempt["params"]) == len(names)


def test_off_is_exactly_off(twins):
    ours, plain = twins
    off = trained(ours, torch.optim.AdamW(weight_decay_groups(ours, 0)))
    assert torch.equal(off, trained(plain, torch.optim.Adam(plain.parameters())))


def test_a_frozen_layer_stays_until_it_is_unfrozen(twins):
    model, start = twins
    model[0].requires_grad_(False)
    trained(model, optimiser := torch.optim.AdamW(weight_decay_groups(model, 0.5)), penalty=0.1)
    assert torch.equal(model[0].weight, start[0].weight)
    assert l2_penalty(model, 2).item() == pytest.approx(2 * model[3].weight.square().sum().item())
    trained(model.requires_grad_(), optimiser)
    assert not torch.equal(model[0].weight, start[0].weight)


@pytest.mark.parametrize(
    ("kind", "same"),
    [(torch.optim.SGD, True), (torch.optim.Adam, True), (torch.optim.AdamW, False)],
)
def test_a_penalty_is_twice_as_much_decay_unless_that_is_decoupled(twins, kind, same):
    first, second = twins
    penalised = trained(first, kind(weight_decay_groups(first, 0), lr=0.01), penalty=0.05)
    decayed = trained(second, kind(weight_decay_groups(second, 0.1), lr=0.01))
    assert torch.allclose(penalised, decayed, atol=1e-9) == same
