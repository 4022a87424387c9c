"""The file around the grids: segments, each a list of entries and then their buffers; or bare buffers, end to end."""

from collections.abc import Iterator, Sequence
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from surefoot.io.paths import damaged
from surefoot.voxels import skipping
from surefoot.voxels.fields import Cursor
from surefoot.voxels.grid import Grid
from surefoot.voxels.nvdb import blind, compression, decoding, layout
from surefoot.voxels.nvdb.compression import COMPRESSIONS, Chunk
from surefoot.voxels.nvdb.encoding import VERSION, Encoder
from surefoot.voxels.nvdb.layout import ENTRY, HEADER, MAJOR, MAJOR_SHIFT, SEGMENT


class _Stored(NamedTuple):
    name: str
    entry: Any  # or a bare grid's header: both have its type and class
    codec: int
    chunks: list[Chunk]


def read(file: BinaryIO) -> list[Grid]:
    cursor, grids, skipped = Cursor(file), [], []
    for stored in list(_bare_grids(cursor) if _is_bare(cursor) else _segments(cursor)):
        kind = decoding.type_of(stored.entry)
        if kind.value:
            grids.append(decoding.decode(compression.unpack(file, stored.codec, stored.chunks), kind))
        else:
            skipped.append(f"{stored.name[: layout.NAME_BYTES]!r} ({kind.name})")
    return skipping.volumes(grids, skipped)


def _is_bare(cursor: Cursor) -> bool:
    """Where a segment has its version and codec, a grid has its checksums, and its version after them."""
    start = cursor.take(SEGMENT.itemsize + 4)
    cursor.file.seek(0)
    segment = np.frombuffer(start, SEGMENT, 1)[0]
    if segment["magic"] != layout.EITHER_MAGIC:
        return bool(segment["magic"] == layout.GRID_MAGIC)
    plausible = segment["version"] >> MAJOR_SHIFT == MAJOR and segment["codec"] < len(COMPRESSIONS)
    return not plausible and int.from_bytes(start[-4:], "little") >> MAJOR_SHIFT == MAJOR


def _bare_grids(cursor: Cursor) -> Iterator[_Stored]:
    promised = True
    while promised or cursor.left:
        start = cursor.file.tell()
        header = cursor.array(HEADER, 1)[0]
        decoding.check_signature(header, layout.GRID_MAGIC)
        cursor.file.seek(start)
        chunks = compression.locate(cursor, compression.NONE, int(header["size"]))
        yield _Stored(layout.text(header["name"]), header, compression.NONE, chunks)
        promised = int(header["number"]) + 1 < header["count"]


def _segments(cursor: Cursor) -> Iterator[_Stored]:
    while cursor.left:
        segment = cursor.array(SEGMENT, 1)[0]
        decoding.check_signature(segment, layout.FILE_MAGIC)
        count, codec = int(segment["count"]), int(segment["codec"])
        if not count or codec >= len(COMPRESSIONS):
            raise damaged(f"a segment claims {count} grids, with codec {codec}")
        entries = []
        for _ in range(count):
            entry = cursor.array(ENTRY, 1)[0]
            entries.append((layout.text(cursor.take(int(entry["name_size"]))), entry))
        for name, entry in entries:
            yield _Stored(name, entry, codec, compression.locate(cursor, codec, int(entry["size"])))


def write(file: BinaryIO, grids: Sequence[Grid], compression_name: str) -> None:
    """A segment for each grid."""
    codec = COMPRESSIONS.index(compression_name)
    for grid in grids:
        name, encoder = blind.encoded_name(grid), Encoder(grid)
        file.write(np.array((layout.EITHER_MAGIC, VERSION, 1, codec), SEGMENT).tobytes())
        place = file.tell()
        file.write(bytes(ENTRY.itemsize) + name)  # The entry needs the stored size.
        start = file.tell()
        compression.pack(file, codec, encoder.pieces())
        end = file.tell()
        file.seek(place)
        file.write(_entry(encoder, name, codec, end - start))
        file.seek(end)


def _entry(encoder: Encoder, name: bytes, codec: int, stored_size: int) -> bytes:
    entry = np.zeros((), ENTRY)
    for field in ("size", "voxel_count", "type", "class", "world_box", "voxel_size", "tile_counts", "version"):
        entry[field] = encoder.header[field]
    entry["box"], entry["node_counts"] = encoder.root["box"], [*encoder.header["node_counts"], 1]
    entry["codec"], entry["stored_size"], entry["blind_count"] = codec, stored_size, encoder.header["blind_count"]
    entry["name_size"], entry["name_hash"] = len(name), _hash(name[:-1])
    return entry.tobytes()


def _hash(name: bytes) -> int:
    """By which NanoVDB finds a grid of a given name."""
    value = 0
    for byte in name:
        value = (67 * value + byte + (value >> 56)) % 2**64
    return value
