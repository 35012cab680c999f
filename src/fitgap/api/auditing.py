"""`fitgap.audit`, `fitgap.audit_setup`, and the audit of a script in a process of its own."""

import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fitgap.auditing import safekeeping
from fitgap.auditing.parent import watch_script
from fitgap.auditing.records import Audit, Ending, known_codes
from fitgap.errors import InputError
from fitgap.report import audits
from fitgap.wording import counted, listed

if TYPE_CHECKING:
    from torch import nn, optim
    from torch.utils.data import DataLoader

_ENDINGS: dict[Ending, str] = {
    "finished": "",
    "cut short": " The script was stopped there, so what it does later was not seen.",
    "capped": " The script was stopped there; --steps allows more.",
    "crashed": " The script failed, so this is only what was found until then.",
    "interrupted": " The script was interrupted.",
}


@dataclass(repr=False)
class AuditResult(Audit):
    """What an audit returns: `findings`, `faults` among them, `checked` and `unchecked`."""

    ended: Ending = "finished"

    def to_dict(self) -> dict[str, Any]:
        """What `fitgap audit --json` prints."""
        return asdict(self)

    def __repr__(self) -> str:
        return audits.as_text(self)


@contextmanager
def audit(ignore: str | Iterable[str] = ()) -> Iterator[AuditResult]:
    """Watch whatever trains within the block, which runs as it would alone.

    The result is filled in when the block ends, even by an error. `ignore` names codes to waive.
    """
    from fitgap.auditing.checks.every import outcomes
    from fitgap.auditing.watching.hooks import hooked
    from fitgap.auditing.watching.watcher import Watcher

    ignored, watcher = known_codes(ignore), Watcher()
    result = AuditResult(watched="The block has not ended yet.", ended="crashed")
    try:
        with hooked(watcher):
            yield result
        result.ended = "finished"
    finally:
        found, otherwise, watched = outcomes(watcher, result.ended == "finished")
        result.take(found, otherwise, ignored)
        result.watched = f"Watched {watched}."


def audit_setup(
    model: "nn.Module",
    optimizer: "optim.Optimizer | None" = None,
    train_loader: "DataLoader[Any] | None" = None,
    val_loader: "DataLoader[Any] | None" = None,
    *,
    ignore: str | Iterable[str] = (),
) -> AuditResult:
    """Check all that can be known without training. No weight or generator is changed.

    In a test: `assert not fitgap.audit_setup(model, optimizer, train, val).faults`.
    """
    from torch import optim
    from torch.utils.data import DataLoader

    from fitgap.auditing.setups import check_setup

    kinds = (optimizer, optim.Optimizer), (train_loader, DataLoader), (val_loader, DataLoader)
    for given, kind in kinds:
        if not (given is None or isinstance(given, kind)):
            raise InputError(f"Expected a torch {kind.__name__}, not {type(given).__name__}.")
    result, ignored = AuditResult(watched="Checked without training."), known_codes(ignore)
    otherwise = "This needs a real run, or a part that was not given."
    result.take(check_setup(model, optimizer, train_loader, val_loader), otherwise, ignored)
    return result


def audit_script(
    script: Path, arguments: Sequence[str], steps: int | None, ignore: Iterable[str], quiet: bool
) -> AuditResult:
    """With `steps`, the script may be cut short, so it changes no file that it did not make.

    If `quiet`, its output goes to standard error.
    """
    ignored = known_codes(ignore)
    if not script.is_file() or script.suffix == ".ipynb":
        raise InputError(
            f"{script} is not a Python script. Give its path, then its own arguments; "
            "in a notebook, use `with fitgap.audit() as found:`."
        )
    # Not removed by itself: if this process is killed, it has the only copies of the user's files.
    folder = Path(tempfile.mkdtemp(prefix="fitgap-audit-")).resolve()
    ended, found, otherwise, watched = watch_script(script, arguments, steps, folder, quiet)
    try:
        restored = safekeeping.restore(folder, keep_new=ended == "finished")
    except OSError as error:
        raise InputError(f"Cannot put a file back: {error}. Its copy is in {folder}.") from error
    shutil.rmtree(folder)

    result = AuditResult(ended=ended)
    result.take(found, otherwise, ignored)
    result.watched = f"Watched {watched}.{_ENDINGS[result.ended]}"
    if restored:
        names = listed([Path(each).name for each in restored], 3)
        result.watched += f" Put back {counted(len(restored), 'file')} that it changed: {names}."
    return result
