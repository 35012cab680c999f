"""Each probe's question, and its answer in one sentence."""

import math
from collections.abc import Iterator
from functools import singledispatch

from fitgap.attribution.intervals import Estimate
from fitgap.study.probes.bias_variance import BiasVariance
from fitgap.study.probes.capacity import Capacity
from fitgap.study.probes.co_adaptation import CoAdaptation, Reliance
from fitgap.study.probes.memorising import Memorising
from fitgap.study.probes.more_data import MoreData
from fitgap.study.probes.weights import StopOrDecay, WeightSizes
from fitgap.wording import readable

QUESTIONS: dict[type, str] = {
    MoreData: "Would more data help?",
    Capacity: "Is the model too big or too small?",
    BiasVariance: "Bias or variance?",
    Memorising: "Can it memorise?",
    CoAdaptation: "Do units lean on each other?",
    Reliance: "Do units lean on each other?",
    WeightSizes: "Are the weights too large?",
    StopOrDecay: "Stop early, or decay?",
}


def ranged(estimate: Estimate) -> str:
    low, high = map(readable, estimate.interval)
    return f"{readable(estimate.value)} ({low} to {high})"


@singledispatch
def sentence(record: object) -> str:
    raise TypeError(record)


@sentence.register
def _(found: MoreData) -> str:
    if found.reading == "too few rows":
        return "Probably, but the rows are too few for a curve that supports a forecast."
    if found.reading == "nothing learnt":
        return "The curve supports no forecast: the model hardly beats a constant guess."
    twice, more = (ranged(found.forecasts[multiple]) for multiple in (2, 4))
    return (
        f"{'Yes' if found.reading == 'falling' else 'Hardly'}: from {readable(found.loss)}, test "
        f"loss should go to {twice} with twice the rows, and to {more} with four times."
    )


@sentence.register
def _(found: Capacity) -> str:
    if not (found.best and found.gain):
        return "Its size cannot be varied: a factory needs a `width` or `depth` with a default."
    other = f"a {found.best.axis} of {found.best.value}"
    if found.reading in ("about right", "unclear"):
        answer = "Neither" if found.reading == "about right" else "Too few rows to tell"
        return f"{answer}: the best other size, {other}, would gain {ranged(found.gain)}."
    return f"{found.reading.capitalize()}: {other} lowers validation loss by {ranged(found.gain)}."


@sentence.register
def _(found: BiasVariance) -> str:
    before, after = found.baseline.share, found.regularised.share
    return (
        f"Mostly {'variance' if before > 0.5 else 'bias and noise'}: on {found.rows:,} rows, the "
        f"luck of training makes {before:.0%} of the baseline's loss, "
        f"and {after:.0%} with the remedies."
    )


@sentence.register
def _(found: Memorising) -> str:
    answer = "Yes" if found.share > 0.9 else "Partly" if found.share > 0.3 else "Hardly"
    fits = f"{answer}: given {found.rows:,} rows with shuffled targets, it"
    if not found.chance:
        train, test = found.train.value, max(0, found.test.value)
        return f"{fits} fits {train:.0%} of their variance, and {test:.0%} of the test rows'."
    return (
        f"{fits} gets {found.train.value:.0%} of them right, and {found.test.value:.0%} of test "
        f"rows, where chance is {found.chance:.0%}."
    )


@sentence.register
def _(found: CoAdaptation) -> str:
    if not (found.baseline and found.with_dropout and found.fall):
        return "There is no hidden layer before a last linear one to remove units from."
    before, after = (readable(each.pairwise.value) for each in (found.baseline, found.with_dropout))
    answer = (
        "More than they need to"
        if found.fall.interval[0] > 0
        else "Not clearly more than with dropout"
    )
    return (
        f"{answer}: removing two changes the loss by {before} beyond the sum of their parts, and "
        f"by {after} with dropout of {found.rate:g}."
    )


@sentence.register
def _(found: Reliance) -> str:
    (a, b), first, second, both = found.tightest
    return (
        f"Units {a} and {b} cancel most: the loss rises {readable(first)} or {readable(second)} "
        f"without one, and {readable(both)} without both."
    )


@sentence.register
def _(found: WeightSizes) -> str:
    answer = {"helped": "Yes", "hurt": "No"}.get(found.gain.reading(-1) or "", "Not clearly")
    start, end = map(readable, (found.baseline.norms[0], found.baseline.norm.value))
    return (
        f"{answer}: their norm goes from {start} to {end}; stopping early leaves it at "
        f"{readable(found.stopped.norm.value)}, and decay at {readable(found.decayed.norm.value)}, "
        f"which gains {ranged(found.gain)} in test loss."
    )


@sentence.register
def _(found: StopOrDecay) -> str:
    answer = {"helped": "Decay", "hurt": "Stop early"}.get(found.lead.reading(-1) or "", "Either")
    if answer != "Decay" and found.stopped.steps >= 0.95 * found.best.steps:
        answer = "Neither, since it improves to the end"
    return (
        f"{answer}: a decay of {found.best.decay:g} gives {readable(found.best.loss.value)} after "
        f"{len(found.sweep)} trainings of {found.best.steps:,} steps, and stopping gives "
        f"{readable(found.stopped.loss.value)} from step {found.stopped.steps:,} of one."
    )


def asides(found: object) -> Iterator[str]:
    """What else a record has to tell."""
    if isinstance(found, MoreData):
        if found.goal is not None:
            met = "is met already" if found.goal >= found.loss else "cannot be forecast"
            needs = f"takes {_rows(found.rows_needed)}" if found.rows_needed else met
            yield f"A test loss of {found.goal:g} {needs}."
        if found.remedies_worth:
            rows = _rows(found.remedies_worth, "more ")
            yield f"To match the remedies, the baseline would need {rows}."
    if isinstance(found, WeightSizes):
        each = [getattr(found, name).sensitivity for name in ("baseline", "stopped", "decayed")]
        if all(each):
            plain, stopped, decayed = (readable(own.value) for own in each)
            yield f"Sensitivity to noise is {plain}; {stopped} if stopped, {decayed} with decay."
    if isinstance(found, StopOrDecay) and found.matching_decay and found.rule_decay:
        yield (
            f"Stopping shrinks the weights as a decay of {found.matching_decay:.2g} does; for "
            f"plain descent on a linear model it would be {found.rule_decay:.2g}."
        )


def _rows(estimate: Estimate, more: str = "") -> str:
    def count(value: float) -> str:
        return f"{float(f'{value:.2g}'):,.0f}"

    low, high = estimate.interval
    if not math.isfinite(estimate.value):
        return "more rows than this curve can speak for, if any number is enough"
    reach = f"{count(low)} to {count(high)}" if math.isfinite(high) else f"at least {count(low)}"
    return f"about {count(estimate.value)} {more}training rows ({reach})"
