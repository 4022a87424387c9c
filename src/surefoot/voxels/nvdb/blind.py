"""Blind data, the arrays after a grid's leaves. We use two: a name too long for the header, and metadata as JSON."""

import json
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from surefoot.io.paths import damaged
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.errors import InputError
from surefoot.voxels import fields
from surefoot.voxels.grid import Grid
from surefoot.voxels.nvdb import layout
from surefoot.voxels.nvdb.layout import BLIND, NAME_BYTES

METADATA = b"surefoot_metadata"
_ANY_CLASS, _NAME_CLASS = 0, 3


class Blind(NamedTuple):
    data: bytes  # all records, then their arrays
    arrays: int
    long_name: bool


def encoded_name(grid: Grid) -> bytes:
    """With its closing NUL."""
    if "\0" in grid.name or grid.name.encode(errors="replace").decode() != grid.name:
        raise InputError(f"the name {grid.name!r} holds a character that a .nvdb file cannot: rename it")
    return grid.name.encode() + b"\0"


def encode(grid: Grid) -> Blind:
    name = encoded_name(grid)
    arrays = [(METADATA, _ANY_CLASS, json.dumps(dict(map(_plain, grid.metadata.items()))).encode())]
    if len(name) > NAME_BYTES:
        arrays.append((b"grid name", _NAME_CLASS, name))  # last, where NanoVDB 32.4 looks for it
    records, body = np.zeros(len(arrays), BLIND), b""
    for at, (label, kind, data) in enumerate(arrays):
        record = records[at]
        record["offset"] = records[at:].nbytes + len(body)
        record["count"], record["value_size"], record["class"], record["name"] = len(data), 1, kind, label
        body += data.ljust(layout.padded(len(data)), b"\0")
    return Blind(records.tobytes() + body, len(arrays), len(name) > NAME_BYTES)


def _plain(entry: tuple[Any, Any]) -> tuple[str, Any]:
    name, value = entry
    with suppress(TypeError, ValueError):
        if isinstance(name, str) and (isinstance(value, str) or np.asarray(value).dtype.kind in "biuf"):
            return name, value if isinstance(value, str) else np.asarray(value).tolist()
    raise InputError(f"metadata {name!r} is {value!r}, which a .nvdb file cannot hold: give text or numbers, by name")


def decode(buffer: HostArray, header: Any) -> tuple[str, dict[str, Any]]:
    """A grid's name and metadata."""
    name, metadata = layout.text(header["name"]), {}
    count = int(header["blind_count"])
    first = int(header["blind_offset"]) if count else 0
    records = layout.records(buffer, BLIND, first, count)

    def start_of(at: int) -> int:
        return first + int(at) * BLIND.itemsize + int(records["offset"][at])

    if header["flags"] & layout.LONG_NAME:
        named = np.flatnonzero(records["class"] == _NAME_CLASS)
        if not len(named) or not 0 <= (start := start_of(named[0])) < len(buffer):
            raise damaged(f"the long name of grid {name!r} is missing")
        name = layout.text(buffer[start:].tobytes())  # NanoVDB 32.4 counts any name as one value.
    for at in np.flatnonzero(records["name"] == METADATA)[:1]:
        stored = layout.records(buffer, np.dtype("u1"), start_of(at), int(records["count"][at]))
        entries = json.loads(stored.tobytes()).items()
        metadata = {key: fields.frozen(value) for key, value in entries}
    return name, metadata
