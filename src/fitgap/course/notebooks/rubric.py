"""What the lab's tasks are worth. It imports no torch."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Task:
    """One row of the rubric. An `automatic` task gets all its points or none from its check."""

    title: str
    points: int
    full_marks: str
    usual_mistakes: str
    automatic: bool = True


# In the lab's order: task 1 is TASKS[0].
TASKS = (
    Task(
        "Measure the gap",
        10,
        "Mean validation loss minus mean training loss, both in evaluation mode, with the "
        "model's mode put back.",
        "The opposite sign, an absolute value, or scoring with dropout on.",
    ),
    Task(
        "Read the curves",
        10,
        "All four runs get the verdict that fitgap.diagnose gives them.",
        "Calling a run a good fit because its gap is small, when both losses are high or still "
        "falling.",
    ),
    Task(
        "Write dropout and place it",
        15,
        "Units are dropped afresh with probability p and the rest rescaled, in training only, "
        "after each hidden activation.",
        "No rescaling, p taken as the share kept, dropping at evaluation, or dropping the output.",
    ),
    Task(
        "Decay the weights",
        10,
        "Every parameter is trained; matrices decay at the given strength, and vectors not at all.",
        "Decaying biases or a norm's scale, often by leaving AdamW's default in force.",
    ),
    Task(
        "Stop early",
        15,
        "Training ends after exactly `patience` epochs in a row with no new best, and the best "
        "weights are restored however it ends.",
        "Keeping a reference to the weights instead of a copy, or waiting one epoch too long.",
    ),
    Task(
        "Augment the training split",
        10,
        "Training images change at every call and keep their labels; validation images never "
        "change.",
        "Augmenting validation too, or flipping digits.",
    ),
    Task(
        "Attribute a gain",
        10,
        "Every combination is trained under five seeds, and only a factor whose whole interval "
        "lies above zero is said to have helped.",
        "Calling a gain real when its interval holds zero, or when it is a clear loss.",
    ),
    Task(
        "Reflect",
        20,
        "Five points each for why low training loss proves little, a gain quoted with its "
        "interval, what the placebo shows, and a next step that is judged on untouched data.",
        "Ranking remedies by their gains alone, or reporting the validation loss that chose the "
        "model as if it were a test.",
        automatic=False,
    ),
)
