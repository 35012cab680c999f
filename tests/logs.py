"""The same curves, written as each kind of log."""

import json
import struct

import numpy as np
import pandas as pd


def field(number, content):
    return bytes([number << 3 | 2]) + varint(len(content)) + content


def varint(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def event(tag, value, step, time, tensor=False):
    """A TensorBoard record, with zeros for its checksums."""
    number = struct.pack("<f", value)
    held = field(8, b"\x08\x01" + field(2, b"") + field(4, number)) if tensor else b"\x15" + number
    summary = field(5, field(1, field(1, tag.encode()) + held + field(9, b"more") * tensor))
    body = b"\x09" + struct.pack("<d", time) + (b"\x10" + varint(step) if step else b"") + summary
    return struct.pack("<QI", len(body), 0) + body + bytes(4)


def keras_events(folder, rows):
    for side, column in (("train", 1), ("validation", 2)):
        (folder / side).mkdir()
        records = (event("epoch_loss", r[column], r[0] - 1, r[0] + column / 9, True) for r in rows)
        (folder / side / "events.out.tfevents.1.v2").write_bytes(b"".join(records))


def torch_events(folder, rows):
    records = [event("Loss/Val", v, e, e + 0.5) for e, _, v in rows]
    records += [
        event("Loss/Train", t, 50 * e + b, e + b / 200) for e, t, _ in rows for b in (0, 25)
    ]
    (folder / "events.out.tfevents.1").write_bytes(b"".join(records))


def mlflow(folder, rows):
    (folder / "metrics").mkdir()
    for name, column in (("train_loss", 1), ("val_loss", 2)):
        lines = [f"{1700000000000 + r[0]} {r[column]} {r[0]}\n" for r in [*rows[::-1], rows[0]]]
        (folder / "metrics" / name).write_text("".join(lines))


def frame(rows):
    return pd.DataFrame(rows, columns=["epoch", "loss", "val_loss"])


def lines(template, header=""):
    return lambda rows: header + "".join(template.format(e=e, t=t, v=v) for e, t, v in rows)


def trainer_state(rows):
    history = []
    for e, t, v in rows:
        history += [
            {"epoch": e - part, "loss": t, "step": int(100 * (e - part))} for part in (0.5, 0)
        ]
        history += [{"epoch": float(e), "eval_loss": v, "step": 100 * e}]
    closing = {"epoch": float(e), "step": 100 * e}
    history += [closing | {"train_loss": 9.0}, closing | {"eval_loss": 1e-9}]
    return json.dumps({"log_history": history}, indent=1)


def wrapped(rows):
    template = (
        "[run 7] epoch {e:4} of the training " + "." * 40 + " train_loss={t:.9e} val_loss={v:.9e}"
    )
    whole = (template.format(e=e, t=t, v=v) for e, t, v in rows)
    return "".join(f"{line[:100]}\n{line[100:]}\n" for line in whole)


TEXTS = {
    "csv": lambda rows: frame(rows).to_csv(index=False, lineterminator="\r\r\n"),
    "reversed": lambda rows: frame(rows).iloc[:, :0:-1].to_csv(),
    "spreadsheet": lambda rows: (
        "My run\n\n" + frame(rows).to_csv(sep=";", decimal=",", index=False)
    ),
    "printed table": lambda rows: frame(rows).to_string(index=False, float_format="{:.6f}".format),
    "markdown": lines(
        "| {e} | {t} | {v} |\n", "| Epoch | Training Loss | Validation Loss |\n|-|-|-|\n"
    ),
    "long": lines("{e},train,{t}\n{e},val,{v}\n", "epoch,phase,loss\n"),
    "tagged": lines("loss,{t},{e}\nval_loss,{v},{e}\n", "key,value,step\n"),
    "lightning": lines(
        "{e},{e}00,,{v}\n{e},{e}00,{t},\n", "epoch,step,train_loss_epoch,val_loss\n"
    ),
    "wandb": lines(
        '"{e}","{t}","0","{v}"\n',
        '"Step","test-1 - loss","test-1 - loss__MIN","test-1 - val/loss"\n',
    ),
    "history": lambda rows: json.dumps(frame(rows).iloc[:, 1:].to_dict("list")),
    "printed history": lambda rows: str(frame(rows).iloc[:, 1:].to_dict("list")),
    "pandas json": lambda rows: json.dumps(
        json.loads(json.dumps(frame(rows).to_dict())), sort_keys=True
    ),
    "json lines": lines('{{"test_loss": {v}, "train_loss": {t}, "epoch": {e}}}\n'),
    "nested lines": lines('{{"_step": {e}, "val": {{"loss": {v}}}, "train": {{"loss": {t}}}}}\n'),
    "trainer": trainer_state,
    "keras": lines(
        "Epoch {e}/99\n\x1b[1m3/9\x1b[0m ━━ 1s 5ms/step - loss: 77.0\r"
        "Epoch {e}: val_loss improved from inf to 0.00001, saving model\n"
        "9/9 ━━━━ 1s 5ms/step - loss: {t} - val_loss: {v}\n"
    ),
    "loop": lambda rows: (
        lines("2024-01-01 12:00:00,123 Epoch [{e}/99] Train Loss={t}, valid loss {v}\n")(rows)
        + "Best validation loss: 0.00001\n"
    ),
    "phases": lines("Epoch {e}/99\n-----\ntrain Loss: {t}\nval Loss: {v}\n"),
    "batches": lines(
        "Train Epoch: {e} [0/600 (0%)]\tLoss: {t}\nTrain Epoch: {e} [300/600 (50%)]\tLoss: {t}\n\n"
        "Test set: Average loss: {v}\n"
    ),
    "wrapped": wrapped,
    "closing block": lambda rows: TEXTS["phases"](rows) + "Top model:\nEpoch: 5\nVal Loss: 0.001\n",
    "validated again": lambda rows: TEXTS["lightning"](rows) + "0,0,,0.001\n",
    "headings": lines("Epoch {e}\nTraining:\n  Loss: {t}\nValidation:\n  Loss: {v}\n"),
    "one name": lines("EPOCH {e}:\nLOSS train {t} valid {v}\n"),
    "asides": lines("[run-final] step {e},000 loss={t} val_loss={v} (best: val_loss=0.001)\n"),
    "passes": lines("Epoch: [{e}] Loss {t}\nTest: [0/9] Loss 0.001\nTest: [8/9] Loss 7.0 ({v})\n"),
    "bar": lines("\r 8%|#| {e}/99 [00:01<00:09, 5.00s/it, train_loss={t}, val_loss={v}]"),
    "pairs": lambda rows: json.dumps(
        {name: [[r[0], r[at]] for r in rows] for name, at in (("loss", 1), ("val_loss", 2))}
    ),
    "pandas split": lambda rows: frame(rows).to_json(orient="split"),
    "split json": lambda rows: json.dumps(
        {
            side: [{"epoch": r[0], "loss": r[at]} for r in rows]
            for side, at in (("train", 1), ("val", 2))
        }
    ),
}
# Other spellings of the kinds above.
SPELLINGS = {
    "points": lambda rows: json.dumps(
        {
            name: [{"step": 10 * r[0], "value": r[at]} for r in rows]
            for name, at in (("loss", 1), ("val_loss", 2))
        }
    ),
    "printed scalars": lambda rows: str(
        {"loss": [np.float64(r[1]) for r in rows], "val_loss": [r[2] for r in rows], "done": True}
    ),
    "commented json": lambda rows: "// run 3\n" + TEXTS["history"](rows)[:-1] + ",}",
    "trainer console": lines(
        "{{'loss': '{t}', 'epoch': '{e}'}}\n"
        " 9%|#| {e}/99 [00:01<00:09, 3.1it/s]{{'eval_loss': '{v}', 'epoch': '{e}'}}\n"
    ),
    "backspaces": lines(
        "Epoch {e}/99\n1/9 [=..] - ETA: 1s - loss: 9.0\b\b\b9/9 - loss: {t} - val_loss: {v}\n"
    ),
    "timm console": lines(
        "Train: {e} [   0/9 (  0%)]  Loss: 5.00 (5.00)\n"
        "Train: {e} [   8/9 (100%)]  Loss: 4.0 ({t})\n"
        "Test: [   0/3]  Loss:   9.000 ( 9.000)\nTest: [   3/3]  Loss:   7.000 ( {v})\n"
    ),
    "lightgbm": lines("[{e}]\ttraining's binary_logloss: {t}\tvalid_1's binary_logloss: {v}\n"),
    "printed commas": lambda rows: TEXTS["phases"](rows).replace(".", ","),
    "printed frame": lambda rows: frame(rows).to_string(float_format="{:.6f}".format),
    "savetxt": lines("{e} {t} {v}\n", "# epoch loss val_loss\n"),
    "two headers": lines("{e},{t},{v} ± 0.1\n", ",Train,Val\nEpoch,Loss,Loss\n"),
    "turned": lambda rows: frame(rows).T.to_csv(header=False),
    "melted": lambda rows: frame(rows).melt("epoch").to_csv(index=False).upper(),
    "skipped validation": lines("{e},{t},{v}\n", "epoch,train/loss,val/loss\n0,9.0,0\n"),
}
FOLDERS = {"keras events": keras_events, "torch events": torch_events, "mlflow": mlflow}


def save(folder, kind, train, val):
    rows = [(e, float(t), float(v)) for e, (t, v) in enumerate(zip(train, val, strict=True), 1)]
    if kind in FOLDERS:
        FOLDERS[kind](folder, rows)
        return folder
    (folder / "log.txt").write_bytes((TEXTS | SPELLINGS)[kind](rows).encode())
    return folder / "log.txt"
