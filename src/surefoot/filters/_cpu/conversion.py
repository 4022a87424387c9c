"""From one kind of pixel to another."""

import math

import numpy as np

from surefoot.filters import kinds
from surefoot.filters._cpu import tiles
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.call import Call

CHUNK = 2**16  # elements at a time, whose temporaries stay in the cache
CHUNK_BYTES = 40  # of temporaries per element, at worst: from float64 to bfloat16
BFLOAT16_NAN = 0x7FC0


def convert_needs(shape: tuple[int, ...], threads: int) -> int:
    return min(math.prod(shape), threads * CHUNK) * CHUNK_BYTES


def convert(
    call: Call,
    source: HostArray,
    source_kind: str,
    target: HostArray,
    target_kind: str,
    minus: HostArray | None = None,
) -> None:
    """Write `source`, or ``source - minus``, to `target`: rounded to even, saturated, and NaN as an integer 0."""
    if not target.size:
        return
    tile = tiles.leading(target.shape, CHUNK)

    def work(first: int, stop: int) -> None:
        with np.errstate(all="ignore"):
            for number in range(first, stop):
                box = tiles.numbered(target.shape, tile, number)
                values = _from_bfloat16(source[box]) if source_kind == "bfloat16" else source[box]
                if minus is not None:
                    values = np.subtract(values, minus[box], dtype=None if values.dtype.kind == "f" else np.int32)
                target[box] = _fit(values, target_kind)

    call.spread(work, tiles.count(target.shape, tile))


def _fit(values: HostArray, kind: str) -> HostArray:
    """Values that NumPy's own cast takes to `kind` rightly."""
    if kind == "bfloat16":
        return _to_bfloat16(values)
    if kind == "bool":
        return values > 0
    if kinds.is_float(kind) or np.can_cast(values.dtype, kind):
        return values
    low, high = kinds.limits(np.dtype(kind))
    if values.dtype.kind != "f":
        least, most = kinds.limits(values.dtype)
        return values.clip(max(low, least), min(high, most))
    rounded = np.rint(values, dtype=np.result_type(values.dtype, kind, np.float32))
    rounded[np.isnan(rounded)] = 0
    return rounded.clip(low, high, out=rounded)


def _from_bfloat16(bits: HostArray) -> HostArray:
    return np.left_shift(bits, 16, dtype=np.uint32).view(np.float32)


def _to_bfloat16(values: HostArray) -> HostArray:
    single = values.astype(np.float32)
    bits = single.view(np.uint32)
    if not np.can_cast(values.dtype, np.float32):
        # Rounding twice could turn a near tie into a tie, unless the first rounding is to odd.
        inexact = single != values
        bits -= np.abs(single) > np.abs(values, dtype=np.float64)
        bits |= inexact
    rounded = (bits + (0x7FFF + ((bits >> 16) & 1))) >> 16
    rounded[np.isnan(single)] = BFLOAT16_NAN
    return rounded
