"""One training of a user's, and how it ended."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from fitgap.attribution.shapley import Combination

Factors = Mapping[str, tuple[Any, Any]]  # (off, on)


@dataclass(frozen=True)
class Training:
    seed: int
    on: Combination

    def settings(self, factors: Factors) -> dict[str, Any]:
        return {name: values[name in self.on] for name, values in factors.items()}


@dataclass(frozen=True)
class Score:
    name: str
    value: float


@dataclass(frozen=True)
class Failure:
    seed: int
    settings: dict[str, Any]
    reason: str

    @property
    def which(self) -> str:
        return ", ".join(
            [f"seed {self.seed}", *(f"{k}={v!s:.40}" for k, v in self.settings.items())]
        )


class Trainer(Protocol):
    """Whatever trains. An exception from `train` is that training's failure."""

    def kept(self, seed: int, settings: dict[str, Any]) -> Score | None:
        """The score of an earlier run, if it still holds."""

    def train(self, seed: int, settings: dict[str, Any]) -> Any:
        """Possibly in another thread or process, so it keeps nothing."""

    def keep(self, seed: int, settings: dict[str, Any], outcome: Any) -> Score:
        """Read the outcome of `train`, and save it if it is a finite score."""
