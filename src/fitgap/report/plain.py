"""Users' text in a terminal."""

from rich.text import Text

from fitgap.wording import printable

READING_STYLES = {"helped": "green", "hurt": "red"}


def plain(text: str, style: str = "") -> Text:
    """With no markup read from it, and no control character left to act."""
    return Text(printable(text), style)
