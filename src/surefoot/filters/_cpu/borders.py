"""Which pixel a position beyond the edge stands for."""

from typing import Any

import numpy as np

from surefoot.filters.steps import BORDERS

REFLECT101, REFLECT, REPLICATE, CONSTANT, WRAP = map(
    BORDERS.index, ("reflect101", "reflect", "replicate", "constant", "wrap")
)


def fold(position: Any, length: int, border: int) -> Any:
    """The index that a position reads, or `length` for the constant. NumPy gives it arrays, and Numba integers."""
    if border == REPLICATE:
        return np.minimum(np.maximum(position, 0), length - 1)
    if border == CONSTANT:
        return np.minimum(position + (position < 0) * (length - position), length)
    if border == WRAP:
        return position % length
    mirror = 2 * length - (1 if border == REFLECT else 2)
    phase = position % (2 * length if border == REFLECT else max(mirror, 1))
    return np.minimum(phase, mirror - phase)
