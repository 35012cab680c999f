"""Is weight decay what the script means it to be?"""

import difflib
import inspect
import linecache
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from numbers import Real
from typing import Any

from torch import nn, optim

from fitgap.auditing.records import Outcome, found, sound
from fitgap.auditing.watching.watcher import Optimiser
from fitgap.remedies.weight_decay import decaying_weights
from fitgap.wording import listed

_ADAMS = optim.Adam, optim.Adamax, optim.NAdam, optim.RAdam
_MEANS_DECAY = re.compile(
    r"wd|l2(reg|penalty|lambda|decay)?|(w|weights?)?decay(rate|factor|value)?"
)
_STEPS, _NEGLIGIBLE = 1000, 0.001


def check(seen: Optimiser, models: Iterable[nn.Module]) -> Iterator[Outcome]:
    optimiser, where, models = seen.optimiser, seen.where, list(models)
    kind, groups = type(optimiser).__name__, optimiser.param_groups
    for number, group in enumerate(groups):
        for key in (key for key in group if _is_ignored_decay(key, group, seen)):
            evidence = (
                f"Parameter group {number} sets {key!r} to {group[key]:g}, which {kind} never "
                f"reads; its decay is {group.get('weight_decay', 0):g}."
            )
            yield found("decay_setting_ignored", evidence, where)
    yield sound("decay_setting_ignored", "No parameter group has a key that only looks like decay.")

    decaying = [
        (g, rate)
        for g, rate in zip(groups, seen.rates, strict=False)
        if g.get("weight_decay") and g["params"]
    ]
    none = "There is no weight decay." * (not decaying)
    shrinking = []
    for group, rate in decaying:
        strength = float(group["weight_decay"])
        rate = max(rate, *(float(group.get(key, 0)) for key in ("initial_lr", "max_lr")))
        decoupled = isinstance(optimiser, optim.AdamW) or group.get("decoupled_weight_decay")
        if isinstance(optimiser, _ADAMS) and not decoupled:
            evidence = (
                f"{kind}'s weight_decay of {strength:g} is an L2 penalty, not decoupled decay."
            )
            yield found("decay_coupled_with_adam", evidence, where)
        elif decoupled or isinstance(optimiser, optim.SGD):
            share = _STEPS * rate * strength / (1 - min(group.get("momentum", 0), 0.999))
            shrinking.append((share, rate, strength))
    if shrinking and (most := max(shrinking))[0] < _NEGLIGIBLE:
        evidence = (
            f"{kind} at a rate of {most[1]:g} and a decay of {most[2]:g} shrinks weights "
            f"{100 * most[0]:.2g}% in {_STEPS:,} steps."
        )
        yield found("decay_negligible", evidence, where)
    yield sound(
        "decay_coupled_with_adam", none or f"{kind} does not mix decay into Adam's gradient."
    )
    yield sound("decay_negligible", none or "The decay is strong enough to act.")

    names = {id(each): name for model in models for name, each in model.named_parameters()}
    meant = {id(each) for model in models for each in decaying_weights(model).values()}
    vectors = [
        names.get(id(each), f"a tensor of shape {tuple(each.shape)}")
        for group, _ in decaying
        for each in group["params"]
        if each.requires_grad and id(each) not in meant and (id(each) in names or each.ndim < 2)
    ]
    if vectors:
        evidence = f"Decay shrinks biases or norms: {listed(vectors, 8)}."
        yield found("decay_on_norm_or_bias", evidence, where)
    yield sound("decay_on_norm_or_bias", none or "Norms and biases are exempt from decay.")


def _is_ignored_decay(key: Any, group: dict[str, Any], seen: Optimiser) -> bool:
    value, bare = group[key], re.sub(r"[\W_]", "", str(key).lower())
    if key in seen.optimiser.defaults or isinstance(value, bool) or not isinstance(value, Real):
        return False
    is_typo = len(bare) < 14 and difflib.get_close_matches(bare, ["weightdecay"], 1, 0.8)
    if not (_MEANS_DECAY.fullmatch(bare) or is_typo) or value == group.get("weight_decay"):
        return False
    # The script, or an optimiser of its own, may read the key itself.
    texts = ["".join(linecache.getlines(code.co_filename)) for code, _ in seen.where.calls]
    with suppress(OSError, TypeError):
        texts.append(inspect.getsource(type(seen.optimiser)))
    read = rf"""\[["']{re.escape(key)}["']\](?! *=[^=])|get\(["']{re.escape(key)}["']"""
    return not any(re.search(rf"(group|\bp?g)\w*(\[\d+\])?\.?({read})", text) for text in texts)
