"""NumPy's own format, whole or a box at a time."""

import math
import os
from typing import BinaryIO, NamedTuple

import numpy as np

from surefoot.io.paths import damaged
from surefoot.io.raw import RawArray
from surefoot.runtime import boxes
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.boxes import Box
from surefoot.runtime.errors import InputError

SIGNATURE = b"\x93NUMPY"


class Header(NamedTuple):
    offset: int
    shape: tuple[int, ...]
    dtype: np.dtype
    fortran: bool

    def read(self, file: BinaryIO, box: Box, out: HostArray) -> None:
        """Fill `out` from a box. Axes that the box leaves out are taken whole."""
        box += boxes.whole(self.shape[len(box) :])
        if self.fortran:
            RawArray(self.offset, self.shape[::-1], self.dtype).read(file, box[::-1], out.T)
        else:
            RawArray(self.offset, self.shape, self.dtype).read(file, box, out)


def read_header(file: BinaryIO) -> Header:
    npy = np.lib.format
    read = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
    shape, fortran, dtype = read(file)
    if dtype.hasobject:
        raise InputError("it holds pickled Python objects, which are unsafe to load; save a plain array of numbers")
    if dtype.kind not in "buif":
        raise InputError(f"the array is of type {dtype}; an image holds integers or floats")
    if file.tell() + math.prod(shape) * dtype.itemsize > os.fstat(file.fileno()).st_size:
        raise damaged(f"it ends before the shape {shape} is filled")
    return Header(file.tell(), shape, dtype, fortran)


def reserve(file: BinaryIO, shape: tuple[int, ...], dtype: np.dtype) -> int:
    """Write a file of zeros, and return where its array starts."""
    header = {"descr": np.lib.format.dtype_to_descr(dtype), "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(file, header)
    offset = file.tell()
    file.truncate(offset + math.prod(shape) * dtype.itemsize)
    return offset
