"""The blobs that a pattern is made of."""

import numpy as np

from surefoot.runtime import jit
from surefoot.runtime.arrays import HostArray

BLOB_RADIUS = 2  # cells


@jit.kernel
def add_blobs(x: HostArray, y: HostArray, seed: int, out: HostArray) -> None:
    """Each unit cell has one smooth blob, bright or dark, whose place and strength are a hash of the cell."""
    for at in range(out.size):
        column, row = int(np.floor(x[at])), int(np.floor(y[at]))
        total = 0.0
        for j in range(row - BLOB_RADIUS, row + BLOB_RADIUS + 1):
            for i in range(column - BLOB_RADIUS, column + BLOB_RADIUS + 1):
                bits = _mix(np.uint64(i + (j << 21) + (seed << 42)))
                dx, dy = i + (bits & 0xFFFF) / 65536 - x[at], j + (bits >> 16 & 0xFFFF) / 65536 - y[at]
                total += ((bits >> 32 & 0xFFFF) / 32768 - 1) * max(1 - (dx * dx + dy * dy) / BLOB_RADIUS**2, 0.0) ** 4
        out[at] = total


@jit.helper
def _mix(bits: np.uint64) -> int:
    """The finaliser of SplitMix64."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(bits ^ (bits >> np.uint64(31)))  # type: ignore[return-value]
