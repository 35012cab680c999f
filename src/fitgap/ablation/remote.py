"""One training's command on a node of a Ray cluster."""

import os
import tempfile
from pathlib import Path

from fitgap.ablation.processes import OWN_FOLDER, run
from fitgap.jobs.parcels import here

_LARGEST_FILE = 50e6  # brought back; larger ones are checkpoints, not logs


def run_on_a_node(words: list[str], folder: Path) -> tuple[int, dict[str, bytes]]:
    """The exit status, and what it printed and left, by name within the training's `folder`."""
    with tempfile.TemporaryDirectory() as name:
        (scratch := Path(name)).joinpath(OWN_FOLDER).mkdir()
        own = [_local(word.replace(str(folder), name)) for word in words]
        status = run(own, scratch)
        left = (each for each in scratch.rglob("*") if each.is_file())
        small = (
            each for each in left if each.parent == scratch or each.stat().st_size < _LARGEST_FILE
        )
        return status, {each.relative_to(scratch).as_posix(): each.read_bytes() for each in small}


def _local(word: str) -> str:
    option, equals, value = word.rpartition("=")
    return f"{option}{equals}{here(value)}" if os.path.isabs(value) else word  # noqa: PTH117
