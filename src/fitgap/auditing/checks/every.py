"""Run every check on what a watcher saw."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial

from fitgap.auditing.checks import augmentation, decay, dropout, modes, overlap, saving
from fitgap.auditing.checks.roles import Scoring, validations
from fitgap.auditing.records import Outcome, codes, found, sound, unchecked
from fitgap.auditing.watching.places import Site
from fitgap.auditing.watching.timeline import Run
from fitgap.auditing.watching.watcher import Watcher
from fitgap.wording import counted

OF_DECAY = [code for code in codes() if code.startswith("decay")]
OF_DROPOUT = [code for code in codes() if code.startswith("dropout")]


def outcomes(watcher: Watcher, ended: bool) -> tuple[list[Outcome], str, str]:
    """Those, why any other code is unchecked, and what was watched. `ended` is by itself."""
    watcher.finish(ended)
    runs = [(run, validations(run)) for run in watcher.runs if run.steps or run.sources]
    found_ = [each for run, held in runs for each in _of_run(watcher, run, held, ended)]
    models = {model: seen.site for run, _ in runs for model, seen in run.first.items()}
    held = [each for _, own in runs for each in own]
    if models:
        of_models = partial(
            dropout.in_training, models, watcher.tracer, watcher.called, watcher.made_at
        )
        found_ += attempt(of_models, *OF_DROPOUT)
    found_ += _of_losses(watcher.tracer.losses) if models else []
    in_eval = any(not each.source.live for each in held)
    found_ += attempt(
        partial(dropout.in_eval_mode, watcher.tracer, in_eval), "dropout_ignores_eval"
    )
    wholes = dict.fromkeys(model.whole for model in models)
    for seen in watcher.optimisers.values():
        found_ += attempt(partial(decay.check, seen, wholes), *OF_DECAY)
    if models and not watcher.optimisers:
        found_ += [unchecked(code, "No torch.optim optimiser took a step.") for code in OF_DECAY]
    found_ += _of_holding_out(watcher, held, ended)
    if watcher.shield.trouble:
        doubt = f"The audit lost track of part of the run ({watcher.shield.trouble})."
        found_ += [unchecked(each.code, doubt) for each in found_ if each.state == "sound"]

    rounds = sum(len(own[0].source.later_rounds) for _, own in runs if own)
    watched = (
        f"{counted(watcher.steps, 'training step')} and {counted(rounds, 'round')} of validation"
    )
    if not watcher.steps:
        return found_, "No PyTorch model was trained in this process.", watched
    return found_, "No validation was seen." if not held else "Validation ran only once.", watched


def has_seen_enough(watcher: Watcher) -> bool:
    """Two rounds of validation, with training before each."""
    return (
        sum(
            sum(each.step > 0 for each in held[0].source.rounds)
            for run in watcher.runs
            if (held := validations(run))
        )
        >= 2
    )


def attempt(check: Callable[[], Iterable[Outcome]], *its_codes: str) -> list[Outcome]:
    """A check runs the user's datasets and reads their objects, so it may fail; others go on."""
    try:
        return list(check())
    except Exception as error:
        why = f"The check ended in {type(error).__name__}: {error}"
        return [unchecked(code, why) for code in its_codes]


def _of_run(watcher: Watcher, run: Run, held: list[Scoring], ended: bool) -> Iterator[Outcome]:
    yield from modes.in_validation(held, dropout.stray_drops(watcher.tracer))
    yield from modes.in_training(run, held, ended)
    for each in held:
        of_items = partial(augmentation.of_validation, each.source.reading, each.source)
        yield from attempt(of_items, "validation_augmented")
        yield from attempt(partial(overlap.check, each), overlap.CODE)
    if not run.steps:
        return
    yield from attempt(partial(augmentation.repeats, run.readings), "augmentation_repeats")
    altered = [
        (pair, seen) for pair, seen in watcher.feeds.alterations if seen.learnt and not seen.derived
    ]
    pairs, where = [pair for pair, _ in altered], altered[0][1].site if altered else None
    by_batch = partial(
        augmentation.per_batch, run.readings, pairs, where, watcher.feeds.batch_transforms
    )
    yield from attempt(by_batch, "one_draw_per_batch")
    if held:
        yield from saving.check(held[0].source, list(watcher.saves), ended)


def _of_holding_out(watcher: Watcher, held: list[Scoring], ended: bool) -> Iterator[Outcome]:
    code, run = "no_validation", watcher.runs[0]
    steps, where = counted(watcher.steps, "step"), next((p.site for p in run.first.values()), None)
    if held:
        yield sound(
            code, f"{counted(held[0].source.later_rounds[0].rows, 'held-out row')} are scored."
        )
    elif watcher.steps and ended:
        yield found(code, f"In {steps} of training, no held-out rows were scored.", where)
    elif watcher.steps:
        yield unchecked(code, f"None was seen in the first {steps}; --full watches to the end.")


def _of_losses(losses: Mapping[Site, str | None]) -> Iterator[Outcome]:
    code = "squashed_twice"
    for site, squash in losses.items():
        if squash:
            yield found(code, f"The outputs pass a {squash}, but the loss expects logits.", site)
    if losses:
        yield sound(code, "No softmax or sigmoid directly precedes the loss.")
    else:
        yield unchecked(code, "No loss was seen that applies a softmax or a sigmoid itself.")
