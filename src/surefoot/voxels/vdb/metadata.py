"""Tables of named values, of which a file has one and each grid another."""

import struct
from collections.abc import Mapping
from typing import Any

import numpy as np

from surefoot.io.paths import damaged
from surefoot.runtime.errors import InputError
from surefoot.voxels import fields

# These describe a grid as one file held it. They are worked out anew for the next.
DERIVED = frozenset(
    {"class", "name", "value_type", "is_saved_as_half_float"}
    | {f"file_{what}" for what in ("bbox_min", "bbox_max", "compression", "delayed_load", "mem_bytes", "voxel_count")}
)

_NUMBERS: dict[str, tuple[str, tuple[int, ...]]] = {
    "bool": ("?", ()),
    "int32": ("<i4", ()),
    "int64": ("<i8", ()),
    "float": ("<f4", ()),
    "double": ("<f8", ()),
    **{f"vec{n}{end}": (dtype, (n,)) for n in (2, 3, 4) for end, dtype in (("i", "<i4"), ("s", "<f4"), ("d", "<f8"))},
    "mat4s": ("<f4", (4, 4)),
    "mat4d": ("<f8", (4, 4)),
}
_TYPE_NAMES = {(np.dtype(dtype), shape): name for name, (dtype, shape) in _NUMBERS.items()}


def read(cursor: fields.Cursor) -> dict[str, Any]:
    """Text, numbers, and tuples of them. Entries of other types are private to some program, and are left out."""
    table: dict[str, Any] = {}
    for _ in range(cursor.count()):
        name, type_name, data = cursor.text(), cursor.text(), cursor.block()
        if not name or not type_name:
            raise damaged("a metadata entry has no name or no type")
        if type_name == "string":
            table[name] = fields.decoded(data)
        elif type_name in _NUMBERS:
            dtype, shape = _NUMBERS[type_name]
            if len(data) != np.empty(shape, dtype).nbytes:
                raise damaged(f"metadata {name!r} has {len(data)} bytes for one {type_name}")
            table[name] = fields.frozen(np.frombuffer(data, dtype).reshape(shape).tolist())
    return table


def encoded(table: Mapping[str, Any]) -> bytes:
    return struct.pack("<I", len(table)) + b"".join(_entry(name, value) for name, value in table.items())


def _entry(name: str, value: Any) -> bytes:
    if not isinstance(name, str) or not name:
        raise InputError(f"a metadata entry is named {name!r}: name it by some text")
    if isinstance(value, str):
        return b"".join(map(fields.block, (name, "string", value)))
    numbers = _numbers(value)
    if numbers is None or (numbers.dtype, numbers.shape) not in _TYPE_NAMES:
        raise InputError(
            f"metadata {name!r} is {value!r}, which a .vdb file cannot hold: "
            "give text, a number, 2 to 4 numbers, or 4 x 4 of them"
        )
    return b"".join(map(fields.block, (name, _TYPE_NAMES[numbers.dtype, numbers.shape], numbers.tobytes())))


def _numbers(value: Any) -> Any:
    """An array in a type that OpenVDB has for its shape and that loses nothing, if there is one."""
    try:
        given = np.asarray(value)
    except (TypeError, ValueError):
        return None
    if (given.dtype, given.shape) in _TYPE_NAMES and not isinstance(value, int):
        return given
    if given.dtype.kind not in "iuf":
        return given if given.dtype == bool else None
    with np.errstate(invalid="ignore", over="ignore"):
        choices = [given.astype(dtype) for dtype in (("<f8",) if given.dtype.kind == "f" else ("<i4", "<i8", "<f8"))]
    exact = (cast for cast in choices if given.dtype.kind == "f" or cast.tolist() == given.tolist())
    return next((cast for cast in exact if (cast.dtype, cast.shape) in _TYPE_NAMES), None)
