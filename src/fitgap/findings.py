"""Something that the user should know about their data or their training."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Finding:
    """A `fault` makes the scores wrong or doubtful; `advice` does not."""

    code: str
    severity: Literal["fault", "advice"]
    message: str
    fix: str
    where: str | None = None
