"""Bytes to text."""

import chardet


def encoding_of(raw: bytes) -> str | None:
    """None if the bytes are not text."""
    return chardet.detect(raw, max_bytes=max(len(raw), 1))["encoding"]
