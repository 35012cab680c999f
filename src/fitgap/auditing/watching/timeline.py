"""Sort passes into training, and rounds of scoring. Memory stays bounded."""

from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from fitgap.auditing.data.fingerprints import Prints
from fitgap.auditing.watching.loaders import Reading
from fitgap.auditing.watching.passes import Model, Pass
from fitgap.auditing.watching.places import Side, Site

MOST_ROWS = 1_000_000

_FULL_ROUNDS, _MOST_ROUNDS, _MOST_SOURCES = 3, 5000, 24
_EVERY_STEP = 5  # a loop may take this many backward passes for one batch


@dataclass
class Round:
    """A source's passes between two steps. Only the first few rounds keep `batches`."""

    step: int
    weights: int
    sample: NDArray[Any] | None
    opening: int  # a print of its first batch
    beside_training: bool
    batches: list[Prints] = field(default_factory=list)
    rows: int = 0
    losses: float = 0.0
    scored: int = 0


@dataclass(eq=False)
class Source:
    """Data that one place in the script shows to a model without learning from it."""

    site: Site
    reading: Reading | None
    side: Side | None
    derived: bool
    rounds: list[Round] = field(default_factory=list)
    live: dict[str, Pass] = field(default_factory=dict)  # the first pass with each thing on
    depends_on_mode: bool = False
    reaches_the_end: bool = False

    @property
    def later_rounds(self) -> list[Round]:
        """Before the first step, a pass may be only a trial of shapes or of a few batches."""
        return [each for each in self.rounds if each.step] or self.rounds

    @property
    def is_part_of_steps(self) -> bool:
        """As a teacher's passes are: at nearly every step, on ever new rows."""
        pairs = list(zip(self.rounds[:40], self.rounds[1:], strict=False))
        within = sum(
            b.step - a.step <= _EVERY_STEP and a.opening != b.opening and b.beside_training
            for a, b in pairs
        )
        return within > len(pairs) / 2


@dataclass
class Run:
    """One training: a script that cross-validates has several."""

    first_step: int = 0
    steps: int = 0
    batches: list[Prints] = field(default_factory=list)
    rows: int = 0
    readings: list[Reading] = field(default_factory=list)
    first: dict[Model, Pass] = field(default_factory=dict)  # the first pass that each learnt from
    lapses: dict[Model, Pass] = field(default_factory=dict)  # the first of an update in eval mode
    sources: dict[object, Source] = field(default_factory=dict)
    _latest: dict[Model, Pass] = field(default_factory=dict)
    _sites: set[Site] = field(default_factory=set)
    _entries: set[int] = field(default_factory=set)
    _ends: set[int] = field(default_factory=set)
    _sizes: set[int] = field(default_factory=set)

    def add(self, passes: list[Pass]) -> bool:
        """`passes` are all that came between two steps. Says whether a round has just begun."""
        if learnt := [each for each in passes if each.learnt]:
            self._learn(learnt)
        if len(learnt) == len(passes):
            return False
        begun, source, before = False, None, None
        turns: dict[Site, list[Reading | None]] = {}
        for each in (each for each in passes if not (each.learnt or self._was_skipped(each))):
            if self._is_entry(each.model) and (source := self._source(each, turns)):
                begun |= self._score(source, each)
                if before and before.model not in self.first and not self._is_entry(before.model):
                    source.derived = True  # through a frozen model
                    _join(source, before)
            if source and (each.model in self.first or self._is_entry(each.model)):
                source.reaches_the_end |= each.model.shapes in self._ends or not self.first
                _join(source, each)
            before = each
        return begun

    def _was_skipped(self, each: Pass) -> bool:
        """A batch of training whose loss was not used, as when it is NaN."""
        as_usual = each.reading.trains if each.reading else each.site in self._sites
        return each.may_learn and each.training and as_usual

    def _is_entry(self, model: Model) -> bool:
        """Whether training gives its rows to this model first, or to one like it."""
        return model.marker is not None and (model.shapes in self._entries or not self._entries)

    def _learn(self, passes: list[Pass]) -> None:
        self.steps += 1
        weighing = [each for each in passes if each.model.marker is not None]
        if weighing:
            entry = weighing[0]
            self._sites.add(entry.site)
            self._entries.add(entry.model.shapes)
            self._ends.add(weighing[-1].model.shapes)
            self._sizes = {len(each.rows) for each in weighing}
            if self.rows < MOST_ROWS and not entry.derived:
                self.batches.append(entry.rows)
                self.rows += len(entry.rows) or 1
        for each in passes:
            self.first.setdefault(each.model, each)
            if (reading := each.reading) and not reading.trains:
                reading.trains = True
                self.readings += [reading] * (len(self.readings) < 8)
            self._note_mode(each)

    def _note_mode(self, each: Pass) -> None:
        """An attack uses eval mode within an update that also has a pass in training mode."""
        last = self._latest.get(each.model)
        if last and last.update < each.update and last.off and not last.on:
            self.lapses.setdefault(each.model, last)
        if not (last and last.update == each.update and last.on):
            self._latest[each.model] = each

    def _source(self, each: Pass, every: dict[Site, list[Reading | None]]) -> Source | None:
        """One line of code may score several loaders in turn."""
        turns = every.setdefault(each.site, [])
        reading = None if each.reading and each.reading.trains else each.reading
        if not turns or reading not in (None, turns[-1]):
            turns.append(reading)
        reading = turns[-1]
        key = each.site, len(turns)
        if key not in self.sources and len(self.sources) < _MOST_SOURCES:
            side = reading.loader.side if reading else each.side
            self.sources[key] = Source(each.site, reading, side, each.derived)
        return self.sources.get(key)

    def _score(self, source: Source, each: Pass) -> bool:
        rounds, step = source.rounds, each.step - self.first_step
        begins = not rounds or rounds[-1].step != step
        if begins:
            beside = each.reading.trains if each.reading else each.training
            beside |= len(each.rows) in self._sizes
            sample = each.sample if len(rounds) < _FULL_ROUNDS else None
            del rounds[_MOST_ROUNDS:]
            rounds.append(Round(step, each.weights, sample, hash(each.rows.tobytes()), beside))
        now = rounds[-1]
        if len(rounds) <= _FULL_ROUNDS and now.rows < MOST_ROWS:
            now.batches.append(each.rows)
        now.rows += len(each.rows)
        return begins


def _join(source: Source, each: Pass) -> None:
    source.depends_on_mode |= bool(each.on or each.off)
    for kind in each.on:
        source.live.setdefault(kind, each)
    if each.loss is not None and source.rounds:
        source.rounds[-1].losses += each.loss * max(1, len(each.rows))
        source.rounds[-1].scored += max(1, len(each.rows))
