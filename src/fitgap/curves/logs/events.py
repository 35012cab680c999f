"""The scalars of a TensorBoard event file.

A record is a length, a checksum, a protobuf `Event` and another checksum. Decoding protobuf in
Python is slow, but a tag's events differ only in their time, step and value. So the bytes between
step and value are decoded once, and recognised from then on.
"""

import mmap
import struct
from array import array
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from fitgap.curves.logs.series import Series

Bytes = bytes | mmap.mmap
Scalar = tuple[str, int, struct.Struct]  # the tag, where its value lies, and its type

_HEAD, _FLOAT, _DOUBLE = struct.Struct("<QIBd"), struct.Struct("<f"), struct.Struct("<d")
_DTYPES = {1: _FLOAT, 2: _DOUBLE}
_TIME, _STEP = 0x09, 0x10  # the keys of Event's first two fields
_LONGEST = 4096  # anything longer is a graph, an image or a histogram


def read_events(path: Path) -> dict[str, Series]:
    """Up to the first record that is cut short."""
    if not path.stat().st_size:
        return {}
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        found = _points(data)
    tables = {tag: np.array(points).reshape(-1, 3).T for tag, points in found.items()}
    return {tag: Series(value, time, step=step) for tag, (time, step, value) in tables.items()}


def _points(data: Bytes) -> dict[str, "array[float]"]:
    """Time, step and value in turn."""
    points: dict[str, array[float]] = defaultdict(lambda: array("d"))
    offsets: dict[int, set[int]] = defaultdict(set)  # by the length of a summary
    known: dict[bytes, tuple[array[float], struct.Struct]] = {}
    at, size = 0, len(data)
    while at + _HEAD.size + 4 < size:
        length, _, key, time = _HEAD.unpack_from(data, at)
        start, end = at + _HEAD.size, at + 12 + length
        if (at := end + 4) > size:
            break
        if key != _TIME or not 9 < length <= _LONGEST:
            continue
        try:
            step, start = _varint(data, start + 1) if data[start] == _STEP else (0, start)
            for offset in offsets[end - start]:
                if seen := known.get(data[start : start + offset]):
                    seen[0].extend((time, step, seen[1].unpack_from(data, start + offset)[0]))
                    break
            else:
                scalars = list(_scalars(data, start, end))
                for tag, where, kind in scalars:
                    points[tag].extend((time, step, kind.unpack_from(data, where)[0]))
                    if len(scalars) == 1:
                        offsets[end - start].add(where - start)
                        known[data[start:where]] = points[tag], kind
        except (IndexError, ValueError, struct.error):
            continue
    return points


def _scalars(data: Bytes, start: int, end: int) -> Iterator[Scalar]:
    """Event.summary.value has a tag, and a `simple_value` or a `tensor` of one number."""
    for summary in _fields(data, start, end)[5]:
        for value in _fields(data, *summary)[1]:
            own = _fields(data, *value)
            places = [(span, _FLOAT) for span in own[2]]
            for tensor in (_fields(data, *span) for span in own[8]):
                kinds = [_DTYPES[data[at]] for at, _ in tensor[1] if data[at] in _DTYPES]
                places += zip(tensor[4] + tensor[5] + tensor[6], kinds, strict=False)
            for ((first, last), kind), tag in zip(places, own[1], strict=False):
                if last - first == kind.size:
                    yield data[slice(*tag)].decode(errors="replace"), first, kind


def _fields(data: Bytes, at: int, end: int) -> dict[int, list[tuple[int, int]]]:
    """Where the content of each field of a message begins and ends, by its number."""
    fields: dict[int, list[tuple[int, int]]] = defaultdict(list)
    while at < end:
        key, start = _varint(data, at)
        if key & 7 == 0:
            at = _varint(data, start)[1]
        elif key & 7 == 2:
            length, start = _varint(data, start)
            at = start + length
        else:
            at = start + (8 if key & 7 == 1 else 4)
        if at > end:
            raise ValueError("a field runs past its message")
        fields[key >> 3].append((start, at))
    return fields


def _varint(data: Bytes, at: int) -> tuple[int, int]:
    value = 0
    for shift in range(0, 70, 7):
        byte, at = data[at], at + 1
        value |= (byte & 127) << shift
        if byte < 128:
            return value, at
    raise ValueError("a number runs past ten bytes")
