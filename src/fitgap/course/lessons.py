"""The lessons, in order. Each has a page, an experiment and a measured file of its `name`."""

from dataclasses import dataclass
from pathlib import Path

MEASURED = Path(__file__).parent / "measured"


@dataclass(frozen=True)
class Lesson:
    number: int
    name: str
    title: str
    idea: str

    @property
    def file(self) -> str:
        return f"{self.number}-{self.name}.html"


LESSONS = (
    Lesson(1, "fitting", "Fitting is easy", "A flexible model can fit anything, noise included."),
    Lesson(2, "gap", "The gap", "Only data that the model never saw can tell what it learnt."),
    Lesson(3, "decay", "Weight decay", "Wiggles need large weights, so charge for them."),
    Lesson(
        4, "dropout", "Dropout", "A unit that cannot count on its neighbours must be useful alone."
    ),
    Lesson(
        5, "stopping", "Early stopping", "Networks learn the pattern first and the noise later."
    ),
    Lesson(6, "augmentation", "Augmentation", "Show the network what does not matter."),
    Lesson(7, "attribution", "Predict, then run", "Four remedies went in. Which one did the work?"),
    Lesson(
        8, "medicine", "Prescribe the medicine", "Read the symptoms first, then choose the remedy."
    ),
)
