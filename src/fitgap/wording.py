"""Lists, counts and numbers as they appear in messages."""

from collections.abc import Sequence


def listed(items: Sequence[object], most: int = 10) -> str:
    """Join items for a message, and count those past `most`."""
    shown = ", ".join(map(str, items[:most]))
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


def joined(words: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def readable(value: float) -> str:
    """About three significant digits, with no exponent unless the value is extreme."""
    return f"{value:,.0f}" if 999.5 <= abs(value) < 1e12 else f"{value:#.3g}".removesuffix(".")


def printable(text: str) -> str:
    """Spell out control characters, so that a user's text cannot act on a terminal."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)
