"""Pixels of any type as bytes, by the values that the user names for black and for white."""

import math
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from surefoot.runtime import boxes, checks
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.errors import InputError

MAPPED_AT_ONCE = 1 << 14  # values, in float64


class Levels(NamedTuple):
    """A value becomes the byte nearest to ``(value - low) * scale``, and NaN becomes 0."""

    low: float
    scale: float


def checked(value_range: Any) -> Levels | None:
    if value_range is None:
        return None
    pair = tuple(value_range) if np.iterable(value_range) else ()
    if len(pair) == 2 and all(map(checks.is_single, pair)):
        with suppress(OverflowError):
            low, high = map(float, pair)
            if 0 < high - low < math.inf:
                return Levels(low, 255 / (high - low))
    raise InputError(f"value_range is {value_range!r}: give the values for black and for white, as in (0, 4095)")


def check_type(name: str, dtype: np.dtype[Any], levels: Levels | None, why: str) -> None:
    """`why` says what wants bytes."""
    if dtype.kind not in "biuf" or dtype.itemsize > 8:
        raise InputError(f"{name} is {dtype}, which cannot be made bytes: convert it to uint8 or float32")
    if levels is None and dtype != np.uint8:
        # Wide integers are mostly what arithmetic has made of bytes.
        white = 1 if dtype.kind in "bf" else np.iinfo(dtype).max if dtype.itemsize <= 2 else 255
        raise InputError(
            f"{name} is {dtype}, but {why}: "
            f"name the values for black and white, as in value_range=(0, {white}), or convert it to uint8"
        )


def host_bytes(count: int) -> int:
    """What `map_on_host` takes for so many values."""
    return 8 * min(MAPPED_AT_ONCE, count)


def map_on_host(values: HostArray, levels: Levels, target: HostArray) -> None:
    """Both may have any layout, and `values` may be the larger. `_gpu.levels` gives the same bytes."""
    for box in boxes.runs(boxes.whole(target.shape), MAPPED_AT_ONCE):
        with np.errstate(over="ignore", invalid="ignore"):
            level = np.subtract(values[box], levels.low, dtype=np.float64)
            level *= levels.scale
        target[box] = np.rint(np.fmin(np.fmax(level, 0, out=level), 255, out=level), out=level)
