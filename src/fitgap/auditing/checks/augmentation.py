"""Is the randomness in the data where it should be, and fresh?"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fitgap.auditing.data.probing import Pair, Probe, Reads
from fitgap.auditing.records import Outcome, found, sound, unchecked
from fitgap.auditing.watching.loaders import Reading
from fitgap.auditing.watching.places import Site
from fitgap.auditing.watching.timeline import Source

_ALIKE = "all the rows of a batch are altered alike, and each batch differently"
_FEWEST_ROWS, _COLUMNS = 6, 6


def of_validation(reading: Reading | None, source: Source | None) -> Iterator[Outcome]:
    code = "validation_augmented"
    rounds = [each for each in source.rounds if each.sample is not None][-2:] if source else []
    samples = [each.sample for each in rounds if each.sample is not None]
    compared = len(samples) == 2 and samples[0].shape == samples[1].shape
    steady = compared and all(map(np.array_equal, rounds[0].batches, rounds[1].batches))
    probe = reading.probe if reading else None
    # Test-time augmentation runs each batch several times, and averages.
    averages = bool(probe and rounds and rounds[-1].rows >= 2 * len(probe.rows))
    if (
        reading
        and probe
        and (differing := probe.reads[0].differing)
        and (probe.workers or not steady)
    ):
        item = probe.item(differing[0])
        what = "one validation batch" if item is None else f"validation item {item}"
        yield found(code, f"Two reads of {what} differ.", reading.loader.where)
    elif source and compared and not (source.derived or averages) and _are_variants(*samples):
        yield found(
            code, "The same validation rows reached the model altered in two rounds.", source.site
        )
    elif steady:
        yield sound(code, "Two rounds of validation gave the model the very same values.")
    elif probe:
        yield sound(code, "Two reads of each validation item tried are the same.")
    elif source and len(source.rounds) > 1:
        yield unchecked(code, "Validation takes other rows each round, and has no dataset to read.")


def repeats(readings: Sequence[Reading]) -> Iterator[Outcome]:
    """`readings` are the first epochs of training."""
    code = "augmentation_repeats"
    if not readings:
        yield unchecked(code, "Training uses no DataLoader, so its draws cannot be replayed.")
    for loader in dict.fromkeys(each.loader for each in readings):
        own = [each for each in readings if each.loader is loader]
        if not (probes := [each.probe for each in own if each.probe]):
            yield unchecked(code, f"The training loader was not read apart: {own[0].unprobed}.")
        elif evidence := _repetition(probes, own[0].persistent):
            yield found(code, evidence, loader.where)
        elif not probes[0].reads[0].differing:
            yield sound(code, "The training items have no random draws.")
        elif len(probes) > 1 or own[0].persistent:
            yield sound(code, "Each worker and epoch tried makes draws of its own.")
        else:
            yield unchecked(code, "A second epoch of training never began.")


def per_batch(
    readings: Sequence[Reading],
    altered: Sequence[Pair],
    where: Site | None,
    transforms: Mapping[str, Site],
) -> Iterator[Outcome]:
    """`altered` has batches as the loader gave them and as the model got them."""
    code = "one_draw_per_batch"
    for name, site in transforms.items():
        yield found(code, f"torchvision's {name} is called on a whole batch, and draws once.", site)
    probe = readings[0].probe if readings else None
    if probe and _one_draw_each(probe.collatings()):
        evidence = f"In the collate_fn, {_ALIKE}."
        yield found(code, evidence, readings[0].loader.where)
    elif not transforms and _one_draw_each(altered):
        evidence = f"After the loader, {_ALIKE}."
        yield found(code, evidence, where)
    elif readings:
        yield sound(code, "No flip, shift or scaling was shared by the rows of a batch.")
    else:
        yield unchecked(code, "Training uses no DataLoader, so its batches have no known original.")


def _repetition(probes: Sequence[Probe], persistent: bool) -> str | None:
    first, *others = probes[0].reads
    if first.reseeded:
        return f"Every training item starts {first.reseeded[0]} again from one seed."
    if not first.differing:
        return None
    if others and (shared := _shared(first, others[0])):
        return f"Two workers make the same draws{shared.rstrip()}."
    for earlier, later in combinations(probes, 2):
        if (
            earlier.workers
            and not persistent
            and (shared := _shared(earlier.reads[0], later.reads[0]))
        ):
            return f"Workers make the same draws in each epoch{shared.rstrip()}."
        stuck = [name for name in first.ends if earlier.starts[name] == later.starts.get(name)]
        if stuck and not earlier.workers:
            return f"Two epochs start from the same state of {stuck[0]}, which the items draw from."
    return None


def _shared(one: Reads, other: Reads) -> str:
    """Empty if they drew apart."""
    names = [name for name, end in one.ends.items() if other.ends.get(name) == end]
    alike = (one.first, one.second) == (other.first, other.second) and len(one.differing) > 3
    return f", from copies of {names[0]}" if names else " " * alike


def _are_variants(first: NDArray[Any], second: NDArray[Any]) -> bool:
    """Whether each row of one is its namesake in the other, but changed. A new sample is not."""
    first, second = first.astype(np.float64), second.astype(np.float64)
    changed = ~np.isclose(first, second, 1e-3, 1e-5, equal_nan=True).all(axis=1)
    if len(first) < _FEWEST_ROWS or not changed.any():
        return False
    # Noise keeps values in their places; flips and shifts keep the values.
    for a, b in ((first, second), (np.sort(first), np.sort(second))):
        distances = np.array([np.abs(b - row).sum(axis=1) for row in a])
        own = distances.diagonal().copy()
        np.fill_diagonal(distances, np.inf)
        if (own < distances.min(axis=1)).mean() > 0.6:
            return True
    return False


def _one_draw_each(pairs: Sequence[Pair]) -> bool:
    """If so, each column that comes out is one column that went in, rescaled, for all its rows."""
    pairs = [
        (a.astype(np.float64), b.astype(np.float64))
        for a, b in pairs
        if len(a) == len(b) >= _FEWEST_ROWS
    ]
    if len(pairs) < 2 or len({(a.shape[1], b.shape[1]) for a, b in pairs}) > 1:
        return False
    columns = np.argsort(-pairs[0][1].std(axis=0), kind="stable")[:_COLUMNS]
    maps = [_column_map(before, after[:, columns], columns) for before, after in pairs]
    known = np.array([each for each in maps if each is not None])
    if len(known) < max(2, len(maps) / 2):
        return False
    moved, rescaled = (
        not np.allclose(known[:, part], known[0, part], 1e-2, 1e-2) for part in (0, slice(1, 3))
    )
    # Standardising a batch by its own statistics also rescales each differently.
    spreads = [(np.ptp(after), after.std()) for _, after in pairs]
    return moved or (rescaled and bool((np.ptp(spreads, axis=0) > 1e-4).all()))


def _column_map(
    before: NDArray[Any], after: NDArray[Any], columns: NDArray[Any]
) -> NDArray[Any] | None:
    """The source, scale and offset of each column; None unless most have one."""
    centred, wanted = before - before.mean(axis=0), after - after.mean(axis=0)
    norms, own = np.linalg.norm(centred, axis=0) + 1e-30, np.linalg.norm(wanted, axis=0) + 1e-30
    likeness = (wanted.T @ centred) / np.outer(own, norms)
    each = np.arange(len(columns))
    in_place = (columns < before.shape[1]) & (likeness[each, columns % before.shape[1]] > 0.9999)
    sources = np.where(in_place, columns, likeness.argmax(axis=1))
    if (likeness[each, sources] < 0.9999).any():
        return None
    scales = own / norms[sources]
    return np.array(
        [sources * 100, scales, after.mean(axis=0) - scales * before.mean(axis=0)[sources]]
    )
