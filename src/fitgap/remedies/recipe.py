"""The strength of each remedy."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, fields
from typing import Any


@dataclass(frozen=True)
class Recipe:
    """Zero is off.

    dropout: the share of hidden units dropped, not kept.
    weight_decay: decoupled, as in AdamW: each step multiplies weights by 1 - rate * weight_decay.
    early_stopping: the patience, in validation checks.
    augmentation: for tables, the largest share of another row that mixup blends into a row;
        for images, the strength of their transforms.
    """

    dropout: float = 0.0
    weight_decay: float = 0.0
    early_stopping: int = 0
    augmentation: float = 0.0

    @staticmethod
    def of(strengths: Mapping[str, Any]) -> "Recipe":
        return Recipe(**strengths)

    @property
    def remedies(self) -> tuple[str, ...]:
        """The remedies that are on."""
        return tuple(remedy for remedy in REMEDIES if getattr(self, remedy))

    def only(self, remedies: Collection[str]) -> "Recipe":
        return Recipe.of({remedy: getattr(self, remedy) for remedy in remedies})


REMEDIES = tuple(field.name for field in fields(Recipe))
