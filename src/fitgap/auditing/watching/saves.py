"""Which weights the script writes, and where."""

import os
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from traceback import walk_stack
from typing import Any, NamedTuple

import torch
from torch import nn

from fitgap.auditing.data.fingerprints import weight_print
from fitgap.auditing.watching.places import Site, here
from fitgap.remedies.modules import tensors_in


class Save(NamedTuple):
    site: Site
    path: Path | None
    weights: frozenset[int]

    @staticmethod
    def of(saved: Any, path: Any) -> "Save":
        parts: Iterable[Any] = saved.values() if isinstance(saved, dict) else [saved]
        states = [each.state_dict() if isinstance(each, nn.Module) else each for each in parts]
        matrices = (t for t in tensors_in(states) if t.ndim > 1 and t.layout == torch.strided)
        name = path if isinstance(path, str | os.PathLike) else getattr(path, "name", None)
        # Lightning saves to a buffer, and then to its `filepath`.
        callers = (frame.f_locals.get("filepath") for frame, _ in islice(walk_stack(None), 6))
        name = name or next((each for each in callers if isinstance(each, str | os.PathLike)), None)
        place = Path(name).absolute() if isinstance(name, str | os.PathLike) else None
        return Save(here(), place, frozenset(map(weight_print, matrices)))
