"""Vectors as tuples, which stay in registers."""

import math
from typing import Any

import numpy as np

from surefoot.runtime import jit

Triple = Any

integer: Any = np.int64  # Numba compiles a helper once for these, but anew for each literal.


@jit.helper
def three(member: Any) -> Triple:
    return np.float64(member[0]), np.float64(member[1]), np.float64(member[2])


@jit.helper
def dot(a: Triple, b: Triple) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@jit.helper
def times(a: Triple, factor: float) -> Triple:
    return a[0] * factor, a[1] * factor, a[2] * factor


@jit.helper
def moved(start: Triple, way: Triple, by: float) -> Triple:
    return start[0] + way[0] * by, start[1] + way[1] * by, start[2] + way[2] * by


@jit.helper
def turned(matrix: Any, a: Triple) -> Triple:
    x = matrix[0, 0] * a[0] + matrix[0, 1] * a[1] + matrix[0, 2] * a[2]
    y = matrix[1, 0] * a[0] + matrix[1, 1] * a[1] + matrix[1, 2] * a[2]
    return x, y, matrix[2, 0] * a[0] + matrix[2, 1] * a[1] + matrix[2, 2] * a[2]


@jit.helper
def mapped(rows: Any, a: Triple) -> Triple:
    """`turned`, for a matrix that is a tuple of rows."""
    return dot(rows[0], a), dot(rows[1], a), dot(rows[2], a)


@jit.helper
def clamped(value: Any, low: Any, high: Any) -> Any:
    """NaN becomes `low`."""
    value = value if value > low else low
    return value if value < high else high


@jit.helper
def unit(a: Triple) -> Triple:
    """Or 0, if it is 0 or not finite."""
    size = abs(a[0]) + abs(a[1]) + abs(a[2])
    if not 0 < size < math.inf:
        return 0.0, 0.0, 0.0
    scaled = a[0] / size, a[1] / size, a[2] / size
    return times(scaled, 1 / math.sqrt(dot(scaled, scaled)))
