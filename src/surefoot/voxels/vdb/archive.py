"""A whole file: its header, and for each grid a descriptor, metadata, a map and a tree."""

import re
import struct
import uuid
from collections import Counter
from collections.abc import Sequence
from typing import Any, BinaryIO

import numpy as np

from surefoot.io.paths import damaged
from surefoot.runtime.errors import InputError
from surefoot.voxels import fields, skipping
from surefoot.voxels.channels import FLOAT16, FLOAT32, INT32, Channel
from surefoot.voxels.grid import KINDS, Grid
from surefoot.voxels.topology import Topology
from surefoot.voxels.vdb import buffers, chunks, maps, metadata, tree_reader, tree_writer

SIGNATURES = (b" BDV\0\0\0\0",)
OLDEST, WRITTEN, NEWEST = 222, 224, 225  # formats
CLASSES = ("unknown", "level set", "fog volume", "staggered")  # in the order of KINDS

_HEADER = "8sIII?36s"  # signature, format, the library's major and minor version, whether there are offsets, UUID
_LIBRARY = 10, 0  # a release that writes this format
_OFFSETS = "qqq"  # of a grid's start, its leaves' values and its end
_SEPARATOR = "\x1e"  # between a name and the number that makes it unique
_TREE = re.compile(r"Tree_(\w+)_5_4_3(_HalfFloat)?")
_TYPE_NAMES = {"float32": "float", "float16": "float", "int32": "int32", "3 floats": "vec3s"}
_COMPRESSION_NAMES = {"none": "active values", "zip": "zip + active values", "blosc": "blosc + active values"}


def read(file: BinaryIO) -> list[Grid]:
    cursor = fields.Cursor(file)
    _, version, _, _, has_offsets, _ = cursor.numbers(_HEADER)
    if not OLDEST <= version <= NEWEST:
        cure = "save it again with a later OpenVDB" if version < OLDEST else "upgrade surefoot"
        raise InputError(f"it has OpenVDB's format {version}, and {OLDEST} to {NEWEST} can be read; {cure}")
    metadata.read(cursor)
    grids, skipped = [], []
    trees: dict[str, tuple[Topology, Channel]] = {}
    for following in reversed(range(cursor.count())):
        unique_name, tree_name, parent = cursor.text(), cursor.text(), cursor.text()
        start, _, end = cursor.numbers(_OFFSETS)
        if has_offsets:
            cursor.skip_to(start)
        if (tree := _TREE.fullmatch(tree_name)) and tree[1] in tree_reader.TYPES:
            grids.append(_read_grid(cursor, unique_name, tree[1], bool(tree[2]), parent, trees))
        elif not tree_name.startswith("Tree_"):
            raise damaged(f"a grid's type is {tree_name[:40]!r}")
        else:
            what = "point data" if "ptdata" in tree_name else "no volume of numbers or vectors"
            skipped.append(f"{unique_name.partition(_SEPARATOR)[0]!r} ({what}, {tree_name[:60]!r})")
            if following and not has_offsets:
                raise InputError(f"grid {skipped[-1]} cannot be skipped in a stream; save the volumes without it")
        if has_offsets and following:
            cursor.skip_to(end)
    return skipping.volumes(grids, skipped)


def _read_grid(
    cursor: fields.Cursor,
    unique_name: str,
    type_name: str,
    half: bool,
    parent: str,
    trees: dict[str, tuple[Topology, Channel]],
) -> Grid:
    """An instance has no tree of its own, and shares its `parent`'s arrays."""
    flags = cursor.count()
    if flags > chunks.ZIP | chunks.ACTIVE_MASK | chunks.BLOSC:
        raise damaged(f"a grid's compression is {flags:#x}")
    table = metadata.read(cursor)
    name = str(table.get("name", unique_name.partition(_SEPARATOR)[0]))
    half = bool(table.get("is_saved_as_half_float", half))  # In OpenVDB too, this counts for more than the type's name.
    transform = maps.read(cursor, name)
    if parent and parent not in trees:
        raise damaged(f"grid {name!r} is an instance of {parent!r}, which is missing")
    trees[unique_name] = trees[parent] if parent else tree_reader.read(cursor, name, type_name, half, flags)
    topology, channel = trees[unique_name]
    kind = dict(zip(CLASSES, KINDS, strict=True)).get(str(table.get("class")).strip().lower(), "unknown")
    return Grid(topology, {name: channel}, transform, name, kind, metadata=_own(table))


def write(file: BinaryIO, grids: Sequence[Grid], compression: str) -> None:
    tables = [metadata.encoded(_own(grid.metadata) | _derived(grid, compression)) for grid in grids]
    file.write(struct.pack("<" + _HEADER, SIGNATURES[0], WRITTEN, *_LIBRARY, True, str(uuid.uuid4()).encode()))
    file.write(metadata.encoded({"creator": "surefoot"}) + struct.pack("<I", len(grids)))
    names = [grid.name.partition(_SEPARATOR)[0] for grid in grids]
    total, seen = Counter(names), Counter[str]()
    for grid, name, table in zip(grids, names, tables, strict=True):
        unique_name = name if name and total[name] == 1 else f"{name}{_SEPARATOR}{seen[name]}"
        seen[name] += 1
        _write_grid(file, grid, unique_name, table, chunks.FLAGS[compression])


def _write_grid(file: BinaryIO, grid: Grid, unique_name: str, table: bytes, flags: int) -> None:
    channel = grid.channel()
    half = channel.dtype == FLOAT16
    storage = buffers.Storage(np.asarray(channel.background, FLOAT32 if half else channel.dtype), half, flags)
    tree_name = f"Tree_{_TYPE_NAMES[channel.type_name]}_5_4_3{'_HalfFloat' if half else ''}"
    file.write(b"".join(map(fields.block, (unique_name, tree_name, ""))))
    offsets = file.tell()
    file.write(struct.pack("<" + _OFFSETS, 0, 0, 0))
    start = file.tell()
    file.write(struct.pack("<I", flags) + table + maps.encoded(grid.transform))
    tree_writer.write_nodes(file, grid.topology, channel, storage)
    values = file.tell()
    tree_writer.write_leaves(file, grid.topology, channel, storage)
    end = file.tell()
    file.seek(offsets)
    file.write(struct.pack("<" + _OFFSETS, start, values, end))
    file.seek(end)


def _own(table: Any) -> dict[str, Any]:
    return {key: value for key, value in table.items() if key not in metadata.DERIVED}


def _derived(grid: Grid, compression: str) -> dict[str, Any]:
    limits = np.iinfo(INT32)
    low, high = grid.bounds or ((limits.max,) * 3, (limits.min,) * 3)  # OpenVDB's empty box
    return {
        "name": grid.name,
        "class": CLASSES[KINDS.index(grid.kind)],
        "is_saved_as_half_float": grid.channel().dtype == FLOAT16,
        "file_bbox_min": low,
        "file_bbox_max": high,
        "file_compression": _COMPRESSION_NAMES[compression],
        "file_mem_bytes": np.int64(grid.nbytes),
        "file_voxel_count": np.int64(grid.active_count),
    }
