"""From evidence to remedies, best first."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, get_args

from fitgap.curves.assessment import Assessment, moment
from fitgap.curves.diagnosis import Verdict
from fitgap.errors import InputError

Sign = Literal["no_augmentation", "co_adaptation", "large_weights", "weight_penalty"]
Data = Literal["images", "table", "text"]

REGULARISERS = ("early_stopping", "augmentation", "weight_decay", "dropout")

_BY_SIGN: dict[str, tuple[str, str]] = {
    "no_augmentation": (
        "augmentation",
        "Every epoch shows the same images. Varying them is the nearest thing to more data.",
    ),
    "co_adaptation": (
        "dropout",
        "Units that only work in cliques must learn to work alone once any of them may be dropped.",
    ),
    "large_weights": (
        "weight_decay",
        "A function can only swing wildly with large weights, and decay keeps them small.",
    ),
    "weight_penalty": (
        "weight_decay",
        "Adding λ·Σw² to the loss makes each step shrink the weights.",
    ),
}
_AGAINST_A_GAP = {
    "augmentation": "Varied copies of the training data narrow the gap most, above all for images.",
    "weight_decay": "Smaller weights make a smoother function, which memorises less.",
    "dropout": "Dropping units at random keeps the network from leaning on accidents of the data.",
}
_OTHERWISE: dict[str, dict[str, str]] = {
    "still_improving": {"train_longer": "Validation loss has not yet levelled off."},
    "underfitting": {
        "learning_rate": "A rate far too low or high stalls training. Try a tenth and ten times.",
        "capacity": "Use a larger network, or unfreeze more of it, and check it can fit one batch.",
        "less_regularisation": "Turn down any dropout, decay or augmentation until it learns.",
    },
    "diverged": {
        "lower_learning_rate": "Too high a rate is the usual cause. Try a tenth of it.",
        "clip_gradients": "One huge gradient can ruin the weights.",
        "check_inputs": "Look for NaN, infinite or unscaled inputs and targets.",
    },
    "no_validation": {"hold_out": "Only data that training never sees can show overfitting."},
    "unclear": {
        "better_curves": "Log training and validation loss, computed alike, at 10 or more checks. "
        "If they swing, lower the learning rate or validate on more rows."
    },
}


@dataclass(frozen=True)
class Step:
    """`code` is a few lines to paste, or empty."""

    remedy: str
    reason: str
    code: str = ""


def remedies_for(
    evidence: Assessment | Verdict | None,
    signs: Iterable[str],
    data: str | None,
    using: Iterable[str],
) -> list[Step]:
    run = evidence if isinstance(evidence, Assessment) else None
    verdict = evidence.verdict if isinstance(evidence, Assessment) else evidence
    signs, using = _among(signs, get_args(Sign), "sign"), _among(using, REGULARISERS, "remedy")
    _among([verdict] if verdict else [], get_args(Verdict), "verdict")
    _among([data] if data else [], get_args(Data), "kind of data")
    if not (verdict or signs or data):
        raise InputError("Give some evidence: a diagnosis, a verdict, signs or the kind of data.")

    steps = [Step(*each) for each in _OTHERWISE.get(verdict or "", {}).items()]
    if verdict in ("underfitting", "diverged"):
        return steps
    if verdict == "overfitting":
        steps += _going_back(run)
    has_gap = verdict in ("overfitting", "wide_gap", None)
    if data == "images" and has_gap and "augmentation" not in using:
        signs = [*signs, "no_augmentation"]
    steps += [Step(*_BY_SIGN[sign]) for sign in signs]
    if has_gap:
        steps += _closing_the_gap(run, data, using)
    firsts = {step.remedy: step for step in reversed(steps)}
    return [firsts[remedy] for remedy in dict.fromkeys(step.remedy for step in steps)]


def _going_back(run: Assessment | None) -> Iterator[Step]:
    if not (run and run.keep):
        yield Step(
            "early_stopping", "Validation loss has passed its lowest. Go back to that point."
        )
        return
    when, overconfident = (
        moment(run.unit, run.keep.at),
        any(f.code == "overconfidence" for f in run.findings),
    )
    if overconfident:
        reason = "The loss rose because the model grew too sure. One temperature repairs that."
        yield Step("calibration", f"Keep {when}, where {run.keep.by} was best. {reason}")
    by = (
        f"Stop by {run.keep.by}, not by the loss."
        if overconfident
        else f"Keep {when}, where {run.keep.by} was best."
    )
    yield Step("early_stopping", by)
    if run.framework == "transformers" and run.keep.wasted > 0.3:
        yield Step(
            "fewer_epochs", f"Nothing was gained after {when}. Let the schedule end near there."
        )


def _closing_the_gap(run: Assessment | None, data: str | None, using: list[str]) -> Iterator[Step]:
    framework = run.framework if run else None
    if framework == "transformers":
        yield Step(
            "freezing",
            "With its lower layers frozen, a pretrained model has less to memorise with.",
        )
    order = list(_AGAINST_A_GAP)
    if data == "text" or (framework == "transformers" and data != "images"):
        order.remove("augmentation")
    elif data == "table":
        order = [*order[1:], order[0]]
    left = [remedy for remedy in order if remedy not in using]
    yield from (Step(remedy, _AGAINST_A_GAP[remedy]) for remedy in left)
    tried = "If these leave a gap" if left else "The usual remedies are in use, so"
    yield Step("more_data", f"{tried}{',' * bool(left)} only more data will help.")


def _among(values: Iterable[str], known: tuple[str, ...], what: str) -> list[str]:
    values = [values] if isinstance(values, str) else list(values)
    for value in values:
        if not isinstance(value, str) or value not in known:
            raise InputError(f"A {what} must be one of {', '.join(known)}, not {value!r}.")
    return values
