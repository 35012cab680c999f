"""How much of a study is done, in the engine's measure of work."""

from collections.abc import Callable

Progress = Callable[[str, float], None]


class Meter:
    """`progress` hears the stage and the share done."""

    def __init__(self, expected: float, progress: Progress) -> None:
        self._progress, self._done, self._expected = progress, 0.0, expected

    def allow_for(self, work: float) -> None:
        """Called with what is about to start, in case it is more than was expected."""
        self._expected = max(self._expected, self._done + work * 1.05)

    def advance(self, stage: str, work: float) -> None:
        self._done += work
        self._progress(stage, min(1.0, self._done / self._expected))
