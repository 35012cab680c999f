"""Keep a copy of each file before the script changes it, and put everything back afterwards.

The script's process keeps the journal, and its parent restores from it however that process ends.
"""

import glob
import hashlib
import json
import os
import re
import shlex
import shutil
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

_JOURNAL = "journal.jsonl"
_NO_FILES = re.compile(r"/(dev/(?!shm/)|proc/|sys/)")  # /dev/shm is a disk like any other
_REMADE = ("/__pycache__/", "/torchinductor_", "/pymp-")
_WRITES = os.O_WRONLY | os.O_RDWR


class Keeper:
    """Python's audit events tell of every change that is made through Python itself."""

    def __init__(self, folder: Path) -> None:
        self.training = False  # what is new before this, such as a download, may stay
        self._folder, self._seen, self._local = folder, set[str](), threading.local()

    def watch(self) -> None:
        sys.addaudithook(self._heard)

    def before_writing(self, path: Any) -> None:
        self._keep(os.path.realpath(os.fsdecode(path)))

    def _heard(self, event: str, args: tuple[Any, ...]) -> None:
        if event == "open":
            if args[2] & _WRITES and not isinstance(args[0], int):
                self.before_writing(args[0])
        elif not event.startswith(("os.", "shutil.", "subprocess.")):
            return
        elif event in ("os.remove", "os.rmdir", "shutil.rmtree") and args[1] in (-1, None):
            self._keep_all(args[0])  # with a descriptor, it is rmtree at work
        elif event == "os.rename":
            self._keep_all(args[0], moved_to=args[1])
            self._keep_all(args[1])
        elif event in ("os.symlink", "os.link"):
            self._keep(_absolute(args[1]))
        elif event == "os.mkdir" and not os.path.lexists(args[0]):
            self._keep(_absolute(args[0]))
        elif event == "os.truncate" and not isinstance(args[0], int):
            self.before_writing(args[0])
        elif event in ("os.system", "subprocess.Popen"):
            self._before_command(*(args[:1] if event == "os.system" else args[1:3]))

    def _before_command(self, command: Any, folder: Any = None) -> None:
        parts = [command] if isinstance(command, str | bytes | os.PathLike) else command
        lines = [*map(os.fsdecode, parts)]
        is_script = len(lines) == 1 or lines[-2:-1] == ["-c"]
        here = os.fsdecode(folder or ".")
        with suppress(ValueError):
            each = map(shlex.split, re.split(r"[;&|\n]+", lines[-1])) if is_script else [lines]
            for program, *words in filter(None, each):
                if program == "cd" and words:
                    here = str(Path(here, words[0]))
                changed = {"rm": words, "mv": words, "cp": words[-1:]}.get(Path(program).name, [])
                for word in changed:
                    for found in glob.glob(os.path.expanduser(word), root_dir=here):  # noqa: PTH111, PTH207
                        self._keep_all(Path(here, found))

    def _keep_all(self, path: Any, moved_to: Any = None) -> None:
        top = Path(_absolute(path))
        for each in (top, *([] if top.is_symlink() else top.rglob("*"))):
            self._keep(str(each))
            if moved_to is not None:
                self._keep(str(Path(_absolute(moved_to)) / each.relative_to(top)))

    def _keep(self, path: str) -> None:
        if path in self._seen or getattr(self._local, "busy", False):
            return
        if (
            _NO_FILES.match(path)
            or path.startswith(str(self._folder))
            or any(each in path for each in _REMADE)
        ):
            return
        self._local.busy = True
        try:
            copy = self._folder / hashlib.sha256(os.fsencode(path)).hexdigest()[:20]
            if not os.path.lexists(path):
                was = "absent" if self.training and "/.cache/" not in path else "absent at first"
            elif os.path.islink(path) or os.path.isfile(path):  # noqa: PTH113, PTH114
                was = f"{copy.name} {os.lstat(path).st_ino}"
                if not os.path.lexists(copy):
                    shutil.copy2(path, copy, follow_symlinks=False)
            else:
                was = "folder" if Path(path).is_dir() else "absent at first"
            with (self._folder / _JOURNAL).open("a") as journal:
                journal.write(json.dumps([path, was]) + "\n")
            self._seen.add(path)
        finally:
            self._local.busy = False


def restore(folder: Path, keep_new: bool) -> list[str]:
    """Returns the files that were put back."""
    before: dict[str, str] = {}
    with suppress(FileNotFoundError):
        for line in (folder / _JOURNAL).read_text().splitlines():
            with suppress(ValueError):  # a last line that was cut off
                before.setdefault(*json.loads(line))
    for path in sorted(
        (Path(p) for p, was in before.items() if was == "absent" and not keep_new), reverse=True
    ):
        with suppress(OSError):  # it is gone already, or a folder that holds something else
            path.rmdir() if path.is_dir() and not path.is_symlink() else path.unlink()
    restored, errors = [], []
    for name, was in sorted(before.items()):
        try:
            if was == "folder":
                Path(name).mkdir(parents=True, exist_ok=True)
            elif not was.startswith("absent"):
                copy, inode = was.split()
                restored += [name] * _put_back(folder / copy, Path(name), int(inode))
        except OSError as error:  # the others must still be put back
            errors.append(error)
    if errors:
        raise errors[0]
    return restored


def _put_back(copy: Path, path: Path, inode: int) -> bool:
    """Whether it had changed. Another file that has taken the name may have other names too."""
    if os.path.lexists(path):
        then, now = copy.lstat(), path.lstat()
        is_the_same = now.st_ino == inode and not (path.is_symlink() or copy.is_symlink())
        if now.st_ino == inode and (now.st_size, now.st_mtime_ns) == (
            then.st_size,
            then.st_mtime_ns,
        ):
            return False
        if not is_the_same:
            path.unlink()
    path.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy2(copy, path, follow_symlinks=False)
    return True


def _absolute(path: Any) -> str:
    """With its folder's links followed, but not its own."""
    folder, name = os.path.split(os.path.abspath(os.fsdecode(path)))  # noqa: PTH100
    return str(Path(os.path.realpath(folder), name))
