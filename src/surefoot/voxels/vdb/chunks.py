"""One node's stored values, compressed. A chunk starts with its length, which is negative if it was left raw."""

import struct
from collections.abc import Callable
from functools import partial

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

    compress: Callable[[bytes], bytes | bytearray] = partial(imagecodecs.deflate_encode, level=_ZIP_LEVEL)
    if flags & BLOSC:
        options = {"compressor": imagecodecs.BLOSC.COMPRESSOR.LZ4, "shuffle": imagecodecs.BLOSC.SHUFFLE.SHUFFLE}
        compress = partial(imagecodecs.blosc_encode, level=_BLOSC_LEVEL, typesize=word, numthreads=1, **options)

    def pack(data: bytes) -> bytes:
        if len(data) >= _SHORTEST and len(packed := compress(data)) < len(data):
            return _LENGTH.pack(len(packed)) + packed
        return _LENGTH.pack(-len(data)) + data

    return pack
