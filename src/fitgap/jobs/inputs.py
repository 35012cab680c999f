"""The files that a command's result may depend on, and whether they have changed."""

import hashlib
import os
import re
import stat
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import islice
from pathlib import Path

Stamp = tuple[int, int]  # size, and time of change

_CODE = {".py", ".sh", ".r", ".jl", ".lua", ".yaml", ".yml", ".toml"}
_SETTINGS = re.compile(r".*(conf|param|setting).*\.json|.*\.(ini|cfg)")
_MOST_FILES, _MOST_HASHED = 2000, 20_000_000


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def named_paths(command: Sequence[str]) -> list[Path]:
    """The files and folders that exist among its words, and among the values of --option=value."""
    words = (word.rpartition("=")[2] for word in command)
    return [Path(word).absolute() for word in words if word and os.path.exists(word)]  # noqa: PTH110


def stamps_of_inputs(command: Sequence[str], apart_from: Path) -> dict[str, Stamp]:
    """Files and folders that it names; code and settings in this folder and the script's."""
    named = named_paths(command)
    homes = dict.fromkeys([*(each.parent for each in named if is_code(each)), Path.cwd()])
    found = [file for home in homes for file in _files(home, apart_from) if is_code(file)]
    for path in named:
        found += _files(path, apart_from) if path.is_dir() and path not in homes else [path]
    return stamps(str(file) for file in found if not file.is_relative_to(apart_from))


def code_in(folder: Path) -> Iterator[Path]:
    return (file for file in _files(folder) if file.suffix == ".py")


def stamps(files: Iterable[str]) -> dict[str, Stamp]:
    return {file: stamp for file in files if (stamp := _stamp(file))}


def fingerprints(stamped: dict[str, Stamp]) -> dict[str, str]:
    """By content, so that merely saving a file again loses nothing; if large, by its stamp."""
    return {file: _fingerprint(file, stamp) for file, stamp in stamped.items()}


def is_code(file: Path) -> bool:
    return file.suffix.lower() in _CODE or bool(_SETTINGS.fullmatch(file.name.lower()))


@lru_cache(16_384)
def _fingerprint(file: str, stamp: Stamp) -> str:
    if stamp[0] > _MOST_HASHED or not os.access(file, os.R_OK):
        return str(stamp)
    return digest(Path(file).read_bytes())


def _stamp(file: str) -> Stamp | None:
    try:
        found = Path(file).stat()
    except (OSError, ValueError):
        return None
    return (found.st_size, found.st_mtime_ns) if stat.S_ISREG(found.st_mode) else None


def _files(folder: Path, apart_from: Path | None = None) -> Iterator[Path]:
    """The nearest few, outside hidden folders and environments."""
    waiting, count = [folder], 0
    for current in waiting:
        if (current / "pyvenv.cfg").exists() or current == apart_from or count > _MOST_FILES:
            continue
        _, folders, files = next(os.walk(current), ("", [], []))
        waiting += [current / name for name in sorted(folders) if name[0] not in "._"]
        count += len(files) + 1
        yield from islice((current / name for name in sorted(files)), _MOST_FILES)
