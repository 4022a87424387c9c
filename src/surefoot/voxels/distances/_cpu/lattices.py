"""What the kernels share. _gpu/lattices.cuh describes it."""

import numpy as np

from surefoot.runtime import jit
from surefoot.runtime.simd.rows import Row, cast, lane_numbers, select

LEAST_LATTICES = 4  # for one task
NO_DISTANCE = 0x7F800000  # infinity's bits


@jit.helper
def passing(from_x: int, from_y: int, to_x: int, to_y: int, x: int, y: int) -> tuple[int, int]:
    area = (to_x - from_x) * (y - from_y) - (to_y - from_y) * (x - from_x)
    nudged = area if area else from_y - to_y
    return area, int(nudged > 0) - int(nudged < 0)


@jit.helper
def gap(low: float, high: float, at: float) -> float:
    return max(low - at, at - high, 0.0)


@jit.helper
def lesser(a: Row, b: Row) -> Row:
    return select(a < b, a, b)


@jit.helper
def greater(a: Row, b: Row) -> Row:
    return select(a > b, a, b)


@jit.helper
def steps() -> Row:
    return cast(lane_numbers(), np.float32)
