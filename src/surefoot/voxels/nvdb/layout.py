"""NanoVDB's structures as NumPy types, little-endian and padded as a C++ compiler pads them.

A grid's buffer holds its header, the root and its tiles, upper nodes, lower nodes, leaves, and then blind data.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from surefoot.io.paths import damaged
from surefoot.runtime.arrays import HostArray
from surefoot.voxels import cells, trees
from surefoot.voxels.channels import DType

# The first starts files and bare grids alike. Later versions tell the two apart.
EITHER_MAGIC, GRID_MAGIC, FILE_MAGIC = SIGNATURES = (b"NanoVDB0", b"NanoVDB1", b"NanoVDB2")
MAJOR, MAJOR_SHIFT = 32, 21
ALIGNMENT = 32  # bytes, of every node
NAME_BYTES = 256  # with the closing NUL
TREE_START = 672  # A header's offsets of nodes count from here.

LONG_NAME, HAS_BOXES, HAS_EXTREMES, BREADTH_FIRST = 1, 2, 4, 32  # a grid's flags
POINT_CLASSES = (4, 5)  # whose values are offsets into blind data

_KEY_SHIFTS = np.array([42, 21, 0], np.uint64)  # of x, y and z in the key of a root's tile
_EDGE_BITS = 12  # of a root's tile


class ValueType(NamedTuple):
    name: str
    value: str = ""  # NumPy's type of the background and of tiles, unless a grid cannot hold such values
    item: tuple[int, ...] = ()
    bits: int | None = None  # of a voxel, where leaves do not hold plain values

    @property
    def quantised(self) -> bool:
        return self.bits is not None and self.value == "<f4"


VARIABLE = -1  # bits: each leaf says how many
FLOAT, INT32, VEC3F = 1, 4, 6
TYPES = {
    FLOAT: ValueType("float", "<f4"),
    2: ValueType("double", "<f8"),
    3: ValueType("int16", "<i2"),
    INT32: ValueType("int32", "<i4"),
    5: ValueType("int64", "<i8"),
    VEC3F: ValueType("Vec3f", "<f4", (3,)),
    7: ValueType("Vec3d", "<f8", (3,)),
    8: ValueType("mask", "u1", bits=0),
    9: ValueType("half", "<f2"),
    10: ValueType("uint32", "<u4"),
    11: ValueType("bool", "u1", bits=1),
    12: ValueType("RGBA8"),
    13: ValueType("Fp4", "<f4", bits=4),
    14: ValueType("Fp8", "<f4", bits=8),
    15: ValueType("Fp16", "<f4", bits=16),
    16: ValueType("FpN", "<f4", bits=VARIABLE),
    17: ValueType("Vec4f"),
    18: ValueType("Vec4d"),
    **dict.fromkeys(range(19, 23), ValueType("index grid")),
    23: ValueType("point data"),
    26: ValueType("uint8", "u1"),
}


def version(minor: int, patch: int) -> int:
    return MAJOR << MAJOR_SHIFT | minor << 10 | patch


def padded(count: int) -> int:
    return count + -count % ALIGNMENT


def _structure(*fields: tuple[Any, ...]) -> DType:
    """With each field aligned to its type, and the whole padded to ALIGNMENT."""
    plain = np.dtype(list(fields), align=True)
    return np.dtype([*fields, ("_end", "u1", (-plain.itemsize % ALIGNMENT,))], align=True)


def _node(head: list[tuple[Any, ...]], body: tuple[Any, ...]) -> DType:
    """A node's table, or a leaf's values, are aligned as the node is."""
    last = np.dtype(head, align=True).fields[head[-1][0]]  # type: ignore[index]
    return _structure(*head, ("_gap", "u1", (-(last[1] + last[0].itemsize) % ALIGNMENT,)), body)


SEGMENT = np.dtype([("magic", "S8"), ("version", "<u4"), ("count", "<u2"), ("codec", "<u2")])

# A segment has one for each grid, with the grid's name after it.
ENTRY = np.dtype(
    [
        *((name, "<u8") for name in ("size", "stored_size", "name_hash", "voxel_count")),
        ("type", "<u4"),
        ("class", "<u4"),
        ("world_box", "<f8", (2, 3)),
        ("box", "<i4", (2, 3)),
        ("voxel_size", "<f8", (3,)),
        ("name_size", "<u4"),
        ("node_counts", "<u4", (4,)),
        ("tile_counts", "<u4", (3,)),
        ("codec", "<u2"),
        ("blind_count", "<u2"),
        ("version", "<u4"),
    ]
)


def _map(number: str) -> DType:
    shapes = {"linear": (3, 3), "inverse": (3, 3), "origin": (3,), "taper": ()}
    return np.dtype([(name, number, shape) for name, shape in shapes.items()])


HEADER = _structure(
    ("magic", "S8"),
    ("checksums", "<u4", (2,)),
    *((name, "<u4") for name in ("version", "flags", "number", "count")),
    ("size", "<u8"),
    ("name", f"S{NAME_BYTES}"),
    ("float_map", _map("<f4")),
    ("map", _map("<f8")),
    ("world_box", "<f8", (2, 3)),
    ("voxel_size", "<f8", (3,)),
    ("class", "<u4"),
    ("type", "<u4"),
    ("blind_offset", "<i8"),
    ("blind_count", "<u4"),
    ("_unused", "<u4", (5,)),
    ("node_offsets", "<i8", (4,)),  # of the first leaf, lower node and upper node, and of the root
    ("node_counts", "<u4", (3,)),
    ("tile_counts", "<u4", (3,)),  # of active ones, by level
    ("voxel_count", "<u8"),
)

BLIND = _structure(
    ("offset", "<i8"),  # from this record
    ("count", "<u8"),
    *((name, "<u4") for name in ("value_size", "semantic", "class", "type")),
    ("name", f"S{NAME_BYTES}"),
)


class Layout(NamedTuple):
    """The structures that depend on the type of value."""

    root: DType
    root_tile: DType
    nodes: tuple[DType, DType]  # by level
    leaf: DType  # With VARIABLE bits, as far as the narrowest goes.


@cache
def layout_of(kind: ValueType) -> Layout:
    value = np.dtype((kind.value, kind.item))
    moment = "<f8" if value.base.itemsize == 8 else "<f4"
    statistics = [("least", value), ("greatest", value), ("mean", moment), ("deviation", moment)]
    box = ("box", "<i4", (2, 3))
    slot = np.dtype({"names": ["child", "value"], "formats": ["<i8", value], "offsets": [0, 0]}, align=True)

    def node(slots: int) -> DType:
        masks = [(name, "u1", (slots // 8,)) for name in ("active", "children")]
        return _node([box, ("flags", "<u8"), *masks, *statistics], ("table", slot, (slots,)))

    head: list[tuple[Any, ...]] = [("low", "<i4", (3,)), ("span", "u1", (3,)), ("flags", "u1"), ("mask", "<u8", (8,))]
    if kind.bits is None:
        leaf = _node([*head, *statistics], ("values", kind.value, (cells.EDGE,) * 3 + kind.item))
    else:
        codes = ("codes", "u1", (cells.VOXELS // 8 * abs(kind.bits),))
        scale = [("base", "<f4"), ("quantum", "<f4")]
        leaf = _node([*head, *scale], codes) if kind.quantised else _structure(*head, codes)
    return Layout(
        _structure(box, ("tile_count", "<u4"), ("background", value), *statistics),
        _structure(("key", "<u8"), ("child", "<i8"), ("active", "<u4"), ("value", value)),
        (node(trees.SLOTS[trees.LOWER]), node(trees.SLOTS[trees.UPPER])),
        leaf,
    )


def root_keys(origins: HostArray) -> HostArray:
    return np.bitwise_or.reduce((origins.astype(np.uint32) >> _EDGE_BITS).astype(np.uint64) << _KEY_SHIFTS, axis=1)


def root_origins(keys: HostArray) -> HostArray:
    return (keys[:, None] >> _KEY_SHIFTS << _EDGE_BITS).astype(np.int32)


def records(buffer: HostArray, dtype: DType, start: int, count: int) -> HostArray:
    """Consecutive structures in a grid's buffer."""
    if not 0 <= start <= len(buffer) - count * dtype.itemsize:
        raise damaged(f"{count * dtype.itemsize} bytes at {start} lie outside a grid of {len(buffer)} bytes")
    return np.ndarray(count, dtype, buffer.data, start)


def everywhere(buffer: HostArray, dtype: DType) -> HostArray:
    """A structure at each aligned place: index a field with ``offsets // ALIGNMENT`` to gather it from any nodes."""
    return np.ndarray(max((len(buffer) - dtype.itemsize) // ALIGNMENT + 1, 0), dtype, buffer.data, strides=ALIGNMENT)


def text(stored: bytes) -> str:
    return stored.partition(b"\0")[0].decode(errors="replace")
