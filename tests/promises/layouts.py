"""The same values, laid out in memory in awkward ways. `xp` is NumPy, or a GPU's array module."""

import tempfile

import numpy as np


def contiguous(array, xp):
    return xp.asarray(array.copy())


def sub_matrix(array, xp):
    """At an odd offset and pitch, in a parent that would spoil any result that read it."""
    inner = tuple(slice(3, 3 + size) for size in array.shape)
    return _inside(array, xp, [(size + 6) | 1 for size in array.shape], inner)


def every_other(array, xp):
    return _inside(array, xp, [2 * size for size in array.shape], (slice(1, None, 2),) * array.ndim)


def flipped(array, xp):
    return _inside(array, xp, array.shape, (slice(None, None, -1),) * array.ndim)


def transposed(array, xp):
    return xp.asarray(array.T.copy()).T


def misaligned(array, xp):
    shifted = xp.asarray(np.frombuffer(bytearray(1) + array.tobytes(), np.uint8))[1:]
    return xp.ndarray(array.shape, array.dtype, shifted.data)


def read_only(array, xp):
    copy = array.copy()
    copy.flags.writeable = False
    return copy


def big_endian(array, xp):
    return array.astype(array.dtype.newbyteorder(">"))


def memory_map(array, xp):
    with tempfile.TemporaryFile() as file:
        file.write(array.tobytes())
        file.flush()
        return np.memmap(file, array.dtype, "r", shape=array.shape)


def _inside(array, xp, shape, inner):
    poison = np.nan if array.dtype.kind in "fc" else True if array.dtype == bool else np.iinfo(array.dtype).max
    parent = np.full(shape, poison, array.dtype)
    parent[inner] = array
    return xp.asarray(parent)[inner]


ON_GPU = [contiguous, sub_matrix, every_other, flipped, transposed, misaligned]
ON_HOST = [*ON_GPU, read_only, big_endian, memory_map]
