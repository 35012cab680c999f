"""Would more data help, and how much?"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from fitgap.attribution.forecasts import Curve
from fitgap.attribution.intervals import Estimate, Values, mean_of
from fitgap.seeding import stream
from fitgap.study.probes.subject import Subject
from fitgap.study.trials import Trial

Reading = Literal["falling", "level", "too few rows", "nothing learnt"]

_SHARES, _FEWEST_ROWS = (1 / 8, 1 / 4, 1 / 2), 15
_LUCK_OF_A_FIT = 0.03  # how much the loss of `fit` varies between training sets of one size


@dataclass(frozen=True)
class MoreData:
    """Forecasts are of `fit`'s final test loss, by the multiple of its training `rows`.

    `curve` has the held-out loss of single networks by their rows. `remedies_worth` is in rows
    that the baseline would need besides, and `rows_needed` is for the `goal`.
    """

    reading: Reading
    rows: int
    loss: float
    curve: dict[int, Estimate]
    forecasts: dict[int, Estimate]
    remedies_worth: Estimate | None
    goal: float | None
    rows_needed: Estimate | None


def more_data(subject: Subject, goal: float | None = None) -> MoreData:
    study, fold_rows = subject.study, min(len(fold.train) for fold in subject.folds)
    rows, loss = study.rows["train"], study.final.test["loss"]
    shares = [*(share for share in _SHARES if share * fold_rows >= _FEWEST_ROWS), 1.0]
    wanted = [(subject.regularised, share, False) for share in shares]
    *trials, baseline = subject.on_parts(
        "Training on fewer rows", [*wanted, (subject.baseline, 1, False)]
    )
    # With fewer rows a network may need to stop early, and `fit` would find that out.
    losses = np.array([_held_out(subject, each.with_better_stopping()) for each in trials])
    curve = {int(s * fold_rows): mean_of(each) for s, each in zip(shares, losses, strict=True)}
    if len(shares) < 3:
        return MoreData("too few rows", rows, loss, curve, {}, None, goal, None)
    if not (loss < 0.98 * study.references["constant"]["loss"] and np.isfinite(losses).all()):
        return MoreData("nothing learnt", rows, loss, curve, {}, None, goal, None)

    means = losses.mean(axis=1, keepdims=True)
    falls = np.diff((np.log(means) + losses / means)[::-1], axis=0)  # to first order, by fold
    errors = falls.std(axis=1, ddof=1) / len(subject.folds) ** 0.5
    fitted = Curve.after(falls.mean(axis=1), errors, stream(study.plan.seed, "curve"))
    noise = _noise(subject)
    forecasts = {multiple: fitted.at(multiple, noise).times(loss) for multiple in (2, 4)}
    gain = float(losses[-1].mean() / _held_out(subject, baseline).mean())
    worth = fitted.multiple_for(gain).times(rows, -rows) if gain < 0.99 else None
    needed = None if goal is None or goal >= loss else fitted.multiple_for(goal / loss).times(rows)
    reading: Reading = "falling" if fitted.at(4).value < 0.98 else "level"
    return MoreData(reading, rows, loss, curve, forecasts, worth, goal, needed)


def _held_out(subject: Subject, trial: Trial) -> Values:
    """A loss per fold, over its validation rows and the test rows."""
    labels, metric = subject.data.train.labels, subject.metric
    parts = zip(trial.snapshots, subject.folds, subject.test_costs(trial), strict=True)
    costs = (
        np.append(metric.costs(s.val_predictions, labels[f.val]), test) for s, f, test in parts
    )
    return metric.finish(np.array([each.mean() for each in costs]))


def _noise(subject: Subject) -> float:
    """A larger table brings other test rows too, unless they were given apart."""
    costs = subject.metric.costs(subject.predictions, subject.data.test.labels)
    units = np.unique(subject.data.test_units, return_inverse=True)[1]
    by_row = costs - costs.mean()  # few groups show too little of their scatter
    error = float(max(map(np.linalg.norm, (by_row, np.bincount(units, by_row)))) / costs.sum())
    error *= 1 if subject.data.target.classes else 0.5  # of a root
    share = 0.5 if subject.data.split.startswith("from ") else 1.15
    return float(np.hypot(_LUCK_OF_A_FIT, share * error))
