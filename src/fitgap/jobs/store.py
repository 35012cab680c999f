"""Finished work on disk, under a key that holds all that decides it. Nothing is pickled."""

import hashlib
import json
import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, fields, is_dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import safetensors.numpy

from fitgap.jobs import inputs
from fitgap.output import unwritable

Kept = TypeVar("Kept")

SUFFIX = ".kept"
_TREE, _CHECKSUM = "tree", 32


@dataclass(frozen=True)
class Store:
    """With no `folder` it keeps nothing. `scope` is a part of every key."""

    folder: Path | None = None
    scope: str = ""

    def within(self, *key: object) -> "Store":
        return replace(self, scope=fingerprint(self.scope, key)) if self.folder else self

    def read(self, key: object, *kinds: type) -> Any:
        """None unless it is there, whole. `kinds` are the records that it may hold."""
        with suppress(OSError):
            content = self._file(key).read_bytes() if self.folder else b""
            if hashlib.sha256(body := content[_CHECKSUM:]).digest() == content[:_CHECKSUM]:
                arrays = safetensors.numpy.load(body)
                known = {kind.__name__: kind for kind in kinds}
                return _rebuilt(json.loads(arrays[_TREE].tobytes()), arrays, known)
        return None

    def write(self, key: object, value: object) -> None:
        """`value` is a tree of arrays, plain values and records."""
        if not self.folder:
            return
        arrays: dict[str, Any] = {}
        tree = np.frombuffer(json.dumps(_flattened(value, arrays)).encode(), np.uint8)
        body = safetensors.numpy.save({**arrays, _TREE: tree})
        draft = self.folder / uuid.uuid4().hex
        try:
            draft.write_bytes(hashlib.sha256(body).digest() + body)
            draft.replace(self._file(key))
        except OSError as error:
            draft.unlink(missing_ok=True)
            raise unwritable(self.folder.parent, error) from error

    def forget(self, key: object) -> None:
        if self.folder:
            self._file(key).unlink(missing_ok=True)

    def kept(self, key: object, compute: Callable[[], Kept]) -> Kept:
        value: Kept | None = self.read(key)
        if value is None:
            self.write(key, value := compute())
        return value

    def _file(self, key: object) -> Path:
        assert self.folder
        return self.folder / (fingerprint(self.scope, key) + SUFFIX)


def fingerprint(*values: object) -> str:
    """Of every number in them. An object may offer a `fingerprint` of its own."""
    digest = hashlib.sha256()

    def feed(value: Any) -> None:
        if hasattr(type(value), "fingerprint"):
            value = value.fingerprint
        elif hasattr(value, "__array__"):
            digest.update((array := np.ascontiguousarray(value)).ravel().view(np.uint8).data)
            value = array.dtype.str, array.shape
        elif is_dataclass(value):
            value = (
                type(value).__name__,
                *(getattr(value, f.name) for f in fields(value) if f.compare),
            )
        if isinstance(value, dict | list | tuple):
            digest.update(f"[{len(value)}".encode())
            for each in value.items() if isinstance(value, dict) else value:
                feed(each)
        else:
            digest.update(f"{value!a},".encode())

    feed(values)
    return digest.hexdigest()[:32]


@cache
def version() -> str:
    """Of fitgap's code itself, since that changes more often than its number."""
    root = Path(__file__).parents[1]
    sources = sorted(root.rglob("*.py"), key=lambda path: path.parts)
    return inputs.digest("".join(path.read_text(encoding="utf-8") for path in sources).encode())


def _flattened(value: Any, arrays: dict[str, Any]) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        name = str(id(value))  # so a repeated one is stored once
        arrays[name] = np.asarray(value, order="C")
        return {"array": name, "alone": isinstance(value, np.generic)}
    if is_dataclass(value):
        parts = [getattr(value, each.name) for each in fields(value)]
    elif isinstance(value, dict | list | tuple):
        parts = [*(value.items() if isinstance(value, dict) else value)]
    else:
        return value
    return {"kind": type(value).__name__, "parts": [_flattened(each, arrays) for each in parts]}


def _rebuilt(tree: Any, arrays: dict[str, Any], kinds: dict[str, type]) -> Any:
    if not isinstance(tree, dict):
        return tree
    if "array" in tree:
        return arrays[tree["array"]][() if tree["alone"] else ...]
    parts = [_rebuilt(each, arrays, kinds) for each in tree["parts"]]
    if tree["kind"] in kinds:
        return kinds[tree["kind"]](*parts)
    return {"tuple": tuple, "list": list}.get(tree["kind"], dict)(parts)
