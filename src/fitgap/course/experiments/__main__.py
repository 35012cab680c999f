"""`python -m fitgap.course.experiments [FOLDER [LESSON...]]` measures the lessons again."""

import json
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import torch

from fitgap.course.lessons import LESSONS, MEASURED
from fitgap.output import write_files


def rounded(value: Any) -> Any:
    """As plain values, to the digits that a page can show."""
    if isinstance(value, np.ndarray | np.generic | torch.Tensor):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: rounded(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [*map(rounded, value)]
    return float(f"{value:.4g}") if isinstance(value, float) and abs(value) < 1000 else value


if __name__ == "__main__":
    torch.set_num_threads(1)
    folder = Path(sys.argv[1]) if sys.argv[1:] else MEASURED
    for name in sys.argv[2:] or [lesson.name for lesson in LESSONS]:
        measured = rounded(import_module(f"{__package__}.{name}").measure())
        lines = (f"{json.dumps(key)}: {json.dumps(each)}" for key, each in measured.items())
        write_files(folder, {f"{name}.json": ("{" + ",\n".join(lines) + "}\n").encode()})
