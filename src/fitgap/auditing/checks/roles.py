"""Tell validation from the other reasons to run a model without learning."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fitgap.auditing.data.fingerprints import NONE, Prints
from fitgap.auditing.data.origins import Origins, origins
from fitgap.auditing.watching.loaders import Reading
from fitgap.auditing.watching.places import Side
from fitgap.auditing.watching.timeline import Run, Source

_FEWEST_ROWS = 3  # fewer are a trial of shapes, or a demonstration


@dataclass
class Scoring:
    """A source, beside what its run trained on."""

    run: Run
    trained: Prints  # its batches, joined
    source: Source

    @property
    def side(self) -> Side | None:
        return self.source.side or self.source.site.side(
            each.site for each in self.run.first.values()
        )

    @cached_property
    def batches(self) -> list[Prints]:
        rounds = self.source.later_rounds[:2]
        return max(rounds, key=lambda each: len(each.batches)).batches

    @cached_property
    def seen(self) -> list[np.ndarray[tuple[int, ...], np.dtype[np.bool_]]]:
        """For each batch, which rows were trained on."""
        flags = np.isin(np.concatenate([NONE, *self.batches]), self.trained)
        return np.split(flags, np.cumsum([len(each) for each in self.batches])[:-1])

    @cached_property
    def stored(self) -> tuple[Origins, Origins] | None:
        """The origins of the training rows, and of these."""
        trained = origins_of(self.run.readings[0]) if self.run.readings else None
        own = origins_of(self.source.reading) if trained and self.source.reading else None
        return (trained, own) if trained and own else None

    @cached_property
    def covers_training(self) -> bool:
        """Whether it holds about every training row."""
        if self.stored and np.isin(self.stored[0].places, self.stored[1].places).mean() > 0.95:
            return True
        trained = np.unique(self.trained)
        own = np.concatenate([NONE, *self.batches])
        varied = len(np.unique(own)) > len(own) / 2  # else any sample would cover it
        return bool(varied and len(trained) and np.isin(trained, own).mean() > 0.95)

    @property
    def is_masked(self) -> bool:
        """As on a graph: every row is trained on and scored, and the loss picks among them."""
        first = len(self.run.batches[0]) if self.run.batches else 0
        is_whole = [len(each) for each in self.batches] == [first]
        return (
            is_whole
            and not self.source.reading
            and self.covers_training
            and self.source.site.has_masks
        )

    @property
    def is_held_out(self) -> bool:
        """Whether it is meant to be. If it is not in fact, that is the finding."""
        if self.side:
            return self.side == "val"
        seen = np.concatenate(self.seen)
        if self.is_masked:
            return True
        same_size = bool(self.stored) and len({len(each.places) for each in self.stored or ()}) == 1
        return not (seen.all() and self.covers_training) and not (same_size and seen.mean() > 0.3)


def validations(run: Run) -> list[Scoring]:
    """Those that were scored most often come first."""
    trained = np.concatenate([NONE, *run.batches])
    scorings = [
        Scoring(run, trained, each)
        for each in run.sources.values()
        if each.reaches_the_end
        and not each.is_part_of_steps
        and max(one.rows for one in each.rounds) >= _FEWEST_ROWS
        and (each.rounds[-1].step or each.reading or each.side == "val")
    ]
    held = [each for each in scorings if each.is_held_out]
    # Beside rows that are held out, a nameless sample of training rows is there for comparison.
    fresh = [each for each in held if each.side or not np.concatenate(each.seen).all()]
    return sorted(fresh or held, key=lambda each: -len(each.source.rounds))


def origins_of(reading: Reading) -> Origins | None:
    return origins(reading.probe.dataset, reading.probe.rows) if reading.probe else None
