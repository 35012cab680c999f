"""A Python function as a trainer."""

import inspect
import math
from collections.abc import Callable, Mapping
from typing import Any

from fitgap.ablation.shelf import Shelf
from fitgap.ablation.trainings import Factors, Score
from fitgap.curves.stopper import as_number
from fitgap.errors import InputError
from fitgap.jobs import inputs
from fitgap.jobs.contents import home_of, marks_of


class Function:
    def __init__(
        self, train: Callable[..., Any], factors: Factors, score: str | None, shelf: Shelf | None
    ) -> None:
        if not callable(train):
            raise InputError(f"Give a function train(seed, **settings), not {train!r:.60}.")
        self._train, self._score, self._shelf = train, score, shelf
        signature = inspect.signature(train)
        seed = signature.parameters.get("seed")
        self._by_name = seed is not None and seed.kind != seed.POSITIONAL_ONLY
        try:
            self._call(signature.bind, 0, dict(factors))
        except TypeError as error:
            raise InputError(f"The function must take a seed and each factor: {error}.") from error
        self._marks = self._inputs() if shelf else {}

    def kept(self, seed: int, settings: dict[str, Any]) -> Score | None:
        record = self._shelf.read(self._key(seed, settings)) if self._shelf else {}
        holds = "value" in record and record["inputs"].items() <= self._marks.items()
        return Score(record["name"], record["value"]) if holds else None

    def train(self, seed: int, settings: dict[str, Any]) -> float:
        try:
            returned = self._call(self._train, seed, settings)
        except SystemExit as error:
            raise InputError(f"It called sys.exit({error.code!r}).") from error
        if isinstance(returned, Mapping):
            if self._score not in returned:
                raise InputError(f"It returned {list(returned)}: choose one with score=.")
            returned = returned[self._score]
        return as_number(returned, "score that it returns")

    def keep(self, seed: int, settings: dict[str, Any], outcome: float) -> Score:
        score = Score(self._score or "score", outcome)
        if self._shelf and math.isfinite(outcome):
            record = {"seed": seed, "settings": {k: repr(v)[:200] for k, v in settings.items()}}
            # What a training changes, such as a list of results, is no input of its.
            steady = dict(self._marks.items() & self._inputs().items())
            self._shelf.write(self._key(seed, settings), record | vars(score) | {"inputs": steady})
        return score

    def _call(self, function: Callable[..., Any], seed: int, settings: dict[str, Any]) -> Any:
        return function(seed=seed, **settings) if self._by_name else function(seed, **settings)

    def _key(self, seed: int, settings: dict[str, Any]) -> object:
        return self._score, seed, [(name, marks_of(settings[name])) for name in sorted(settings)]

    def _inputs(self) -> dict[str, str]:
        """With the code beside it. Its own file also holds the call, which may change freely."""
        own = home_of(self._train)
        beside = inputs.stamps(str(each) for each in inputs.code_in(own.parent) if each != own)
        return marks_of(self._train) | inputs.fingerprints(beside)
