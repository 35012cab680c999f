"""The sizes past which fitgap refuses at once."""

import math
from contextlib import suppress
from pathlib import Path

import psutil

from fitgap.errors import InputError

LIMITS = {
    "rows": 10_000_000,
    "columns": 10_000,
    "classes": 1_000,
    "images": 2_000_000,
    "pixels": 200_000_000,
    "bytes": 2_000_000_000,
}

_TRIFLE = 1e6  # bytes; looking up what is free would take longer than the job
_CONTAINERS = (  # in each version of cgroups: the cap, the statistics, and what cannot be freed
    ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory.stat", "anon"),
    (
        "/sys/fs/cgroup/memory/memory.limit_in_bytes",
        "/sys/fs/cgroup/memory/memory.stat",
        "total_rss",
    ),
)


def check_count(what: str, count: int, subject: str, fix: str) -> None:
    if count > LIMITS[what]:
        raise InputError(f"{subject} has {count:,} {what}; the limit is {LIMITS[what]:,}. {fix}")


def check_table(name: str, rows: int, columns: int) -> None:
    check_count("rows", rows, name, "Take a sample.")
    check_count("columns", columns, name, "Remove some.")


def free_memory() -> int:
    """In bytes, within any cap that a container or `ulimit -v` sets."""
    free = [psutil.virtual_memory().available, address_space() - psutil.Process().memory_info().vms]
    for cap, stats, used in _CONTAINERS:
        with suppress(OSError, ValueError, KeyError):
            counts = dict(map(str.split, Path(stats).read_text().splitlines()))
            free.append(int(Path(cap).read_text()) - int(counts[used]))
    return int(max(0, min(free)))


def address_space() -> float:
    """In bytes, as `ulimit -v` caps it."""
    most = psutil.Process().rlimit(psutil.RLIMIT_AS)[0] if hasattr(psutil, "RLIMIT_AS") else -1
    return math.inf if most < 0 else float(most)


def check_memory(needed: float, job: str) -> None:
    """Refuse a job whose estimate, in bytes, exceeds the memory that is free."""
    if needed > _TRIFLE and needed > (free := free_memory()):
        raise InputError(
            f"{job} needs about {needed / 1e9:.1f} GB of memory and {free / 1e9:.1f} GB is free. "
            "Use less data, or free some memory."
        )
