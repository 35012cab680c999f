"""Does dropout act, and in the right place?"""

import inspect
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress

from torch import nn

from fitgap.auditing.records import Outcome, found, sound, unchecked
from fitgap.auditing.watching.passes import Model
from fitgap.auditing.watching.places import Site
from fitgap.auditing.watching.tracing import Drop, Tracer
from fitgap.authorship import is_users
from fitgap.remedies.flow import is_dropout

_TRACED = "dropout_on_output", "dropout_unused", "dropout_before_batchnorm", "dropout_ignores_eval"


def stray_drops(tracer: Tracer) -> list[Drop]:
    """Those that acted in a model that was in eval mode, and that no mode could have reached."""
    return [
        drop
        for drop in tracer.drops
        if drop.acts and drop.used and not drop.during.training and not drop.during.learnt
        if (
            _name(drop.module, drop.during.model) is None
            if is_dropout(drop.module)
            else not drop.module_trains
        )
    ]


def in_eval_mode(tracer: Tracer, was_seen: bool) -> Iterator[Outcome]:
    code = "dropout_ignores_eval"
    for drop in stray_drops(tracer):
        what = (
            "An nn.Dropout that is no part of the model"
            if is_dropout(drop.module)
            else "A call of dropout"
        )
        yield found(code, f"{what} dropped {drop.rate:.0%} of its units in eval mode.", drop.site)
    if was_seen:
        yield sound(code, "No dropout acted in a module that was in eval mode.")
    elif any(not is_dropout(drop.module) for drop in tracer.drops):
        yield unchecked(code, "The model calls dropout as a function, but never ran in eval mode.")


def in_training(
    models: Mapping[Model, Site],
    tracer: Tracer,
    called: Collection[int],
    made_at: Mapping[int, Site],
) -> Iterator[Outcome]:
    """`models` are those that were trained, each with the place that calls it."""
    if any(model.compiled for model in models):
        why = "The model is compiled, which hides its calls. Audit it once without compiling."
        yield from (unchecked(code, why) for code in _TRACED)
        return
    drops = [drop for drop in tracer.drops if drop.during.learnt]

    def place(drop: Drop) -> Site:
        """In a Sequential, the call is not the user's line, but the declaration is."""
        in_forward = drop.site.calls[:1] != drop.during.site.calls[:1]
        return drop.site if in_forward else made_at.get(id(drop.module), drop.site)

    for drop in drops:
        name = _name(drop.module, drop.during.model) if is_dropout(drop.module) else None
        what = f"Dropout {name!r}" if name else "A call of dropout"
        if not drop.acts:
            if not is_dropout(drop.module) and drop.module_trains and drop.site != drop.during.site:
                evidence = (
                    f"{what} has training=False while its module trains, so it drops nothing."
                )
                yield found("dropout_unused", evidence, drop.site)
            continue
        if not drop.used:
            yield found(
                "dropout_unused", f"{what} runs, but its result is thrown away.", place(drop)
            )
        if "loss" in drop.reaches:
            evidence = f"{what} zeroes {drop.rate:.0%} of the outputs that go to the loss."
            yield found("dropout_on_output", evidence, place(drop))
        if "batch norm" in drop.reaches:
            yield found("dropout_before_batchnorm", f"{what} feeds a batch norm.", place(drop))
    by_function = {id(drop.module) for drop in drops}
    for model, site in models.items():
        for name, module in _never_called(model.whole, called, by_function):
            evidence = f"Dropout {name!r} has a rate of {module.p:g}, but training never calls it."
            yield found("dropout_unused", evidence, made_at.get(id(module), site))

    none = "The model calls no dropout of torch's." * (not drops)
    yield sound("dropout_unused", none or "Every dropout is called, and its result is used.")
    yield sound("dropout_on_output", none or "A layer follows every dropout.")
    yield sound("dropout_before_batchnorm", none or "No dropout feeds a batch norm directly.")
    if all(
        is_dropout(drop.module) and _name(drop.module, drop.during.model) is not None
        for drop in drops
    ):
        yield sound(
            "dropout_ignores_eval", none or "All dropout is in modules, which eval() reaches."
        )


def _never_called(
    whole: nn.Module, called: Collection[int], by_function: Collection[int]
) -> Iterator[tuple[str, nn.Module]]:
    for name, module in whole.named_modules():
        if is_dropout(module) and module.p and id(module) not in called:
            owners = _owners(whole, name)
            holder = next(
                (each for each in owners if not isinstance(each, nn.ModuleList | nn.ModuleDict)),
                whole,
            )
            ran = any(id(each) in called for each in holder.modules())
            is_optional = any("drop" in key and flag is False for key, flag in vars(holder).items())
            # Attention often takes only the rate from such a module; libraries know their own.
            if (
                ran
                and not is_optional
                and id(holder) not in by_function
                and _is_users_class(holder)
            ):
                yield name, module


def _owners(whole: nn.Module, name: str) -> Sequence[nn.Module]:
    parts = name.split(".")
    return [whole.get_submodule(".".join(parts[:end])) for end in reversed(range(len(parts)))]


def _is_users_class(module: nn.Module) -> bool:
    with suppress(AttributeError):
        return is_users(inspect.unwrap(type(module).__init__).__code__.co_filename)
    return False


def _name(module: nn.Module, model: Model) -> str | None:
    every = (pair for part in (model.whole, model.module) for pair in part.named_modules())
    return next((name for name, each in every if each is module), None)
