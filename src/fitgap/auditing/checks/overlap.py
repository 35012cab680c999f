"""Are validation rows also training rows, beyond what chance would give?"""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from fitgap.auditing.checks.roles import Scoring
from fitgap.auditing.data.fingerprints import NONE, Prints
from fitgap.auditing.data.origins import Origins
from fitgap.auditing.records import Outcome, found, sound, unchecked
from fitgap.wording import counted

CODE = "train_validation_overlap"


def check(scoring: Scoring) -> Iterator[Outcome]:
    source, run = scoring.source, scoring.run
    where = source.reading.loader.where if source.reading else source.site
    if not run.steps:
        return
    if scoring.covers_training and source.side != "val":
        yield unchecked(
            CODE, "All rows go through the model together, so any split is made after it."
        )
        return
    if scoring.stored and (outcome := of_stored(*scoring.stored, where)):
        yield outcome
        if outcome.state == "found":
            return
    batches = scoring.batches
    if not source.reading and not any(0 < each.mean() < 1 for each in scoring.seen if len(each)):
        # One loop over both splits gives batches that are wholly of one or of the other.
        apart = [rows for rows, seen in zip(batches, scoring.seen, strict=True) if not seen.all()]
        batches = apart if apart and source.side != "val" else batches
    own, trained = np.concatenate([NONE, *batches]), scoring.trained
    outcome = (
        of_contents(trained, _first_epoch(trained, run.batches), own, where)
        if len(own) and len(trained)
        else None
    )
    if outcome and outcome.state != "sound":
        yield outcome
    elif scoring.stored and scoring.stored[1].contents is not None:
        return
    elif not outcome:
        yield unchecked(CODE, "The model's inputs are not tensors of rows that can be compared.")
    elif len(np.unique(trained)) > 0.9 * len(trained):
        seen = f"the {counted(len(trained), 'training row')} seen"
        why = "but those never repeated: they are augmented, or only part of an epoch"
        yield unchecked(CODE, f"No validation row is among {seen}, {why}.")
    else:
        yield outcome


def of_stored(trained: Origins, own: Origins, where: object) -> Outcome | None:
    if shared := int(np.isin(own.places, trained.places).sum()):
        evidence = f"Training reads {shared:,} of the {len(own.places):,} validation items too."
        return found(CODE, evidence, where)
    if trained.contents is None or own.contents is None:
        return None
    return of_contents(trained.contents, trained.contents, own.contents, where)


def of_contents(trained: Prints, once_each: Prints, own: Prints, where: object) -> Outcome:
    """`once_each` are training rows that were read once, so twins among them are natural."""
    shared = int(np.isin(own, trained).sum())
    # As many new rows match by chance as there are training rows with a twin (Good and Turing).
    counts = np.unique(once_each, return_counts=True)[1]
    by_training = len(own) * (1 - (counts == 1).sum() / max(1, len(once_each)))
    twins = len(own) - len(np.unique(own))
    by_validation = (
        2 * (twins + 2) * len(np.unique(trained)) / len(own) if twins < len(own) / 10 else math.inf
    )
    expected, rows = min(by_training, by_validation), f"{len(own):,} validation rows"
    if shared > 1.5 * expected + 3 * math.sqrt(expected) + 2:
        chance = f"; chance would give about {expected:.0f}" * bool(expected >= 1)
        return found(CODE, f"{shared:,} of {rows} are also training rows{chance}.", where)
    if shared > 2:
        return unchecked(
            CODE,
            f"{shared:,} of {rows} equal a training row, but training rows repeat about as often. "
            "If you oversampled or cut windows before splitting, this is a leak.",
        )
    if shared:
        return sound(CODE, f"{shared:,} of {rows} equal a training row, as natural duplicates may.")
    return sound(CODE, f"None of {rows} is a training row.")


def _first_epoch(rows: Prints, batches: Sequence[Prints]) -> Prints:
    """The `rows` of these batches, up to the first batch that holds next to nothing new."""
    is_new = np.zeros(len(rows), bool)
    is_new[np.unique(rows, return_index=True)[1]] = True
    start = 0
    for size in map(len, batches):
        if size and is_new[start : start + size].mean() <= 0.1:
            break
        start += size
    return rows[: max(start, len(batches[0]))]
