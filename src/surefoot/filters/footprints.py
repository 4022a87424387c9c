"""Footprints for morphology."""

import numpy as np

from surefoot.filters.options import check_area
from surefoot.runtime import checks
from surefoot.runtime.arrays import HostArray


def disk(radius: int, *, ndim: int = 2) -> HostArray:
    """The pixels within `radius` of the middle one. With ``ndim=3`` it is a ball.

    Examples
    --------
    >>> disk(2).sum(axis=1)
    array([1, 3, 5, 3, 1])
    """
    return np.square(_offsets(radius, ndim)).sum(axis=0) <= radius**2


def cross(radius: int, *, ndim: int = 2) -> HostArray:
    """The middle pixel, with an arm of `radius` pixels in each direction.

    Examples
    --------
    >>> cross(1).astype(int).tolist()
    [[0, 1, 0], [1, 1, 1], [0, 1, 0]]
    """
    return np.count_nonzero(_offsets(radius, ndim), axis=0) <= 1


def _offsets(radius: int, ndim: int) -> HostArray:
    radius, ndim = checks.integer("radius", radius, 0, 511), checks.integer("ndim", ndim, 2, 3)
    side = 2 * radius + 1
    check_area((side if ndim == 3 else 1, side, side), "a footprint")
    return np.indices([side] * ndim) - radius
