"""Correct code that looks wrong. The argument names the case."""

import copy
import sys

import torch
from torch import nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, mse_loss
from torch.utils.checkpoint import checkpoint
from torch.utils.data import DataLoader, TensorDataset, WeightedRandomSampler

torch.manual_seed(0)
X, Y = torch.randn(200, 10), torch.randint(2, (200,))


def network(inputs=10, outputs=2):
    hidden = nn.Linear(inputs, 16), nn.BatchNorm1d(16), nn.ReLU(), nn.Dropout(0.2)
    return nn.Sequential(*hidden, nn.Linear(16, outputs))


def loaders(x=X, **options):
    options = options or {"shuffle": True}
    first, second = TensorDataset(x[:140], Y[:140]), TensorDataset(x[140:], Y[140:])
    return DataLoader(first, 20, **options), DataLoader(second, 20)


@torch.no_grad()
def measure(model, loader, forward=None):
    model.eval()
    return sum(cross_entropy((forward or model)(x), y).item() for x, y in loader)


def fit(model, pair=None, forward=None, loss=None, begin=None, end=None):
    first, second = pair or loaders()
    optimiser = torch.optim.SGD(model.parameters(), 0.05)
    for _ in range(3):
        (begin or model.train)()
        for x, y in first:
            value = loss(x, y) if loss else cross_entropy((forward or model)(x), y)
            optimiser.zero_grad()
            value.backward()
            optimiser.step()
        end(first, second) if end else measure(model, second, forward)
    return model


def frozen_batch_norm():
    model = network()
    return fit(model, begin=lambda: model.train()[1].eval())


def frozen_backbone_within():
    model = nn.Sequential(network(10, 8).requires_grad_(False), nn.Dropout(0.1), nn.Linear(8, 2))
    return fit(model, begin=lambda: model.train()[0].eval())


def frozen_backbone_apart():
    backbone = network(10, 8).eval().requires_grad_(False)
    head = nn.Linear(8, 2)
    return fit(head, forward=lambda x: head(backbone(x)))


def monte_carlo_dropout():
    model = network()

    @torch.no_grad()
    def sample(_, held):
        model.eval()[3].train()
        return [torch.stack([model(x) for _ in range(3)]).mean(0) for x, _ in held]

    return fit(model, end=sample)


def averaged_teacher():
    student = network()
    teacher = copy.deepcopy(student).requires_grad_(False)

    def loss(x, y):
        with torch.no_grad():
            for kept, new in zip(teacher.parameters(), student.parameters(), strict=True):
                kept.lerp_(new, 0.1)
            wanted = teacher.train()(x + 0.1 * torch.randn_like(x))
        return cross_entropy(out := student(x), y) + mse_loss(out, wanted)

    return fit(student, loss=loss, end=lambda _, held: measure(teacher, held))


def scoring_the_training_set():
    model = network()
    sample = DataLoader(TensorDataset(X[:50], Y[:50]), 25)
    return fit(model, end=lambda a, b: [measure(model, each) for each in (a, sample, b)])


def refreshing_batch_norm():
    model = network()
    return fit(
        model, end=lambda a, b: (torch.optim.swa_utils.update_bn(a, model), measure(model, b))
    )


def natural_duplicates():
    return fit(network(), loaders((X > 0.8).float()))


def a_few_natural_duplicates():
    return fit(network(), loaders(torch.cat([X[:175], X[:25]])[torch.randperm(200)]))


def weighted_sampling():
    return fit(network(), loaders(sampler=WeightedRandomSampler(torch.rand(140), 140)))


def adversarial_training():
    model = network()

    def loss(x, y):
        x = x.clone().requires_grad_()
        cross_entropy(model.eval()(x), y).backward()
        return cross_entropy(model.train()((x + 0.1 * x.grad.sign()).detach()), y)

    return fit(model, loss=loss)


def a_skipped_batch():
    model, calls = network(), iter(range(99))

    def loss(x, y):
        value = cross_entropy(model(x + torch.randn_like(x)), y)
        return torch.zeros((), requires_grad=True) if next(calls) % 5 == 3 else value

    return fit(model, loss=loss)


def freezing_a_part_midway():
    model, epochs = nn.Sequential(network(10, 8), nn.Linear(8, 2)), iter(range(9))
    return fit(
        model, begin=lambda: (model.train(), next(epochs) and model[0].requires_grad_(False).eval())
    )


def calibrating_afterwards():
    model, heat = fit(network()), nn.Parameter(torch.ones(()))
    optimiser = torch.optim.SGD([heat], 0.1)
    for x, y in [*loaders()[1]] * 3:
        cross_entropy(model(x) / heat, y).backward()
        optimiser.step()
    return model


def averaging_at_test_time():
    model = network()

    @torch.no_grad()
    def end(_, held):
        return [sum(model.eval()(x + 0.1 * torch.randn_like(x)) for _ in range(4)) for x, _ in held]

    return fit(model, end=end)


def mixup():
    model = network()

    def loss(x, y):
        share, other = torch.rand(()), torch.randperm(len(x))
        out = model(x.lerp(x[other], share))
        return cross_entropy(out, y).lerp(cross_entropy(out, y[other]), share)

    return fit(model, loss=loss)


def checkpointing():
    model = network()
    return fit(model, loss=lambda x, y: cross_entropy(checkpoint(model, x, use_reentrant=False), y))


def compiled():
    return fit(torch.compile(network(), backend="eager"))


def validation_with_gradients():
    model = network()
    return fit(model, end=lambda _, held: [cross_entropy(model.eval()(x), y) for x, y in held])


def cross_validation():
    for fold in torch.arange(200).chunk(3):
        rest = torch.ones(200, dtype=bool).index_fill(0, fold, False)
        sets = TensorDataset(X[rest], Y[rest]), TensorDataset(X[fold], Y[fold])
        model = fit(network(), [DataLoader(each, 30) for each in sets])
    return model


def random_batches_of_both_splits():
    model, splits = network(), (X[:140], X[140:])
    optimiser = torch.optim.SGD(model.parameters(), 0.05)
    for step in range(60):
        if step % 20 == 0:
            with torch.no_grad():
                for part in splits:
                    for _ in range(3):
                        model.eval()(part[torch.randint(len(part), (16,))])
        rows = torch.randint(140, (16,))
        cross_entropy(model.train()(X[rows]), Y[rows]).backward()
        optimiser.step()
        optimiser.zero_grad()
    return model


def masks_over_one_graph():
    model, train_mask = network(), torch.arange(200) < 140
    optimiser = torch.optim.SGD(model.parameters(), 0.05)

    @torch.no_grad()
    def test():
        return cross_entropy(model.eval()(X)[~train_mask], Y[~train_mask])

    for _ in range(8):
        optimiser.zero_grad()
        cross_entropy(model.train()(X)[train_mask], Y[train_mask]).backward()
        optimiser.step()
        test()
    return model


def gan():
    maker, critic, fixed = network(4, 10), network(10, 1), torch.randn(16, 4)
    optimisers = [torch.optim.Adam(each.parameters()) for each in (critic, maker)]

    def step(optimiser, *judged):
        optimiser.zero_grad()
        for rows, real in judged:
            binary_cross_entropy_with_logits(
                critic(rows), torch.full((len(rows), 1), real)
            ).backward()
        optimiser.step()

    for _ in range(4):
        for x, _ in loaders()[0]:
            fake = maker(torch.randn(20, 4))
            step(optimisers[0], (x, 1.0), (fake.detach(), 0.0))
            step(optimisers[1], (fake, 1.0))
        with torch.no_grad():
            maker(fixed)
    return maker


def attention_that_takes_only_the_rate():
    class Attention(nn.Module):
        def __init__(self):
            super().__init__()
            self.into, self.drop, self.out = nn.Linear(2, 8), nn.Dropout(0.1), nn.Linear(40, 2)

        def forward(self, x):
            h = self.into(x.view(-1, 5, 2))
            rate = self.drop.p * self.training
            return self.out(
                nn.functional.scaled_dot_product_attention(h, h, h, dropout_p=rate).flatten(1)
            )

    return fit(Attention())


model = globals()[sys.argv[1]]()
