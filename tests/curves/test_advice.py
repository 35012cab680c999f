import ast

import numpy as np
import pytest

from fitgap import InputError, diagnose, prescribe

EPOCHS = np.arange(1, 61)
TRAIN = np.exp(-EPOCHS / 20)
TURNS_AT_30 = {"epoch": EPOCHS, "loss": TRAIN, "val_loss": 0.6 + (EPOCHS - 30) ** 2 / 2000}
REGULARISERS = {"augmentation", "dropout", "weight_decay", "early_stopping"}


def remedies(*evidence, **more):
    return [step.remedy for step in prescribe(*evidence, **more)]


def test_the_five_textbook_cases():
    assert remedies("wide_gap", data="images")[0] == "augmentation"
    assert remedies(signs=["no_augmentation"])[0] == "augmentation"
    first = prescribe(diagnose(TURNS_AT_30))[0]
    assert (first.remedy, "epoch 30" in first.reason) == ("early_stopping", True)
    assert "keras.callbacks.EarlyStopping('val_loss'" in first.code
    assert remedies(signs=["co_adaptation"])[0] == "dropout"
    assert remedies(signs=["large_weights"])[0] == "weight_decay"
    assert remedies(signs=["weight_penalty"])[0] == "weight_decay"


def test_underfitting_is_never_regularised_and_data_is_the_last_resort():
    assert not REGULARISERS & {*remedies("underfitting", signs=["large_weights"], data="images")}
    assert remedies("wide_gap", data="images", using=REGULARISERS) == ["more_data"]
    assert remedies("good_fit") == []
    with pytest.raises(InputError, match="co_adaptation"):
        prescribe(signs=["cliques"])


def test_a_score_that_still_climbs_decides_what_to_keep():
    history = TURNS_AT_30 | {"val_f1": 0.5 + EPOCHS / 300}
    found = diagnose(history)
    assert (found.verdict, found.best.at, found.keep.at) == ("overfitting", 30, 60)
    assert [finding.code for finding in found.findings] == ["overconfidence"]
    assert remedies(found)[0] == "calibration"
    assert "'val_f1', mode=\"max\"" in found.next_steps[1].code
    so_far = ({name: values[:count] for name, values in history.items()} for count in EPOCHS)
    assert not any(diagnose(each).should_stop for each in so_far)
    assert diagnose(TURNS_AT_30).should_stop


def test_a_gap_between_two_scales_decides_nothing():
    level = 0.5 + np.exp(-EPOCHS / 5)
    found = diagnose({"loss": level / 8, "val_loss": level})
    assert (found.verdict, found.findings[0].code) == ("good_fit", "scale_mismatch")
    below = diagnose({"loss": TRAIN, "val_loss": 0.9 * TRAIN})
    assert below.verdict == "still_improving"
    assert "dropout and augmentation" in below.findings[0].message


@pytest.mark.parametrize(
    ("verdict", "fall", "more"),
    [
        ("underfitting", 0.18, {"val_accuracy": 0.28 + EPOCHS % 2 / 500}),
        ("good_fit", 0.18, {"val_accuracy": 0.7 + EPOCHS % 2 / 500}),
        ("underfitting", 0.05, {}),
        ("underfitting", 0.05, {"val_accuracy": np.full(60, 0.9)}),  # the commonest class
        ("good_fit", 0.36, {"val_accuracy": 0.31 + EPOCHS % 2 / 500}),  # as a language model has
    ],
)
def test_a_loss_that_levelled_off_high_is_told_from_one_that_began_low(verdict, fall, more):
    loss = 1 - fall + fall * np.exp((1 - EPOCHS) / 4)
    assert diagnose({"loss": loss, "val_loss": 1.02 * loss} | more).verdict == verdict


@pytest.mark.parametrize("more", [{"val_acc": 90 + EPOCHS % 2 / 5}, {"epoch": 500 + EPOCHS}])
def test_a_flat_run_that_may_have_begun_trained_underfits_in_doubt(more):
    loss = 0.95 + 0.05 * np.exp((1 - EPOCHS) / 4)
    found = diagnose({"loss": loss, "val_loss": 1.02 * loss} | more)
    assert (found.verdict, found.confidence) == ("underfitting", 0.5)
    assert "trained weights" in found.evidence[0]


def test_a_series_name_stays_a_string_in_code_and_text_in_a_notebook():
    name = "<img src=x>');\nimport os; ('"
    found = diagnose({"loss": TRAIN, name: TURNS_AT_30["val_loss"]}, val=name)
    tree = ast.parse(prescribe(found, framework="lightning")[0].code)
    assert tree.body[0].value.keywords[0].value.value == name
    assert "<svg" in found._repr_html_()
    assert "<img" not in found._repr_html_()
