"""IDX, the format of MNIST and its relatives: a type, a shape, and big-endian values."""

import gzip
import math
import os
import struct
from typing import Any, BinaryIO

import numpy as np

from surefoot.io.paths import PathLike, damaged, reading
from surefoot.runtime import host
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.errors import InputError, OutOfMemoryError
from surefoot.runtime.sizes import MiB, format_bytes

_TYPES = {
    b"\0\0\x08": "u1",
    b"\0\0\x09": "i1",
    b"\0\0\x0b": "i2",
    b"\0\0\x0c": "i4",
    b"\0\0\x0d": "f4",
    b"\0\0\x0e": "f8",
}
_GZIP = b"\x1f\x8b"
SIGNATURES = (*_TYPES, _GZIP)
MOST_AXES = 32
_MOST_INFLATION = 1032  # Deflate codes at most 258 bytes in two bits.
_CHUNK = 4 * MiB  # gzip makes a copy of what it is asked for.


def read_idx(path: PathLike) -> HostArray:
    """Read an IDX file, plain or gzipped, such as MNIST's images or labels.

    Parameters
    ----------
    path : str or Path
        The content decides whether it is gzipped, not the name.

    Returns
    -------
    ndarray
        Of the stored shape and type (uint8, int8, int16, int32, float32 or float64), in native byte order.

    Raises
    ------
    InputError
        If the file is missing or damaged, or holds more or less than its header says.

    Examples
    --------
    >>> digits = sf.io.read_idx("train-images-idx3-ubyte.gz")  # doctest: +SKIP
    """
    with reading(path) as file:
        size, packed = os.fstat(file.fileno()).st_size, file.read(2) == _GZIP
        file.seek(0)
        if not packed:
            return _decode(file, size)
        with gzip.GzipFile(fileobj=file) as unpacked:
            return _decode(unpacked, _MOST_INFLATION * size)


def _decode(file: BinaryIO | gzip.GzipFile, most_bytes: int) -> HostArray:
    start = file.read(4)
    if len(start) < 4 or start[:3] not in _TYPES:
        raise InputError("it is not an IDX file, plain or gzipped; name one such as train-images-idx3-ubyte.gz")
    if not 1 <= start[3] <= MOST_AXES:
        raise damaged(f"its header gives {start[3]} axes, and not 1 to {MOST_AXES}")
    dtype, shape = np.dtype(_TYPES[start[:3]]), struct.unpack(f">{start[3]}I", file.read(4 * start[3]))
    size = math.prod(shape) * dtype.itemsize
    short = damaged(f"it ends before the shape {shape} is filled")
    if size > most_bytes:
        raise short
    if size > host.free_bytes(size):
        free = format_bytes(host.free_bytes())
        raise OutOfMemoryError(f"it takes {format_bytes(size)}, and {free} is free; close other programs, or split it")
    values = np.empty(shape, dtype)
    flat: Any = values.reshape(-1).view(np.uint8)
    for at in range(0, size, _CHUNK):
        if len(chunk := file.read(min(_CHUNK, size - at))) < min(_CHUNK, size - at):
            raise short
        flat[at : at + _CHUNK] = np.frombuffer(chunk, np.uint8)
    if file.read(1):  # Meeting the end also makes gzip compare its checksum.
        raise damaged(f"it goes on after the shape {shape} is filled")
    return values if dtype.newbyteorder(">").isnative else values.byteswap(inplace=True)
