"""Claim a folder for one command, which keeps its unfinished work there."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import filelock

from fitgap.errors import InputError
from fitgap.jobs.store import SUFFIX
from fitgap.output import check_output_folder, check_writable, unwritable, write_files

WORK = "fitgap-unfinished"

_LOCK, _COMMAND = ".fitgap-lock", "command.json"


class Busy(InputError):
    pass


@dataclass(frozen=True)
class Kind:
    """Of result. `is_one` tells a folder that may be replaced."""

    name: str
    is_one: Callable[[Path], bool]

    def check(self, folder: Path) -> None:
        check_output_folder(
            folder,
            lambda _: self.is_one(folder) or (folder / WORK).is_dir() or (folder / _LOCK).exists(),
            f"is not {self.name}. Choose another --out.",
        )


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """The lock ends with its process, however that ends. The thread that holds it may nest it."""
    check_writable(folder)
    new = [each for each in (folder, *folder.parents) if not each.exists()]
    lock = filelock.FileLock((folder / _LOCK).resolve(), timeout=0, is_singleton=True)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise Busy(
            f"Another command is working in {folder}. Wait, or choose another --out."
        ) from None
    except OSError as error:
        raise unwritable(folder, error) from error
    try:
        yield
    finally:
        if is_last := lock.lock_counter == 1:
            with suppress(OSError):  # before the release, or another might lock what is then gone
                (folder / _LOCK).unlink()
        lock.release()
        with suppress(OSError):
            for each in new if is_last else ():
                each.rmdir()  # only if nothing was written


@contextmanager
def working_in(folder: Path, kind: Kind, command: str = "") -> Iterator[Path]:
    """The work is removed once the block has ended well, or if there is none."""
    kind.check(folder)
    with locked(folder):
        work = folder / WORK
        if command or not work.exists():
            write_files(work, {_COMMAND: command.encode()})
        try:
            yield folder
        except BaseException:
            if not has_work(folder):
                shutil.rmtree(work, ignore_errors=True)
            raise
        for each in (work, *folder.glob(".fitgap-*/")):  # with the drafts of any that was killed
            shutil.rmtree(each, ignore_errors=True)


@contextmanager
def working_in_one_named(name: str, kind: Kind, command: str) -> Iterator[Path]:
    """Where this same command was cut short; or else NAME, or NAME-2 and so on if that is taken."""

    def was_here(folder: Path) -> bool:
        with suppress(OSError):
            return (folder / WORK / _COMMAND).read_text() == command
        return False

    earlier = filter(was_here, sorted(p for p in Path().iterdir() if p.name.startswith(name)))
    numbered = (Path(name + (f"-{number}" if number > 1 else "")) for number in count(1))
    for folders in (earlier, (each for each in numbered if not os.path.lexists(each))):
        for folder in folders:
            with ExitStack() as stack:
                try:
                    stack.enter_context(working_in(folder, kind, command))
                except Busy:
                    continue
                yield folder
                return


def has_work(folder: Path) -> bool:
    return any((folder / WORK).glob(f"*{SUFFIX}"))
