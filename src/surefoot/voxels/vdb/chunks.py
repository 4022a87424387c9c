"""One node's stored values, compressed. A chunk starts with its length, which is negative if it was left raw."""

import struct
from collections.abc import Callable
from typing import Any

import numpy as np

from surefoot.io.paths import damaged

ZIP, ACTIVE_MASK, BLOSC = 1, 2, 4  # a grid's flags
FLAGS = {"none": ACTIVE_MASK, "zip": ZIP | ACTIVE_MASK, "blosc": BLOSC | ACTIVE_MASK}
COMPRESSIONS = tuple(FLAGS)  # ZIP and Blosc are both optional in a build of OpenVDB, so the default is neither.

_LENGTH = struct.Struct("<q")
_BLOSC_HEADER = struct.Struct("<4xI4xI")  # the sizes before and after compression
_MOST_OVERHEAD = 1024  # bytes; no compressor doubles its input and then adds as many
_ZIP_LEVEL = 1  # Higher ones barely shrink floats.
_BLOSC_LEVEL = 9  # OpenVDB's
_SHORTEST = 64  # bytes that are worth compressing

Read = Callable[[int], bytes]


def reader(read: Read, flags: int) -> Read:
    """A function that gives the next chunk's bytes, from their number. Fewer come only if the file has ended."""
    if not flags & (ZIP | BLOSC):
        return read
    import imagecodecs

    def unpack(size: int) -> bytes:
        (length,) = _LENGTH.unpack(read(_LENGTH.size))
        if length == -size:
            return read(size)
        if not 0 < length <= 2 * size + _MOST_OVERHEAD:
            raise damaged(f"a chunk of {size} bytes has the length {length}")
        packed = read(length)
        if len(packed) != length or (flags & BLOSC and _BLOSC_HEADER.unpack_from(packed) != (size, length)):
            raise damaged(f"a chunk does not hold the {size} bytes that its node needs")
        if not size:
            return b""
        if flags & BLOSC:
            return imagecodecs.blosc_decode(packed, numthreads=1, out=size)  # type: ignore[return-value]
        return imagecodecs.deflate_decode(packed, out=size)  # type: ignore[return-value]

    return unpack


def packer(flags: int, word: int) -> Callable[[bytes], bytes]:
    """A function that makes a chunk of numbers of `word` bytes each."""
    if not flags & (ZIP | BLOSC):
        return bytes
    import imagecodecs

    def compress(data: bytes) -> bytes | bytearray:
        if not flags & BLOSC:
            return imagecodecs.deflate_encode(data, level=_ZIP_LEVEL)
        words: Any = np.frombuffer(data, f"u{word}")  # Given bytes, imagecodecs ignores its typesize.
        return imagecodecs.blosc_encode(words, level=_BLOSC_LEVEL, compressor="lz4", shuffle=True, numthreads=1)

    def pack(data: bytes) -> bytes:
        if len(data) >= _SHORTEST and len(packed := compress(data)) < len(data):
            return _LENGTH.pack(len(packed)) + packed
        return _LENGTH.pack(-len(data)) + data

    return pack
