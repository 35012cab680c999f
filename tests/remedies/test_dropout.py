import copy
import pickle

import pytest
import timm
import torch
import transformers
from torch import nn
from torch.nn import functional

from fitgap import InputError, add_dropout, set_dropout

X = torch.linspace(-2, 2, 64 * 6).view(64, 6).sin()


class Net(nn.Module):
    def __init__(self, forward):
        super().__init__()
        self.a, self.b, self.c = nn.Linear(6, 200), nn.Linear(200, 200), nn.Linear(200, 200)
        self.act, self.run = nn.Sigmoid(), forward

    def forward(self, x):
        return self.run(self, x)


def zeros_read(model, x):
    """The share of zeros that each linear layer reads in training, and then in the output."""
    shares = []
    for layer in (each for each in model.modules() if isinstance(each, nn.Linear)):
        layer.register_forward_hook(lambda _, given, __: shares.append(given[0]))
    output = model.train()(x)
    return [round((each == 0).float().mean().item(), 1) for each in (*shares, output)]


def test_it_goes_after_the_activation_and_never_on_the_output():
    model = nn.Sequential(
        nn.Linear(6, 200), nn.BatchNorm1d(200), nn.Tanh(), nn.Linear(200, 9), nn.Tanh()
    )
    assert zeros_read(add_dropout(model, 0.3), X + 5) == [0, 0.3, 0]
    assert len(model) == 5


@pytest.mark.parametrize(
    "forward",
    [
        lambda m, x: m.act(m.c(m.act(m.b(m.act(m.a(x)))))),
        lambda m, x: m.c(functional.softplus(m.b(m.a(x).tanh()))).sigmoid(),
        lambda m, x: m.c((h := torch.sigmoid(m.a(x))) + m.b(h).sigmoid_()),
    ],
    ids=["one module thrice", "functions", "residual"],
)
def test_every_hidden_activation_is_dropped_once(forward):
    model = add_dropout(add_dropout(Net(forward), 0.1, X), 0.4, X)
    assert zeros_read(model, X + 5) == [0, 0.4, 0.4, 0]


def bert():
    sizes = {"hidden_size": 8, "intermediate_size": 16, "num_attention_heads": 2}
    config = transformers.BertConfig(vocab_size=9, num_hidden_layers=1, **sizes)
    return transformers.BertForSequenceClassification(config), {
        "input_ids": torch.randint(9, (2, 5))
    }


def gpt2():
    config = transformers.GPT2Config(vocab_size=9, n_embd=8, n_layer=1, n_head=2)
    return transformers.GPT2LMHeadModel(config), {"input_ids": torch.randint(9, (2, 5))}


def encoder():
    layer = nn.TransformerEncoderLayer(6, 2, 16, batch_first=True)
    return nn.TransformerEncoder(layer, 2), {"src": X.view(8, 8, 6)}


def resnet():
    return timm.create_model("test_resnet"), {"x": torch.randn(4, 3, 32, 32)}


def recurrent():
    class Recurrent(nn.Module):
        def __init__(self):
            super().__init__()
            self.lstm, self.head = nn.LSTM(6, 8, 2, dropout=0.2), nn.Linear(8, 2)

        def forward(self, x):
            return self.head(self.lstm(x)[0])

    return Recurrent(), {"x": X.view(8, 8, 6)}


@pytest.mark.parametrize("build", [bert, gpt2, encoder, resnet, recurrent])
def test_real_architectures_keep_their_checkpoints_and_outputs(build):
    model, batch = build()
    for each in model.parameters():
        nn.init.normal_(each, std=0.3)
    before = copy.deepcopy(model).eval()

    def varies():
        return not torch.equal(model.train()(**batch)[0], model(**batch)[0])

    state = torch.get_rng_state()
    add_dropout(set_dropout(model, 0, batch), 0.3, batch)
    assert torch.equal(state, torch.get_rng_state())
    assert all(each.training for each in model.modules()) or build in (bert, gpt2)
    torch.testing.assert_close(model.state_dict(), before.state_dict(), rtol=0, atol=0)
    assert torch.equal(model.eval()(**batch)[0], before(**batch)[0])
    assert varies()
    set_dropout(model, 0, batch)
    assert not varies()


def test_copies_have_their_own_rates():
    model = add_dropout(nn.Sequential(nn.Linear(6, 200), nn.Tanh(), nn.Linear(200, 2)), 0.5)
    twin = set_dropout(pickle.loads(pickle.dumps(copy.deepcopy(model))), 0.2)
    assert (zeros_read(model, X + 5)[1], zeros_read(twin, X + 5)[1]) == (0.5, 0.2)


@pytest.mark.filterwarnings("ignore")  # PyTorch has deprecated both
@pytest.mark.parametrize("after", [None, "0"])
def test_the_model_can_still_be_scripted_and_quantised(after):
    model = nn.Sequential(nn.Linear(6, 20), nn.Tanh(), nn.Linear(20, 2))
    scripted = torch.jit.script(add_dropout(model, 0.5, after=after))
    assert not torch.equal(scripted(X), scripted(X))
    assert torch.equal(scripted.eval()(X), model.eval()(X))
    quantised = torch.ao.quantization.quantize_dynamic(model, {nn.Linear})
    assert torch.allclose(quantised(X), model(X), atol=0.1)


def test_after_names_modules():
    block = nn.Sequential(nn.Linear(6, 200), nn.Tanh())
    model = nn.Sequential(block, nn.Linear(200, 200), nn.Tanh(), nn.Linear(200, 2))
    assert zeros_read(add_dropout(model, 0.3, X, after=["0"]), X + 5) == [0, 0.3, 0, 0]
    assert len(block) == 2
    for example in (X, None):
        with pytest.raises(InputError, match="gives the output"):
            add_dropout(model, 0.3, example, after="3")


@pytest.mark.parametrize(
    ("forward", "why"),
    [
        (lambda m, x: m.a(x), "no layer of the model reads"),
        (lambda m, x: functional.linear(m.a(x).relu(), m.b.weight), "without a layer"),
        (lambda m, x: m.b(functional.dropout(m.a(x).relu(), 0.5)), "as a function"),
    ],
)
def test_it_is_never_a_silent_no_op(forward, why):
    with pytest.raises(InputError, match=f"{why}.*after="):
        add_dropout(Net(forward), 0.3, X)


def test_a_rate_that_cannot_be_set_is_refused():
    model = Net(lambda m, x: m.b(functional.dropout(m.a(x), 0.5, m.training)))
    with pytest.raises(InputError, match="no dropout that can be set"):
        set_dropout(model, 0.2)
    with pytest.raises(InputError, match=r"fixed rate of 0\.5"):
        set_dropout(model, 0, X)


def test_dropout_that_only_training_reaches_is_seen():
    model = Net(lambda m, x: m.b(functional.dropout(m.a(x), 0.5) if m.training else m.a(x)))
    with pytest.raises(InputError, match="fixed rate"):
        set_dropout(model, 0, X)
