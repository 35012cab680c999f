"""A few lines to paste for a remedy, in the framework that wrote the log."""

import math
import tomllib
from functools import cache
from importlib.resources import files
from string import Template

from fitgap.curves.assessment import Assessment

_NOT_TORCH = ("keras", "ultralytics")


def paste_for(remedy: str, framework: str, run: Assessment | None) -> str:
    own = _pastes().get(remedy, {})
    text = own.get(framework) or ("" if framework in _NOT_TORCH else own.get("pytorch", ""))
    return Template(text).substitute(_fields(run, framework))


def _fields(run: Assessment | None, framework: str) -> dict[str, object]:
    """A series' name is a user's text, so it enters only as a quoted literal."""
    keep = run.keep if run else None
    rises = bool(
        run and keep and run.score and keep.by == run.score.name and run.score.higher_is_better
    )
    usual = {"transformers": "eval_loss", "fastai": "valid_loss"}.get(framework, "val_loss")
    monitor = keep.by if keep else usual
    if framework in ("keras", "transformers"):  # TensorBoard's tags are not the frameworks' names
        monitor = monitor.replace("validation/epoch_", "val_").replace("eval/", "eval_")
    length = "num_train_epochs=2"
    if run and keep and run.unit != "check":
        option = "num_train_epochs" if run.unit == "epoch" else "max_steps"
        length = f"{option}={math.ceil(keep.at * 1.25)}"
    return {
        "monitor": ascii(monitor),
        "mode": "max" if rises else "min",
        "better": ">" if rises else "<",
        "greater": rises,
        "patience": max(3, run.val_points // 10) if run else 5,
        "checkpoint": f"checkpoint-{keep.step:.0f}"
        if keep and keep.step
        else "the best checkpoint",
        "length": length,
        "strategy": "steps" if run and run.unit != "epoch" else "epoch",
    }


@cache
def _pastes() -> dict[str, dict[str, str]]:
    return tomllib.loads((files("fitgap.report") / "templates/pastes.toml").read_text("utf-8"))
