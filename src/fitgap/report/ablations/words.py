"""What the terminal, the page and a notebook all say of an attribution."""

import math
from collections.abc import Iterator
from itertools import combinations

from fitgap.ablation.procedure import Ablating, Ablation
from fitgap.attribution.intervals import Estimate
from fitgap.attribution.seeds import NEGLIGIBLE, stands_out
from fitgap.wording import counted, joined

COLUMNS = ("Factor", "Gain", "95% interval", "Alone", "If removed", "")


def plan(study: Ablating) -> str:
    seeds, kept = len({each.seed for each in study.wanted}), len(study.scores)
    said = f"{counted(len(study.wanted), 'training')} over {counted(seeds, 'seed')}"
    return f"{said}: {kept:,} already finished, {len(study.left):,} to run" if kept else said


def amount(found: Ablation, value: float, sign: str = "") -> str:
    """With enough decimals for the largest gain."""
    size = max(abs(each.gain.value) for each in found.effects.values()) or abs(found.baseline) or 1
    if not 1e-6 < size < 1e12:
        return f"{value:{sign}z.3e}"
    return f"{value:{sign}z,.{max(0, 2 - math.floor(math.log10(size)))}f}"


def interval(found: Ablation, estimate: Estimate) -> str:
    low, high = estimate.interval
    return f"[{amount(found, low)}, {amount(found, high)}]" if math.isfinite(low) else "unknown"


def direction(found: Ablation) -> str:
    return f"{found.score} ({'higher' if found.maximize else 'lower'} is better)"


def outcome(found: Ablation) -> str:
    before, after = amount(found, found.baseline), amount(found, found.final)
    return f"With every factor on, {direction(found)} went from {before} to {after}."


def verdict(found: Ablation) -> str:
    said = [
        f"{joined(names)} {reading}"
        for reading in ("helped", "hurt")
        if (names := [name for name, each in found.effects.items() if each.reading == reading])
    ]
    return f"{'; '.join(said)}." if said else "No factor is shown to have helped."


def rows(found: Ablation) -> Iterator[tuple[str, ...]]:
    for name, each in found.effects.items():
        gain, *views = (
            amount(found, e.value, "+") for e in (each.gain, each.alone, each.if_removed)
        )
        yield name, gain, interval(found, each.gain), *views, each.reading


def pairs(found: Ablation) -> Iterator[tuple[str, str, Estimate]]:
    for first, second in combinations(found.effects, 2):
        yield first, second, found.effects[first].interactions[second]


def notes(found: Ablation) -> Iterator[str]:
    if found.direction_assumed:
        yield f"The name {found.score} does not say that lower is better. If it is not, maximize."
    every = list(pairs(found))
    for first, second, each in every:
        if stands_out(each, len(found.seeds), among=len(every)):
            how = "more" if each.value > 0 else "less"
            yield (
                f"Together, {first} and {second} gain {amount(found, abs(each.value))} {how} than "
                f"the sum of their parts {interval(found, each)}."
            )
    for name, effect in found.effects.items():
        if effect.more_seeds:
            more = counted(effect.more_seeds, "more seed")
            yield f"To decide on {name}, run about {more}."
        elif effect.more_seeds is None:
            yield f"The gain of {name} is too small beside its noise for 1,000 seeds to decide."
    if any(effect.reading == "no detectable effect" for effect in found.effects.values()):
        yield f"No detectable effect means within {NEGLIGIBLE:.0%} of the baseline's score."
    if found.seeds_alike:
        yield "Every seed gave the same scores, so the intervals show no luck. Is the seed used?"
    if not found.exact:
        yield "With so many factors, gains are from sampled orders; the intervals allow for that."


def failures(found: Ablation) -> Iterator[str]:
    if found.failures:
        spoilt = len({each.seed for each in found.failures})
        yield (
            f"{counted(len(found.failures), 'training')} failed. The figures leave out "
            f"{counted(spoilt, 'seed')} whole, so they flatter any setting that causes failures."
        )
    yield from (f"{each.which}: {each.reason}" for each in found.failures)


def as_text(found: Ablation) -> str:
    table = [COLUMNS, *rows(found)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in table)
    return "\n".join(
        [f"{outcome(found)} {verdict(found)}", *lines, *notes(found), *failures(found)]
    )
