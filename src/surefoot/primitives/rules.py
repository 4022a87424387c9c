"""What both devices agree on: the types, the order of a sum, and the order of keys."""

from typing import Any, TypeAlias

import numpy as np

DType: TypeAlias = np.dtype[Any]

# A sum goes from left to right three times: within a run, over the runs of a tile, and over the tiles.
RUN = 32
TILE = 128 * RUN


def native(dtype: DType) -> DType:
    return dtype.newbyteorder("=")


def unsigned(itemsize: int) -> DType:
    return np.dtype(f"u{itemsize}")


def sum_type(dtype: DType) -> DType:
    """int64 wherever it can hold the values: NumPy turns a mix of int64 and uint64 into floats."""
    return np.dtype(np.float64 if dtype.kind == "f" else np.uint64 if native(dtype) == np.uint64 else np.int64)


def adder_type(dtype: DType) -> DType:
    """What kernels add sums of `dtype` as. Unsigned integers serve for signed ones, and wrap where those may not."""
    return dtype if dtype.kind == "f" else unsigned(dtype.itemsize)


def tiles(count: int) -> int:
    return -(-count // TILE)


def landmarks(dtype: DType) -> tuple[int, int]:
    """A type's sign bit and its bits for infinity, each 0 if it has none.

    From them comes a number's rank: an unsigned integer of the same width that sorts as the number does. An integer
    flips its sign bit. A float's magnitude goes up or down from the sign bit, so that both zeros have one rank, and all
    NaNs come just after infinity.
    """
    sign = 1 << (8 * dtype.itemsize - 1) if dtype.kind in "if" else 0
    return sign, int(np.array(np.inf, dtype).view(unsigned(dtype.itemsize))) if dtype.kind == "f" else 0
