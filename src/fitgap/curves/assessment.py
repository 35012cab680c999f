"""A log's diagnosis, with the check to keep and what else its reader should know."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from fitgap.curves.diagnosis import Best, Diagnosis, Verdict, diagnose_curves
from fitgap.curves.history import Curves
from fitgap.curves.logs.aligning import Aligned, align
from fitgap.curves.logs.names import SCORES, read_name
from fitgap.curves.logs.picking import Picked, framework_of
from fitgap.curves.logs.series import Framework, Log
from fitgap.curves.scores import Score
from fitgap.findings import Finding
from fitgap.wording import listed, readable


@dataclass(frozen=True)
class Keep:
    """The check to go back to, `by` that series. `wasted` is the share of the run after it."""

    index: int
    at: float
    step: float | None
    by: str
    val_loss: float
    saves: float  # in validation loss, against the last check
    wasted: float


@dataclass(frozen=True)
class Assessment:
    """`series` names those used as `train` and `val`, and as `metric` if there is one."""

    log: str
    framework: Framework
    series: dict[str, str | None]
    unit: str
    curves: Curves
    score: Score | None
    verdict: Verdict
    confidence: float
    best: Best | None
    keep: Keep | None
    gap_opened_at: float | None
    evidence: tuple[str, ...]
    findings: tuple[Finding, ...]

    @property
    def val_points(self) -> int:
        return len(self.curves.val) if self.series["val"] else 0

    @property
    def should_stop(self) -> bool:
        """Only once the check to keep lies well behind, so never while the score still climbs."""
        behind = len(self.curves.val) - 1 - self.keep.index if self.keep else 0
        late = behind >= max(3, len(self.curves.val) // 5)
        blip = np.isfinite([*self.curves.val[-2:-1], self.curves.train[-1]]).all()
        blip &= math.isnan(self.curves.val[-1])
        return (self.verdict == "diverged" and not blip) or (self.verdict == "overfitting" and late)


@np.errstate(all="ignore")
def assess(log: Log, picked: Picked, name: str) -> Assessment:
    run = align(log, picked)
    found = diagnose_curves(run.curves, picked.comparable, _errors(run.score))
    series = {"train": "+".join(picked.train) or None, "val": "+".join(picked.val) or None}
    keep = _keep(run, found.best, str(series["val"])) if found.best else None
    return Assessment(
        log=name,
        framework=framework_of(log, picked),
        series=series | ({"metric": picked.metric} if picked.metric else {}),
        unit=run.unit,
        curves=run.curves,
        score=run.score,
        verdict=found.verdict,
        confidence=found.confidence,
        best=found.best,
        keep=keep,
        gap_opened_at=found.gap_opened_at,
        evidence=(*found.evidence, *_evidence(run, found, keep)),
        findings=(
            *_of_the_log(log, run, picked),
            *(_of_the_curves(run, found, keep) if picked.comparable else ()),
        ),
    )


def moment(unit: str, at: float) -> str:
    return f"{unit} {at:.10g}"


def _errors(score: Score | None) -> Sequence[float]:
    """The share misclassified at each check, if the score tells."""
    if not score or (name := read_name(score.name)).part:
        return ()
    values = np.array(score.values)
    in_percent = np.nanmax(values, initial=0) > 1
    if name.measure == "accuracy":
        return tuple(1 - values / (100 if in_percent else 1))
    return score.values if name.measure == "error" and not in_percent else ()


def _keep(run: Aligned, best: Best, val: str) -> Keep:
    curves, score = run.curves, run.score
    index = score.best_check(best.index) if score else best.index
    by = score.name if score and index != best.index else val
    step = run.steps[index] if run.steps else None
    saves, wasted = curves.val[-1] - curves.val[index], 1 - (index + 1) / len(curves.val)
    return Keep(index, curves.at[index], step, by, curves.val[index], saves, round(wasted, 4))


def _evidence(run: Aligned, found: Diagnosis, keep: Keep | None) -> Iterator[str]:
    if not (found.best and keep):
        return
    lowest = f"Validation loss was lowest, {readable(found.best.val_loss)}, at "
    lowest += moment(run.unit, found.best.at)
    if run.score and keep.index != found.best.index:
        then, best = (run.score.values[each.index] for each in (found.best, keep))
        yield (
            f"{lowest}, but {run.score.name} was {then:.4g} there and {best:.4g} at "
            f"{moment(run.unit, keep.at)}."
        )
    elif found.verdict == "overfitting" and math.isfinite(keep.saves):
        yield f"{lowest}: going back there would save {readable(keep.saves)}."
    else:
        yield f"{lowest}."
    if found.gap_opened_at is not None:
        yield f"The gap began to open at {moment(run.unit, found.gap_opened_at)}."
    if keep.wasted >= 0.1 and found.verdict in ("overfitting", "wide_gap", "good_fit"):
        yield f"The last {keep.wasted:.0%} of the run brought nothing better."


def _of_the_log(log: Log, run: Aligned, picked: Picked) -> Iterator[Finding]:
    if log.unread:
        texts = listed([repr(text[:60]) for text in dict.fromkeys(log.unread)])
        message = f"Left out as damaged, cut short or not a number: {texts}."
        yield Finding("unread_values", "advice", message, "Mend the log if they matter.")
    if picked.assumed:
        message = f"{picked.train[0]} ends better, so it was taken for the training set."
        yield Finding("sides_assumed", "advice", message, "If it is not, give --train and --val.")
    if run.runs > 1:
        message = f"The log holds {run.runs} runs, and only the last was judged."
        yield Finding("several_runs", "advice", message, "To judge another, save it on its own.")
    if picked.passed_over:
        message = f"{picked.val[0]} was judged, but the log also has {listed(picked.passed_over)}."
        yield Finding("other_series", "advice", message, "Choose one with --val.")
    if scores := [key for key in (*picked.train, *picked.val) if read_name(key).measure in SCORES]:
        message = f"For want of a loss, the shortfall of {listed(scores)} from perfect stands in."
        yield Finding("score_as_loss", "advice", message, "Log the loss too: it turns earlier.")


def _of_the_curves(run: Aligned, found: Diagnosis, keep: Keep | None) -> Iterator[Finding]:
    train, val = np.array(run.curves.train), np.array(run.curves.val)
    if found.scale:
        yield Finding(
            "scale_mismatch",
            "advice",
            f"Validation loss is {readable(found.scale)} times training loss from the start, so "
            "their gap decides nothing. Gradient accumulation, a sum against a mean, or two "
            "different losses are the usual causes.",
            "Compute both in the same way. If they are, the gap is real: log from earlier on.",
        )
    elif np.mean((val < train - 0.05 * np.abs(train))[len(val) // 2 :]) > 0.7 and len(val) > 2:
        yield Finding(
            "validation_below_training",
            "advice",
            "Validation loss is below training loss. That is usual: dropout and augmentation make "
            "training harder, and training loss is averaged over an epoch in which it fell.",
            "If none of these applies, check that no validation row is also a training row.",
        )
    if (
        run.score
        and keep
        and found.best
        and found.verdict == "overfitting"
        and keep.index > found.best.index
    ):
        yield Finding(
            "overconfidence",
            "advice",
            f"{run.score.name} went on improving after the loss turned: the model grew too sure "
            "of itself, not worse at the task.",
            "Keep the later checkpoint, and calibrate its probabilities.",
        )
