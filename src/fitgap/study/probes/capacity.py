"""Is the model too big or too small?"""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from fitgap.attribution.intervals import Estimate, mean_of
from fitgap.study.probes.subject import Subject
from fitgap.study.trials import Trial
from fitgap.training.networks.own.network import Own
from fitgap.training.networks.own.probing import resized

Reading = Literal["too small", "too big", "about right", "unclear", "fixed"]

_FOLDS, _WORTH_IT, _MUCH = 3, 0.02, 0.15


@dataclass(frozen=True)
class Size:
    """Losses of the weights kept. They are not calibrated, though the `gain` of a size is."""

    axis: str  # "width" or "depth"
    value: int
    weights: int
    is_own: bool
    train: Estimate
    val: Estimate
    regularised_train: Estimate
    regularised_val: Estimate


@dataclass(frozen=True)
class Capacity:
    """`gain` is of the `best` other size over the present one, both with the remedies."""

    reading: Reading
    sizes: tuple[Size, ...] = ()
    best: Size | None = None
    gain: Estimate | None = None


def capacity(subject: Subject) -> Capacity:
    own, inputs = subject.regularised.network, subject.data.train.inputs
    variants = resized(own, subject.data) if isinstance(own, Own) else own.resized()
    if len(variants) < 2:
        return Capacity("fixed")
    kinds = subject.baseline, subject.regularised
    wanted = [replace(kind, network=network) for network in variants.values() for kind in kinds]
    trials = subject.trials.run("Trying other sizes", wanted, subject.folds[:_FOLDS])
    sizes, losses = [], []
    for (axis, value), plain, treated in zip(variants, trials[::2], trials[1::2], strict=True):
        network, treated = plain.candidate.network, treated.with_better_stopping()
        losses.append(
            np.array(
                [
                    run.calibrated[s.check]
                    for run, s in zip(treated.runs, treated.snapshots, strict=True)
                ]
            )
        )
        ends = *_ends(plain), *_ends(treated)
        sizes.append(Size(axis, value, network.size(inputs).weights, network == own, *ends))

    present = next(index for index, size in enumerate(sizes) if size.is_own)
    others = [index for index, size in enumerate(sizes) if not size.is_own]
    best = min(others, key=lambda index: np.nan_to_num(losses[index].mean(), nan=np.inf))
    gain = mean_of(losses[present] - losses[best])
    reading: Reading = (
        "about right" if gain.interval[1] < _MUCH * losses[present].mean() else "unclear"
    )
    if gain.interval[0] > 0 and gain.value > _WORTH_IT * losses[present].mean():
        reading = "too small" if sizes[best].weights > sizes[present].weights else "too big"
    return Capacity(reading, tuple(sizes), sizes[best], gain)


def _ends(trial: Trial) -> tuple[Estimate, Estimate]:
    pairs = zip(trial.runs, trial.snapshots, strict=True)
    train, val = np.array(
        [(run.curves.train[s.check], run.curves.val[s.check]) for run, s in pairs]
    ).T
    return mean_of(train), mean_of(val)
