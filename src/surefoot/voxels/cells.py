"""Cells of 8³, 128³ and 4096³ voxels, and the 64-bit keys that put them in VDB's order.

From its top, a key holds x, y and z of the 4096³ cell (12 bits each), of the 128³ cell within that (5 each), and of the
8³ cell within that (4 each). So a cell of any level is one range of keys, which starts at its own.
"""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from surefoot.runtime import arrays
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.errors import InputError

LIMIT = 2**23  # Indices run from -LIMIT to LIMIT - 1.
EDGE = 8
VOXELS = EDGE**3
EDGES = np.array([EDGE, 128, 4096])  # of a cell, by level
SPANS = (EDGES // EDGE) ** 3  # of its keys
NO_KEY = -1  # for a cell past the limits

# Bit b of a set of directions stands for DIRECTIONS[b].
DIRECTIONS = np.array(list(itertools.product((-1, 0, 1), repeat=3)))

_FEW_RUNS = 4  # So few sorted runs are merged sooner than they are sorted afresh.
_X_BITS = 0xFFF << 51 | 0x1F << 22 | 0xF << 8
_Y_BITS = 0xFFF << 39 | 0x1F << 17 | 0xF << 4
_Z_BITS = 0xFFF << 27 | 0x1F << 12 | 0xF
_AXIS_BITS = _X_BITS, _Y_BITS, _Z_BITS


def keys_of(indices: Any) -> HostArray:
    """The keys of the 8³ cells that hold the voxels at (..., 3) `indices`."""
    indices = np.asarray(indices, np.int64)
    x, y, z = (key_part(indices[..., axis], axis) for axis in range(3))
    return x | y | z


def key_part(index: Any, axis: int) -> HostArray:
    """One axis's share of a key. Keys are the OR of three."""
    cell, after = (index + LIMIT) >> 3, 2 - axis
    part = cell >> 9 << 27 + 12 * after | (cell >> 4 & 31) << 12 + 5 * after | (cell & 15) << 4 * after
    return np.where(cell >> 21, NO_KEY, part)


def origins_of(keys: Any) -> Any:
    """The (..., 3) int32 indices of the first voxels of cells. `keys` are NumPy's."""
    origins = np.empty((*np.shape(keys), 3), np.int32)
    for axis in range(3):
        origins[..., axis] = origin_along(keys, axis)
    return origins


def origin_along(keys: Any, axis: int) -> Any:
    after = 2 - axis
    cell = (keys >> 27 + 12 * after & 0xFFF) << 9 | (keys >> 12 + 5 * after & 31) << 4 | keys >> 4 * after & 15
    return (cell << 3) - LIMIT


def moved(keys: HostArray, axis: int, voxels: Any) -> HostArray:
    """The cells that lie some voxels further along an axis."""
    return keys & ~_AXIS_BITS[axis] | key_part(origin_along(keys, axis) + voxels, axis) | keys >> 63


def distinct(*keys: HostArray) -> HostArray:
    """Sorted, without repeats or NO_KEY."""
    joined = np.concatenate([part.ravel() for part in keys])
    if falls := np.count_nonzero(joined[1:] < joined[:-1]):
        joined.sort(kind="stable" if falls < _FEW_RUNS else None)
    first = np.empty(len(joined), bool)
    first[:1] = joined[:1] != NO_KEY
    np.not_equal(joined[1:], joined[:-1], out=first[1:])
    return joined[first]


def widened(keys: HostArray, reach: Any) -> HostArray:
    """All cells within ``reach[axis]`` voxels of these. The steps double, so that repeats never take much memory."""
    for axis, voxels in enumerate(reach):
        count, done = -(-int(voxels) // EDGE), 0
        while step := min(done + 1, count - done):
            keys = distinct(keys, moved(keys, axis, EDGE * np.array([[-step], [step]])))
            done += step
    return keys


def around(keys: HostArray, edge: int = EDGE) -> Iterator[HostArray]:
    """For each of the DIRECTIONS in turn, the neighbours of cells of this `edge`."""
    origins = [origin_along(keys, axis) for axis in range(3)]
    parts = [[key_part(origins[axis] + side * edge, axis) for side in (-1, 0, 1)] for axis in range(3)]
    return (x | y | z for x, y, z in itertools.product(*parts))


def neighbours(keys: HostArray, directions: HostArray) -> HostArray:
    """The cells that lie in each one's set of `directions`, with repeats."""
    keys, directions = keys[directions != 0], directions[directions != 0]
    return np.concatenate([cells[directions & 1 << bit != 0] for bit, cells in enumerate(around(keys))])


def in_box(low: Any, high: Any, edge: int = EDGE) -> HostArray:
    """The keys of the cells of this `edge` that hold the voxels from `low` to `high`, as an array[z, y, x]."""
    x, y, z = (key_part(np.arange(low[at] // edge, high[at] // edge + 1) * edge, at) for at in range(3))
    return x | y[:, None] | z[:, None, None]


def positions(sorted_keys: HostArray, keys: HostArray) -> HostArray:
    """Where each of `keys` is among `sorted_keys`, or -1."""
    if not len(sorted_keys):
        return np.full(keys.shape, -1)
    at = np.searchsorted(sorted_keys, keys, "right") - 1
    return np.where(sorted_keys[at] == keys, at, -1)


def host_values(name: str, given: Any) -> HostArray:
    """An option of a few numbers: a list, or any library's array."""
    return arrays.host_array(name, given) if isinstance(given, list | tuple) else arrays.to_numpy(given)


def checked_box(name: str, low: Any, high: Any) -> tuple[list[int], list[int]]:
    """A user's first and last voxel."""
    corners = []
    for corner in host_values(name, low), host_values(name, high):
        if corner.shape != (3,) or corner.dtype.kind not in "iuf" or not np.isfinite(corner).all() or any(corner % 1):
            raise InputError(f"{name} has the corner {corner.tolist()}: give a voxel's whole indices x, y and z")
        corners.append([int(index) for index in corner.tolist()])
    first, last = corners
    if any(start > stop for start, stop in zip(first, last, strict=True)):
        raise InputError(f"{name} runs from {first} to {last}: give the least x, y and z first, and then the greatest")
    check_range(name, first, last)
    return first, last


def check_range(name: str, low: Any, high: Any) -> None:
    """`low` and `high` are inclusive indices."""
    if min(low) < -LIMIT or max(high) >= LIMIT:
        first, last = (tuple(map(int, corner)) for corner in (low, high))
        raise out_of_range(f"{name} reaches from voxel {first} to {last}", "move it nearer to the origin")


def out_of_range(what: str, cure: str) -> InputError:
    return InputError(f"{what}, but a grid's indices run from {-LIMIT} to {LIMIT - 1}: {cure}")
