"""The sizes past which fitgap refuses at once."""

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


def check_count(what: str, count: int, subject: str, fix: str) -> None:
    if count > LIMITS[what]:
        raise InputError(f"{subject} has {count:,} {what}; the limit is {LIMITS[what]:,}. {fix}")


def check_memory(needed: float, job: str) -> None:
    """Refuse a job whose estimate, in bytes, exceeds the memory that is free."""
    free = psutil.virtual_memory().available
    if needed > free:
        raise InputError(
            f"{job} needs about {needed / 1e9:.1f} GB of memory and {free / 1e9:.1f} GB is free. "
            "Use less data, or free some memory."
        )
