"""A user's code, packed to run on a machine that may not have it."""

import os
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import chdir, contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from fitgap.authorship import is_users
from fitgap.jobs import inputs
from fitgap.jobs.store import fingerprint

_LARGEST_FILE = 100e6

_mirror: Path | None = None  # where the parcel in use was unpacked, if it had to be
_loaded: dict[str, str] = {}  # the mark of the parcel that each module came from


@dataclass(frozen=True)
class Parcel:
    """`files` and `search` hold paths on the user's machine, as does `folder`, the current one."""

    files: dict[str, bytes]
    folder: str
    search: tuple[str, ...]
    mark: str

    @staticmethod
    def of(paths: Iterable[str]) -> "Parcel":
        small = (path for path, (size, _) in inputs.stamps(paths).items() if size <= _LARGEST_FILE)
        files = {path: Path(path).read_bytes() for path in sorted(small)}
        search = tuple(str(Path(each).absolute()) for each in sys.path if is_users(each))
        marks = {path: inputs.digest(content) for path, content in files.items()}
        return Parcel(files, str(Path.cwd()), search, fingerprint(marks))

    @contextmanager
    def opened(self) -> Iterator[None]:
        """On a shared file system, in place, so that data beside the code is found too."""
        global _mirror
        for name, mark in list(_loaded.items()):  # this process may have served other code before
            if mark != self.mark:
                del _loaded[name], sys.modules[name]
        _mirror, before = None if self._is_here() else self._unpacked(), list(sys.path)
        sys.path[:0], modules = [str(here(each)) for each in self.search], _users_modules()
        try:
            with chdir(folder if (folder := here(self.folder)).is_dir() else Path.cwd()):
                yield
        finally:
            _loaded.update(dict.fromkeys(_users_modules().keys() - modules.keys(), self.mark))
            _mirror, sys.path[:] = None, before

    def _is_here(self) -> bool:
        with suppress(OSError):
            return all(Path(path).read_bytes() == content for path, content in self.files.items())
        return False

    def _unpacked(self) -> Path:
        root = Path(_own_folder().name, self.mark)
        if not root.exists():
            for path, content in self.files.items():
                (file := _within(root, path)).parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(content)
                file.chmod(0o700)
        _within(root, self.folder).mkdir(parents=True, exist_ok=True)
        return root


def here(path: str | os.PathLike[str]) -> Path:
    """Where a path of the user's machine is on this one."""
    if _mirror and Path(path).is_absolute() and (mirrored := _within(_mirror, path)).exists():
        return mirrored
    return Path(path)


def imported_files() -> list[str]:
    """The user's own modules that this process has loaded, apart from the script itself."""
    return sorted(file for name, file in _users_modules().items() if "main__" not in name)


def _users_modules() -> dict[str, str]:
    # Asking a lazy module for an attribute might import a great deal.
    files = {
        name: getattr(each, "__dict__", {}).get("__file__") for name, each in [*sys.modules.items()]
    }
    return {name: file for name, file in files.items() if isinstance(file, str) and is_users(file)}


def _within(root: Path, path: str | os.PathLike[str]) -> Path:
    return root.joinpath(*Path(path).parts[1:])


@cache
def _own_folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="fitgap-code-")
