"""Were the best weights kept?"""

from collections.abc import Iterator, Sequence

import numpy as np

from fitgap.auditing.records import Outcome, found, sound, unchecked
from fitgap.auditing.watching.saves import Save
from fitgap.auditing.watching.timeline import Source
from fitgap.wording import readable

CODE = "last_weights_saved"

_CLEARLY_WORSE = 0.03


def check(source: Source, saves: Sequence[Save], ended: bool) -> Iterator[Outcome]:
    rounds = [each for each in source.later_rounds if each.scored]
    if not ended:
        yield unchecked(CODE, "The training did not run to its end; --full lets it.")
    elif len(rounds) < 2:
        yield unchecked(
            CODE, "Fewer than two rounds of validation computed a loss that could be seen."
        )
    else:
        losses = np.nan_to_num([each.losses / each.scored for each in rounds], nan=np.inf)
        yield _judged(losses.tolist(), [each.weights for each in rounds], saves)


def _judged(losses: list[float], weights: list[int], saves: Sequence[Save]) -> Outcome:
    best, last = int(np.argmin(losses)), len(losses) - 1
    good = losses[best] + _CLEARLY_WORSE * abs(losses[best])
    if losses[last] <= good:
        return sound(CODE, "Validation loss was about at its lowest at the end.")
    held = [(save, n) for save in saves for n, mark in enumerate(weights) if mark in save.weights]
    if not held:
        return unchecked(
            CODE, "Validation loss rose, but no validated weights were seen to be saved."
        )
    save = held[-1][0]
    if save.path is None:
        return unchecked(CODE, "Validation loss rose, and weights were saved to an unknown place.")
    kept = {each.path: n for each, n in held if each.path and each.path.exists()}
    copied = any(each not in kept for each in save.path.parent.glob("*best*"))
    rounds = sorted({n for _, n in held})
    chooses = len(set(np.diff(rounds).tolist())) > 1 or last not in rounds
    if chooses or copied or any(losses[n] <= good for n in kept.values()):
        return sound(CODE, "Weights from before the end were kept.")
    evidence = (
        f"{save.path.name} has the weights of round {last + 1}, with a validation "
        f"loss of {readable(losses[last])}; round {best + 1} had {readable(losses[best])}."
    )
    return found(CODE, evidence, save.site)
