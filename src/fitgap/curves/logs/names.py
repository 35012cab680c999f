"""What a series' name says: whose it is, and what it measures."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

Side = Literal["train", "val", "test"]

RUN_MARK = " - "  # follows a run's name, as in Weights & Biases' exports

SIDES: dict[str, Side] = {"test": "test", "testing": "test", "tst": "test"}
SIDES |= dict.fromkeys(("train", "training", "trn", "tr"), "train")
SIDES |= dict.fromkeys(("val", "valid", "validation", "validate", "validating"), "val")
SIDES |= dict.fromkeys(("eval", "evaluation", "dev", "vld", "holdout"), "val")

# Each in order of preference.
ERRORS = ("error", "wer", "cer")
LOSSES: tuple[str, ...] = ("loss", "nll", "ce", "bce", "mse", "rmse", "mae", "ppl", "bpc", *ERRORS)
LOSSES += ("mape", "msle", "fid")
SCORES: tuple[str, ...] = ("map", "f1", "accuracy", "auc", "iou", "dice", "bleu", "rouge", "r2")
SCORES += ("psnr", "ssim")
SCORES += ("em", "mcc", "kappa", "pearson", "spearman", "precision", "recall", "merit")

_SPELLINGS = {
    r"root mean squared? error": "rmse",
    r"mean squared? error": "mse",
    r"mean absolute error": "mae",
    r"mean absolute percentage error": "mape",
    r"mean squared? logarithmic error": "msle",
    r"(?:binary |sparse )?(?:categorical )?cross ?entropy": "ce",
    r"losses|cost|m?log ?loss": "loss",
    r"v ?loss": "val loss",
    r"t ?loss": "train loss",
    r"(?<=^training )l2$|(?<=^valid \d )l2$": "mse",  # LightGBM's; elsewhere it is a norm
    r"(?<=^training )l1$|(?<=^valid \d )l1$": "mae",
    r"perplexity": "ppl",
    r"err|m?error(?: rate)?": "error",
    r"m ?ap ?(?:50 95|0 5 0 95) b": "map box",  # a mask's or a pose's comes first
    r"m ?ap ?(?:50 95|0 5 0 95)(?: [mp])?": "map",
    r"m ?ap ?(?:50|0 5)": "map at half",
    r"m ap": "map",
    r"rouge ?(?:1|2|l|lsum)": "rouge",
    r"matthews(?: correlation)?": "mcc",
    r"exact match": "em",
    r"pearsonr": "pearson",
    r"spearmanr": "spearman",
    r"f1 score|f 1": "f1",
    r"(?:acc ?|top ?|prec ?)1(?: acc| accuracy)?": "accuracy",
    r"(?:binary |(?:sparse )?categorical )?acc(?:uracy)?": "accuracy",
    r"(?<=^val )score$|(?<=^train )score$": "merit",  # by itself, as scikit-learn means it
    r"auroc|roc auc": "auc",
    r"m ?io ?u|io u": "iou",
}
_IDLE = {"epoch", "epochs", "avg", "average", "mean", "total", "overall", "metrics", "metric"}
_IDLE |= {"set", "per", "history", "running", "the", "list", "hist", "values", "score"}
_PER_BATCH = {"step", "steps", "batch", "iter", "iteration", "iterations", "vs"}
_NO_CURVE = {"best", "min", "max", "lowest", "std", "scale", "scaler", "weight", "final", "from"}
_NO_CURVE |= {"to", "diff", "delta", "gap", "improvement"}
_ALSO_RISE = {"reward", "return", "ndcg", "mrr", "success", "sensitivity", "specificity", "ap"}


@dataclass(frozen=True)
class Name:
    """`measure` is one of LOSSES or SCORES. `part` is what else the name says, such as "box"."""

    side: Side | None
    measure: str | None
    part: tuple[str, ...]
    per_batch: bool
    run: str


@lru_cache(4096)
def words_of(name: str) -> tuple[str, ...]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name[-200:]).lower()
    spaced = re.sub(r"(?<![a-z])(train|val|valid|test)(?=loss|acc)", r"\1 ", spaced)
    text = " ".join(re.findall(r"[^\W_]+", spaced))
    for spelling, word in _SPELLINGS.items():
        text = re.sub(rf"\b(?:{spelling})\b", word, text)
    return tuple(text.split())


@lru_cache(4096)
def read_name(name: str) -> Name:
    run, _, own = name.rpartition(RUN_MARK)
    if len(run_words := words_of(run)) == 1 and run_words[0] in (*SIDES, *LOSSES, *SCORES):
        run, own = "", name
    words = words_of(own)
    sides = {SIDES[word] for word in words if word in SIDES}
    side = next((each for each in ("val", "test", "train") if each in sides), None)
    measure = next((each for each in (*LOSSES, *SCORES) if each in words), None)
    known = {*SIDES, *_IDLE, *_PER_BATCH, measure}
    return Name(
        side,
        None if _NO_CURVE & {*words} else measure,
        tuple(word for word in words if word not in known),
        bool(_PER_BATCH & {*words}),
        run,
    )


def rises_when_better(name: str) -> bool | None:
    """None if the name does not tell."""
    measure, words = read_name(name).measure, {*words_of(name)}
    if measure is None:
        return True if _ALSO_RISE & words and not _NO_CURVE & words else None
    return (measure in SCORES) != ("neg" in words)


@lru_cache(4096)
def clock_of(name: str) -> Literal["epoch", "step"] | None:
    name = re.sub(r"^(?:train|epoch)/", "", name)  # Weights & Biases' sections
    words = [w for w in words_of(name) if w not in ("global", "trainer", "current", "no", "num")]
    if words in (["epoch"], ["epochs"], ["ep"], ["round"]):
        return "epoch"
    return "step" if words in (["step"], ["steps"], ["iter"], ["iteration"], ["update"]) else None
