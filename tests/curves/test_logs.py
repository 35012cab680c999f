import contextlib
import io
import json
import pickle
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.console import Console

import logs
from fitgap import InputError, diagnose
from fitgap.curves.history import Curves
from fitgap.report.logs.terminal import show_one

SHARED = Path(__file__).parents[3] / "shared/data/logs"
MANIFEST = json.loads((SHARED / "manifest.json").read_text()) if SHARED.exists() else []
EPOCHS = np.arange(20)
TRAIN = np.exp(-EPOCHS / 5).round(6)
VAL = (0.3 + np.exp(-EPOCHS / 2) + EPOCHS / 30).round(6)


def of_text(text, **names):
    return diagnose(io.StringIO(text), **names)


def codes(found):
    return [finding.code for finding in found.findings]


@pytest.mark.parametrize("kind", [*logs.TEXTS, *logs.SPELLINGS, *logs.FOLDERS])
def test_every_format_gives_the_same_curves(tmp_path, kind):
    for source in (logs.save(tmp_path, kind, TRAIN, VAL), tmp_path):
        found = diagnose(source)
        np.testing.assert_allclose([found.curves.train, found.curves.val], [TRAIN, VAL], 1e-5)
        assert (found.verdict, found.best.index, codes(found)) == ("overfitting", VAL.argmin(), [])


@pytest.mark.parametrize("entry", MANIFEST, ids=lambda entry: entry["id"])
def test_real_logs(entry):
    found, right = diagnose(SHARED / entry["file"]), entry | entry.get("last_run", {})
    if entry["id"] == "lightning_csv_1":  # the manifest counts a validation made after training
        right |= {"n_val_points": 5, "best_index": 4, "best_val_loss": 0.03915}
    assert found.series["train"] == right["train_column"]
    assert (found.series["val"], found.val_points) == (right["val_column"], right["n_val_points"])
    if right["best_index"] is not None:
        assert found.best.index == right["best_index"]
        assert found.best.val_loss == pytest.approx(right["best_val_loss"], 1e-4)
    assert found.verdict == right["verdict"] or not right["clear"]
    assert ("several_runs" in codes(found)) >= (right.get("start_index", 0) > 1)


def test_python_objects_and_workbooks(tmp_path):
    history = {"loss": TRAIN, "val_loss": list(VAL)}
    table = pd.DataFrame(history)
    sparse = pd.concat([table[["loss"]], table[["val_loss"]]]).sort_index(kind="stable")
    table.to_excel(tmp_path / "log.xlsx", index=False)
    per_batch = history | {"loss": np.repeat(TRAIN, 7)}
    sources = history, table, sparse, table.to_dict("records"), SimpleNamespace(history=history)
    for source in (*sources, per_batch, tmp_path / "log.xlsx"):
        curves = diagnose(source).curves
        np.testing.assert_allclose([curves.train, curves.val], [TRAIN, VAL])


@pytest.mark.parametrize(
    ("epochs", "kept", "runs"),
    [
        ([1, 2, 3, 4, 5, 1, 2, 3, 4], [5, 6, 7, 8], 2),
        ([1, 2, 3, 3, 4, 5], [0, 1, 2, 3, 4, 5], 1),
        ([1, 1, 2, 3, 4, 5, 5], [1, 2, 3, 4, 5], 1),
        ([1, 2, 3, 4, 5, 4, 5, 6], [0, 1, 2, 5, 6, 7], 1),
        ([1, 1, 2, 2, 3, 3], [0, 1, 2, 3, 4, 5], 1),
    ],
)
def test_restarts_and_resumptions(epochs, kept, runs):
    count = len(epochs)
    found = diagnose({"epoch": epochs, "loss": TRAIN[:count], "val_loss": VAL[:count]})
    assert (found.curves.train, found.curves.val) == (tuple(TRAIN[kept]), tuple(VAL[kept]))
    assert ("several_runs" in codes(found)) == (runs > 1)


def test_a_nan_that_was_saved_as_an_empty_cell_is_still_one():
    table = pd.DataFrame({"loss": TRAIN, "val_loss": VAL}).mask(EPOCHS[:, None] > [14, 14])
    assert diagnose(table).verdict == of_text(table.to_csv()).verdict == "diverged"


@pytest.mark.parametrize(
    "text",
    [
        'step,loss,val_loss\n500,"1,234.5","1,300.25"\n"1,000",900.5,"1,100"\n',
        "step;loss;val_loss\n500;1.234,5;1.300,25\n1.000;900,5;1.100\n",
        "step;loss;val_loss\n500;1\xa0234,5;1\xa0300,25\n1\xa0000;900,5;1\xa0100\n",
        "step,loss,val_loss\n500,\uff11234\uff0e5,1300.25\n1000,900.5,1100\n",
    ],
)
def test_numbers_in_any_spelling(text):
    assert of_text(text).curves == Curves((500, 1000), (1234.5, 900.5), (1300.25, 1100))


@pytest.mark.parametrize(
    ("text", "unread"),
    [
        ("epoch,loss,val_loss\n1,.5,.6\n2,.4,about .5\n3,.3,#DIV/0!\n4,.2,.4\n", "'about .5'."),
        ("epoch,loss,val_loss\n1,.5,.6\n2,.4,.4\n3,.3,0", "'3,.3,0'."),
        ('{"val_loss": 0.6}\n{"val_lo\n{"val_loss": 0.4},\n', """'{"val_lo'."""),
    ],
)
def test_what_was_left_out_is_named(text, unread):
    found = of_text(text)
    assert (found.curves.val, codes(found)) == ((0.6, 0.4), ["unread_values"])
    assert found.findings[0].message.endswith(unread)


def test_xgboost_sets_are_told_apart_in_either_order():
    for first, second in ((TRAIN, VAL), (VAL, TRAIN)):
        found = diagnose(
            {"validation_0": {"mlogloss": first}, "validation_1": {"mlogloss": second}}
        )
        assert (found.curves.val, codes(found)) == (tuple(VAL), ["sides_assumed"])


def test_xgboost_is_never_scored_by_its_training_set():
    found = diagnose({"validation_0": {"auc": 1 - TRAIN / 9}, "validation_1": {"auc": 1 - VAL / 9}})
    assert "validation_0" not in found.series.get("metric", "")
    assert "overconfidence" not in codes(found)


@pytest.mark.parametrize("loss", ["l1", "l2"])
def test_lightgbm_names_its_default_losses_by_their_norm(loss, tmp_path):
    lines = (
        f"[{index}]\ttraining's {loss}: {train}\tvalid_1's {loss}: {val}\n"
        for index, (train, val) in enumerate(zip(TRAIN, VAL, strict=True), 1)
    )
    (tmp_path / "log.txt").write_text("".join(lines))
    assert diagnose(tmp_path / "log.txt").curves.val == tuple(VAL)


def test_checks_are_numbered_as_the_training_numbers_them():
    pairs = {"loss": [*enumerate(TRAIN)], "val_loss": [*enumerate(VAL)][::5]}
    assert diagnose(pairs).curves == Curves((0, 5, 10, 15), tuple(TRAIN[::5]), tuple(VAL[::5]))
    assert diagnose({"loss": TRAIN, "val_loss": VAL[::5]}).unit == "check"
    wandb = {"_step": EPOCHS, "train/global_step": 50 * EPOCHS, "eval/loss": VAL}
    assert diagnose(wandb).keep.step == 50 * VAL.argmin()


def test_accuracy_stands_in_for_a_missing_loss():
    found = diagnose({"acc": 100 - 50 * TRAIN, "val_acc": 100 - 50 * VAL})
    assert (found.verdict, codes(found)) == ("overfitting", ["score_as_loss"])
    assert found.best.val_loss == pytest.approx(50 * VAL.min())


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (pickle.dumps({"loss": [1.0]}), r"json\.dump"),
        (b"", "is empty"),
        (b"epoch,loss,val_loss\n", "a header but no rows"),
        (b'{"loss": [0.5 0.4]}', "damaged"),
        (b"epoch,loss,loss\n1,.5,.6\n2,.4,.5\n", "loss #2, loss #3. Choose with --train"),
        (b"epoch,loss,val_loss\n1,0,5,0,6\n2,0,4,0,5\n", "3 names in its header but 5 cells"),
        (b"epoch\tloss\tval_loss\n1\t1,500\t1,600\n", "'1,500' could be 1500 or 1.5"),
        (b"name,age\nAl,3\nBo,4\n", "not a training curve"),
        (b"lr,dropout,val_loss\n.1,.1,.5\n.1,.2,.4\n.2,.1,.7\n.2,.2,.6\n", "table of trials"),
        (b"lr,train_loss,val_loss\n.1,.1,.5\n.01,.2,.4\n.001,.1,.7\n", "table of trials"),
        (b"packet loss 3%\npacket loss 30%\n", "not a training curve"),
        (b"a,b,c,d,loss\n1,2,3,4,500\n4,3,2,1,900\n", "no epoch, step or validation"),
        (b'{\n "log_history": [\n  {\n "loss": 0.5,\n "step": 1},\n {"lo', "cut short"),
        (b"epoch,loss_a,loss_b\n1,.5,.6\n2,.4,.5\n", "loss_a, loss_b. Choose with --train"),
        (b"Step,a - val_loss,b - val_loss\n1,.5,.6\n2,.4,.5\n", "several runs"),
    ],
)
def test_what_is_no_curve_is_refused_by_name(tmp_path, content, cause):
    (tmp_path / "thing.csv").write_bytes(content)
    with pytest.raises(InputError, match=rf"thing\.csv.*{cause}"):
        diagnose(tmp_path / "thing.csv")


def test_models_and_folds_are_never_mixed():
    rows = [(arch, e, TRAIN[e], VAL[e] + (arch == "a")) for e in EPOCHS for arch in "ab"]
    found = diagnose(pd.DataFrame(rows, columns=["arch", "epoch", "loss", "val_loss"]))
    assert (found.curves.val, codes(found)) == (tuple(VAL), ["several_runs"])
    found = diagnose({f"fold{n}": {"loss": TRAIN, "val_loss": VAL} for n in (1, 2)})
    assert (found.curves.val, codes(found)) == (tuple(VAL), ["other_series"])


@pytest.mark.parametrize(("name", "sign"), [("eval_wer", -1), ("eval_rougeL", 1), ("val_em", 1)])
def test_any_usual_score_is_weighed(name, sign):
    found = diagnose({"loss": TRAIN, "eval_loss": VAL, name: 0.5 + sign * EPOCHS / 50})
    assert (found.keep.by, found.keep.index) == (name, 19)


def test_series_can_be_named():
    text = pd.DataFrame({"a": TRAIN, "b": VAL / 2, "c": VAL / 2}).to_csv()
    assert of_text(text, train="a", val="b+c").best.val_loss == VAL.min()
    with pytest.raises(InputError, match="Did you mean 'val_loss'"):
        diagnose({"val_loss": VAL}, val="val_los")


def test_a_folder_of_runs_lists_them(tmp_path):
    for run in ("one", "two"):
        (tmp_path / run).mkdir()
        logs.save(tmp_path / run, "keras events", TRAIN, VAL)
    with pytest.raises(InputError, match=r"2 runs: .*one, .*two"):
        diagnose(tmp_path)


@pytest.mark.parametrize("kind", [*logs.TEXTS, *logs.FOLDERS])
def test_no_damage_makes_a_reader_crash(tmp_path, kind):
    logs.save(tmp_path, kind, TRAIN[:8], VAL[:8])
    path = max(path for path in tmp_path.rglob("*") if path.is_file())
    whole = path.read_bytes()
    pieces = (
        st.sampled_from([b"nan", b"inf", b"-", b"1e999", b"\n", b'"', b"0", b","]) | st.binary()
    )
    edits = st.tuples(st.integers(0, len(whole)), st.integers(0, 60), pieces)

    @settings(max_examples=25)
    @given(st.lists(edits, min_size=1, max_size=4))
    def check(edits):
        content = whole
        for at, cut, piece in edits:
            content = content[:at] + piece + content[at + cut :]
        path.write_bytes(content)
        with contextlib.suppress(InputError):
            json.dumps(
                diagnose(tmp_path if kind in logs.FOLDERS else path).to_dict(), allow_nan=False
            )

    check()


@settings(max_examples=150)
@given(st.lists(st.tuples(*[st.none() | st.integers(0, 3) | st.floats()] * 5), max_size=14))
def test_no_numbers_make_it_crash(rows):
    names = "epoch", "step", "loss", "val_loss", "val_acc"
    with contextlib.suppress(InputError):
        found = diagnose([dict(zip(names, row, strict=True)) for row in rows])
        json.dumps(found.to_dict(), allow_nan=False)
        show_one(Console(file=io.StringIO()), found, found.next_steps)
