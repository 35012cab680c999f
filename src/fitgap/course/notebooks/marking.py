"""Run the lab's checks and keep the score."""

from typing import Any

from fitgap.course.notebooks.checks import CHECKS, Hint
from fitgap.course.notebooks.rubric import TASKS
from fitgap.remedies.modules import own_randomness


class Marks:
    """A student's score. Only the latest attempt at each task counts."""

    def __init__(self) -> None:
        self.passed: set[int] = set()

    def check(self, number: int, *answers: Any) -> None:
        """Print a pass or a hint. A wrong answer never raises, so the cells below still run."""
        task, check = TASKS[number - 1], CHECKS[number]
        self.passed.discard(number)
        try:
            with own_randomness(0):  # the same answer always gets the same mark
                check(*answers)
        except NotImplementedError:
            said = "not answered yet."
        except Hint as hint:
            said = f"not yet. {hint}"
        except Exception as error:
            said = f"not yet. Trying your answer raised {type(error).__name__}: {error}"
        else:
            self.passed.add(number)
            said = f"passed, {task.points} points."
        print(f"Task {number}: {said}")

    @property
    def points(self) -> int:
        return sum(TASKS[number - 1].points for number in self.passed)

    def report(self) -> None:
        """Print each task's points and the total."""
        for number, task in enumerate(TASKS, 1):
            earned = task.points * (number in self.passed) if task.automatic else "?"
            print(f"{number}  {task.title:<28}{earned:>3} of {task.points}")
        checked = sum(task.points for task in TASKS if task.automatic)
        written = sum(task.points for task in TASKS) - checked
        print(f"\nTotal: {self.points} of {checked}. Your instructor marks the other {written}.")
