"""Was the model in the right mode?"""

from collections.abc import Iterator, Sequence

from fitgap.auditing.checks.roles import Scoring
from fitgap.auditing.records import Outcome, found, sound, unchecked
from fitgap.auditing.watching.passes import DROPOUT
from fitgap.auditing.watching.timeline import Run
from fitgap.auditing.watching.tracing import Drop
from fitgap.wording import counted, joined


def in_validation(held: Sequence[Scoring], stray: Sequence[Drop]) -> Iterator[Outcome]:
    """`stray` dropout is not this fault: eval mode cannot reach it."""
    code = "evaluated_in_train_mode"
    for source in (each.source for each in held):
        live = {
            kind: seen
            for kind, seen in source.live.items()
            if seen.training
            or kind != DROPOUT
            or not any(d.during.model is seen.model for d in stray)
        }
        if live:
            seen, rows = (
                next(iter(live.values())),
                counted(source.later_rounds[0].rows, "held-out row"),
            )
            evidence = (
                f"{seen.model.name} scored {rows} with {joined(sorted(live))} in training mode."
            )
            yield found(code, evidence, seen.site)
        elif source.depends_on_mode:
            yield sound(
                code, "Dropout and batch norm were in eval mode for every validation batch."
            )
        else:
            yield sound(code, "No layer that ran in validation depends on the mode.")


def in_training(run: Run, held: Sequence[Scoring], ended: bool) -> Iterator[Outcome]:
    code = "trained_in_eval_mode"
    others_train = any(each.on or each.training for each in run.first.values())
    for model, lapse in run.lapses.items():
        first, learning = run.first[model], [w.requires_grad for w in model.module.parameters()]
        if learning and not (all(learning) if lapse.training else any(learning)):
            continue  # it is frozen, or the part in eval mode may be
        slipped = DROPOUT in first.on or (first.on and not lapse.training)
        what = f"{model.name} was trained with {joined(sorted(lapse.off))} in eval mode"
        if slipped and (DROPOUT in lapse.off or not lapse.training):
            yield found(code, f"{what}, from step {lapse.step - run.first_step + 1}.", lapse.site)
        elif not others_train:  # else a part was put in eval mode from the start
            counts = (getattr(each, "num_batches_tracked", None) for each in model.by_mode)
            if DROPOUT in lapse.off or not any(counts):
                yield found(code, f"{what}, from the start.", lapse.site)
            else:
                yield unchecked(code, f"{what}, which may be meant to freeze its statistics.")
    if any(each.source.later_rounds[0].step < run.steps for each in held) or (ended and run.steps):
        yield sound(code, f"No training mode was lost in {counted(run.steps, 'step')}.")
    elif run.steps:
        yield unchecked(code, "No training step followed a validation.")
