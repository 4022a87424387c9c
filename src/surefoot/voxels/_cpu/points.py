"""From points to indices, and to the voxels that they hit. A row holds one coordinate of 8 points."""

import math
from typing import Any

import numpy as np

from surefoot.runtime import jit
from surefoot.runtime.simd.memory import load_every, store, typed
from surefoot.runtime.simd.rows import Row, absolute, between, cast, floor, lane, lane_numbers, select
from surefoot.voxels import tasks
from surefoot.voxels._cpu.arguments import Footprint, Points, Three
from surefoot.voxels._cpu.trees import key_of, origin_of
from surefoot.voxels._cpu.values import clipped, widen
from surefoot.voxels.cells import EDGE, LIMIT
from surefoot.voxels.topology import Index

BATCH = 64  # points that are located together, so that their misses of the cache overlap
NOT_A_POINT = -2  # in place of a key

# What `locate` writes, in bytes from its address. Each holds 8 bytes a point.
KEYS, VOXELS_IN_LEAF, INDICES, COORDINATES, LOCATED_BYTES = (8 * BATCH * at for at in (0, 1, 2, 5, 8))


@jit.helper
def _dot(a: Three, x: Any, y: Any, z: Any) -> Any:
    return a[0] * x + a[1] * y + a[2] * z


@jit.helper
def voxel_in_leaf(x: Any, y: Any, z: Any) -> Any:
    return (x & 7) << 6 | (y & 7) << 3 | z & 7


@jit.helper
def whole(row: Row) -> Row:
    """Indices as int64. They go by way of int32, which more processors convert a row at a time."""
    return cast(cast(row, np.int32), np.int64)


@jit.helper
def snapped(points: Points, index: Row) -> Row:
    nearest = floor(index + 0.5)
    return select(absolute(index - nearest) <= points.snap, nearest, index)


@jit.helper
def locate(points: Points, first: int, count: int, to: int) -> None:
    """Write the indices of up to BATCH points, and their nearest voxels. From keys, `first` is a multiple of 8.

    A point that is far out of range stays out of range, but comes to fit an int32.
    """
    coordinates, indices = typed(to + COORDINATES, np.float64), typed(to + INDICES, np.float64)
    if not points.keys:
        widen(points.numbers, first, (count + EDGE - 1) // EDGE, to + COORDINATES, 2 * BATCH)
    for at in range(0, count, EDGE):
        if points.keys:
            point = first + at
            x0, y0, z0 = origin_of(typed(points.keys, np.int64)[point >> 9])
            x, y = cast(x0 + (point >> 6 & 7), np.float64), cast(y0 + (point >> 3 & 7), np.float64)
            z = z0 + cast(lane_numbers(), np.float64)
        else:
            x, y = load_every(coordinates, 3 * at, 3), load_every(coordinates, 3 * at + 1, 3)
            z = load_every(coordinates, 3 * at + 2, 3)
        finite = absolute(x) + absolute(y) + absolute(z) < np.inf
        x, y, z = x - points.origin[0], y - points.origin[1], z - points.origin[2]
        if points.upright:
            x, y, z = x / points.divisors[0], y / points.divisors[1], z / points.divisors[2]
        else:
            x, y, z = _dot(points.matrix[0], x, y, z), _dot(points.matrix[1], x, y, z), _dot(points.matrix[2], x, y, z)
        far = 2.0 * LIMIT
        x, y, z = clipped(x, -far, far), clipped(y, -far, far), clipped(z, -far, far)
        store(indices, at, x)
        store(indices, BATCH + at, y)
        store(indices, 2 * BATCH + at, z)
        i, j, k = whole(floor(x + 0.5)), whole(floor(y + 0.5)), whole(floor(z + 0.5))
        store(typed(to + KEYS, np.int64), at, select(finite, key_of(i, j, k), NOT_A_POINT))
        store(typed(to + VOXELS_IN_LEAF, np.int64), at, voxel_in_leaf(i, j, k))


@jit.helper
def _span(points: Points, index: float, reach: float) -> tuple[float, int, int, int]:
    nearest, index = math.floor(index + 0.5), lane(snapped(points, cast(index, np.float64)), 0)
    return index, nearest, min(math.ceil(index - reach), nearest), max(math.floor(index + reach), nearest)


@jit.helper
def patch_of(points: Points, footprint: Footprint, located: int, at: int) -> tuple[Three, Index, Index, Index]:
    """A located point's index, its nearest voxel, and the first and the last voxel of its box."""
    indices = typed(located + INDICES, np.float64)
    x = _span(points, indices[at], footprint.reach[0])
    y = _span(points, indices[BATCH + at], footprint.reach[1])
    z = _span(points, indices[2 * BATCH + at], footprint.reach[2])
    return (x[0], y[0], z[0]), (x[1], y[1], z[1]), (x[2], y[2], z[2]), (x[3], y[3], z[3])


@jit.helper
def weigh(footprint: Footprint, patch: tuple[Three, Index, Index, Index], x: int, y: int, z0: int) -> tuple[int, Row]:
    """The bits of the voxels that a point hits in the row from `z0` on, and their weights."""
    index, nearest, low, high = patch
    dx, dy = cast(x - index[0], np.float64), cast(y - index[1], np.float64)
    dz, metric = z0 + cast(lane_numbers(), np.float64) - index[2], footprint.metric
    a, b, c = _dot(metric[0], dx, dy, dz), _dot(metric[1], dx, dy, dz), _dot(metric[2], dx, dy, dz)
    squared = a * a + b * b + c * c
    hit = squared <= tasks.RIM
    if x == nearest[0] and y == nearest[1]:
        hit |= lane_numbers() == nearest[2] - z0
    rest = select(squared < 1, 1 - squared, 0)
    weights = select(rest * rest > tasks.LEAST_WEIGHT, rest * rest, tasks.LEAST_WEIGHT)
    return hit & between(low[2] - z0, high[2] + 1 - z0), weights
