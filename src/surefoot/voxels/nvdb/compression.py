"""A grid's buffer in a file: as it is, as one zlib stream, or as Blosc chunks. A length comes before each of those."""

import struct
import zlib
from collections.abc import Iterable
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from surefoot.io.paths import damaged
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.sizes import GiB, MiB
from surefoot.voxels import trees
from surefoot.voxels.fields import Cursor
from surefoot.voxels.nvdb.layout import HEADER

COMPRESSIONS = ("none", "zip", "blosc")  # in the order of their codes
NONE, ZIP, BLOSC = range(3)
BLOSC_CHUNK = GiB  # NanoVDB's reader takes no other size, except for the last.

_LENGTH = struct.Struct("<Q")
_BLOSC_SIZES = "4xI4xI"  # unpacked and packed
_BEST_RATIOS = (1, 1032, 2**15)  # Deflate's, and that of Zstandard, the best of Blosc's codecs
_STEP = MiB


class Chunk(NamedTuple):
    start: int
    stored: int  # bytes in the file
    size: int  # bytes once unpacked


def locate(cursor: Cursor, codec: int, size: int) -> list[Chunk]:
    """Pass over a buffer of `size` bytes. An entry's stored size is of no use: Warp leaves the lengths out of it."""
    if size < HEADER.itemsize:
        raise damaged(f"a grid claims {size} bytes, less than its header takes")
    chunks = []
    while size:
        stored = size if codec == NONE else cursor.numbers("Q")[0]
        cursor.expect(stored)
        start = cursor.file.tell()
        unpacked, packed = cursor.numbers(_BLOSC_SIZES) if codec == BLOSC else (size, stored)
        if packed != stored or not 0 < unpacked <= min(size, stored * _BEST_RATIOS[codec]):
            raise damaged(f"{stored} compressed bytes cannot be part of a grid with {size} bytes to go")
        chunks.append(Chunk(start, stored, unpacked))
        cursor.file.seek(start + stored)
        size -= unpacked
    return chunks


def unpack(file: BinaryIO, codec: int, chunks: list[Chunk]) -> HostArray:
    size = sum(chunk.size for chunk in chunks)
    if codec == ZIP:  # The stream does not state its size, so the header must, before we make room.
        file.seek(chunks[0].start)
        start = zlib.decompressobj().decompress(file.read(min(chunks[0].stored, _STEP)), HEADER.itemsize)
        if len(start) < HEADER.itemsize or np.frombuffer(start, HEADER)["size"] != size:
            raise damaged(f"a grid's header does not confirm its size of {size} bytes")
    trees.check_room(size)
    buffer = np.empty(size, np.uint8)
    rest = buffer.data
    for chunk in chunks:
        file.seek(chunk.start)
        if (_copy, _inflate, _unblosc)[codec](file, chunk.stored, rest[: chunk.size]) != chunk.size:
            raise damaged(f"a grid has other than the {size} bytes that it claims")
        rest = rest[chunk.size :]
    return buffer


def _copy(file: BinaryIO, stored: int, out: memoryview) -> int:
    return file.readinto(out)  # type: ignore[attr-defined]


def _inflate(file: BinaryIO, stored: int, out: memoryview) -> int:
    stream, filled = zlib.decompressobj(), 0
    for at in range(0, stored, _STEP):
        packed = file.read(min(_STEP, stored - at))
        while packed and not stream.eof:
            piece = stream.decompress(packed, _STEP)
            if filled + len(piece) > len(out):
                return filled + len(piece)
            out[filled : filled + len(piece)] = piece
            filled, packed = filled + len(piece), stream.unconsumed_tail
    if not stream.eof:
        raise damaged("a grid's compressed data has no end")
    return filled


def _unblosc(file: BinaryIO, stored: int, out: memoryview) -> int:
    import imagecodecs

    return len(imagecodecs.blosc_decode(file.read(stored), out=out))


def pack(file: BinaryIO, codec: int, pieces: Iterable[HostArray]) -> None:
    """Write a buffer, which comes as consecutive arrays of bytes."""
    if codec == NONE:
        file.writelines(piece.data for piece in pieces)
    elif codec == ZIP:
        _deflate(file, pieces)
    else:
        waiting = bytearray()
        for piece in pieces:
            waiting += piece.data
            while len(waiting) > BLOSC_CHUNK:
                _write_blosc(file, memoryview(waiting)[:BLOSC_CHUNK])
                waiting = waiting[BLOSC_CHUNK:]
        _write_blosc(file, waiting)


def _deflate(file: BinaryIO, pieces: Iterable[HostArray]) -> None:
    stream, start = zlib.compressobj(zlib.Z_BEST_SPEED), file.tell()
    file.write(bytes(_LENGTH.size))
    file.writelines(stream.compress(piece.data) for piece in pieces)
    file.write(stream.flush())
    end = file.tell()
    file.seek(start)
    file.write(_LENGTH.pack(end - start - _LENGTH.size))
    file.seek(end)


def _write_blosc(file: BinaryIO, chunk: Any) -> None:
    import imagecodecs

    words: Any = np.frombuffer(chunk, np.uint32)  # Given bytes, imagecodecs ignores its typesize.
    packed = imagecodecs.blosc_encode(words, 9, compressor="lz4", shuffle=True)  # as NanoVDB does
    file.write(_LENGTH.pack(len(packed)))
    file.write(packed)
