import math

import pytest

from fitgap import InputError
from fitgap.curves.logs.finals import final_score, printed_finals
from fitgap.curves.logs.names import rises_when_better

EPOCHS = (
    "epoch 1 loss: 0.9 val_loss: 0.8 val_acc: 0.6\nepoch 2 loss: 0.5 val_loss: 0.7 val_acc: 0.65\n"
)


def score(text, wanted=None, rises=None):
    return final_score([printed_finals(part.encode()) for part in text.split("|")], wanted, rises)[
        1
    ]


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        (EPOCHS, {}, 0.7),
        (EPOCHS, {"rises": True}, 0.65),
        (EPOCHS, {"wanted": "loss"}, 0.5),
        (EPOCHS + "Final val_loss: 0.4", {"wanted": "val_loss"}, 0.4),
        (EPOCHS + "Restored the weights, val_loss = 0.4\n", {"wanted": "val_loss"}, 0.4),
        (EPOCHS + "Best val_loss: 0.1\ntook 12.5 s\n12.5", {}, 0.1),
        ("val_loss 0.2 best val_loss 0.2\nval_loss 0.3 best val_loss 0.2", {}, 0.3),
        (EPOCHS + "val_loss_std: 0.1\nbaseline val_loss: 2\nSaved val_loss=0.3.ckpt", {}, 0.7),
        ("dropout=0.3\nloss: 0.1|val_loss: 0.4", {}, 0.4),
        (EPOCHS + "epoch 3 loss nan", {}, math.nan),
        (EPOCHS + "epoch 3 loss nan\nrestored, val_loss: 0.7", {}, 0.7),
        ("epoch,loss,val_loss\n1,0.9,0.8\n2,,\n", {}, math.nan),
        ('{"val_loss": 0.3}\n{"val_loss": null}', {}, math.nan),
        ("│   test_loss   │   0.4   │", {}, 0.4),
        ("val mAP@0.5: 0.73", {"rises": True}, 0.73),
        ("[1] 0.42", {}, 0.42),
        (EPOCHS + "best val_loss 0.1\n", {"wanted": "best_val_loss"}, 0.1),
        (EPOCHS + "Test loss: 0.75, accuracy: 91/100\n", {}, 0.75),
        (EPOCHS + "Test loss: 0.75, accuracy: 91/100\n", {"rises": True}, 0.91),
        (EPOCHS + "val_loss: nan\n", {}, math.nan),
        ("lr 0.1\n0", {}, 0),
        ("val_loss=0", {}, 0),
        ("seed=3\nreward=-1.5e+02\n", {"wanted": "reward"}, -150),
        ('{"seed": 1, "accuracy": 0.9}', {}, 0.9),
        ("{'eval_loss': '0.31', 'eval_runtime': 2.0, 'epoch': 1.0}\n{'train_loss': 0.2}", {}, 0.31),
        ("epoch,train_loss,val_loss\n1,0.9,0.8\n2,0.5,0.6\n", {}, 0.6),
    ],
)
def test_the_score_is_the_last_that_was_reported(text, options, expected):
    assert score(text, **options) == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("train loss 0.3", {}),
        ("alpha 1 beta 2", {}),
        ("train loss 0.3 val loss 0.4", {"wanted": "loss"}),
        ("val_loss 0.4", {"rises": True}),
        ("", {}),
        ("dropout=0.3", {}),
        ("validation_0-logloss:0.1 validation_1-logloss:0.4", {}),
    ],
)
def test_doubt_asks_for_a_name(text, options):
    with pytest.raises(InputError, match="--score"):
        score(text, **options)


@pytest.mark.parametrize("name", ["val_mAP", "test_neg_log_loss", "mean reward", "val_score", "r2"])
def test_names_of_scores_that_rise(name):
    assert rises_when_better(name)
