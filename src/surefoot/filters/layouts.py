"""Arrays as steps take them: [batch, z, y, x, channel], with contiguous rows."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from surefoot.filters.plans import Plan

MAX_LENGTH = 2**29  # of a piece's rows, and their number: kernels count both in 32 bits, and mirror them


class Layout(NamedTuple):
    shape: tuple[int, int, int, int, int]
    strides: tuple[int, int, int]  # in bytes, of the batch, z and y


def of(plan: Plan, shape: Sequence[int], strides: Sequence[int], itemsize: int) -> Layout | None:
    """Of an array whose axes are in the plan's order. None if it has to be copied first."""
    axes = {name: (size, stride) for name, size, stride in zip(plan.order, shape, strides, strict=True) if size > 1}
    (batch, outer), (depth, slab), (rows, pitch), (columns, pixel), (channels, element) = (
        axes.get(name, (1, 0)) for name in "nzyxc"
    )
    if plan.channels == 1 and channels > 1:  # They join the batch.
        if batch > 1 and outer != channels * element:
            return None
        batch, outer, channels = batch * channels, element, 1
    if (columns > 1 and pixel != channels * itemsize) or (channels > 1 and element != itemsize):
        return None
    if math.gcd(outer, slab, pitch) % itemsize:
        return None
    return Layout((batch, depth, rows, columns, channels), (outer, slab, pitch))


def is_too_long(shape: Sequence[int]) -> bool:
    return max(math.prod(shape[:3]), math.prod(shape[3:])) > MAX_LENGTH


def contiguous_strides(shape: Sequence[int], itemsize: int) -> tuple[int, ...]:
    return tuple(itemsize * math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


def contiguous(shape: Sequence[int], itemsize: int) -> Layout:
    batch, depth, rows, columns, channels = shape
    outer, slab, pitch = contiguous_strides(shape, itemsize)[:3]
    return Layout((batch, depth, rows, columns, channels), (outer, slab, pitch))
