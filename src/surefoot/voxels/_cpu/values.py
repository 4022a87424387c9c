"""Reads and writes rows of arrays whose type is known only at run time. Kernels work in float32; or in float64, which
holds every value of a channel exactly.
"""

from typing import Any

import numpy as np

from surefoot.runtime import jit
from surefoot.runtime.simd.memory import (
    Pointer,
    gather,
    load,
    load_every,
    prefetch,
    store,
    store_every,
    transpose,
    typed,
)
from surefoot.runtime.simd.rows import ALL, Row, absolute, cast, lane, rint, select, view
from surefoot.voxels._cpu import arguments
from surefoot.voxels._cpu.arguments import FLOAT16, FLOAT32, Numbers, Three, Values
from surefoot.voxels._cpu.trees import NOTHING, ROWS
from surefoot.voxels.cells import EDGE, VOXELS


@jit.helper
def _from_half(halves: Row) -> Row:
    """By its bits: on a processor without float16, LLVM would call a library that is not there."""
    bits = cast(halves, np.int32)
    size = bits & 0x7FFF
    normal = (size << 13) + select(size < 0x7C00, cast(112 << 23, np.int32), 224 << 23)
    subnormal = view(cast(size, np.float32) * 2.0**-24, np.int32)
    return view(select(size < 0x400, subnormal, normal) | bits >> 15 << 31, np.float32)


@jit.helper
def _to_half(row: Row) -> Row:
    size = absolute(row)
    bits = view(size, np.int32)
    normal = bits - (112 << 23) + 0xFFF + (bits >> 13 & 1) >> 13  # rounded to even
    subnormal = view(size + 0.5, np.int32) & 0x7FF  # The last place of 0.5 is their unit.
    special = select(size != size, cast(0x7E00, np.int32), 0x7C00)
    halves = select(size < 2.0**-14, subnormal, select(size < 65520, normal, special))
    return cast(halves | view(row, np.int32) >> 16 & 0x8000, np.uint16)


@jit.helper
def _to_int(row: Row) -> Row:
    return cast(rint(clipped(select(row == row, row, 0), -(2.0**31), 2.0**31 - 1)), np.int32)


@jit.helper
def clipped(row: Row, low: float, high: float) -> Row:
    """NaN becomes `low`."""
    row = select(row > low, row, low)
    return select(row < high, row, high)


@jit.helper
def pick(three: Three, at: int) -> float:
    return three[0] if at == 0 else three[1] if at == 1 else three[2]


@jit.helper
def gather_values(addresses: Row, kind: int, work: Any) -> Row:
    if kind == FLOAT32:
        return cast(gather(addresses, np.float32), work)
    if kind == FLOAT16:
        return cast(_from_half(gather(addresses, np.uint16)), work)
    return cast(gather(addresses, np.int32), work)


@jit.helper
def load_row(values: Values, slot: int, row: int, component: int, work: Any) -> Row:
    """As the type `work`. A channel of one component answers for any."""
    if slot >= 0 and values.leaves:
        address, at, step = values.leaves, slot * VOXELS + row * EDGE, 1
        if values.kind == FLOAT32 and values.components == 1:
            return cast(load(typed(address, np.float32), at), work)
    elif slot < NOTHING and values.tiles:
        address, at, step = values.tiles, NOTHING - 1 - slot, 0
    else:
        return cast(pick(values.background, component), work)
    if values.components == 3:
        return cast(load_every(typed(address, np.float32), 3 * at + component, 3 * step), work)
    if values.kind == FLOAT16:
        halves = typed(address, np.uint16)
        return cast(_from_half(load(halves, at) if step else cast(halves[at], np.uint16)), work)
    words = load(typed(address, np.int32), at) if step else cast(typed(address, np.int32)[at], np.int32)
    return cast(view(words, np.float32), work) if values.kind == FLOAT32 else cast(words, work)


@jit.helper
def store_row(target: Numbers, item: int, component: int, row: Row) -> None:
    """To the 8 items from `item` on."""
    if target.kind == FLOAT32:
        store_items(typed(target.address, np.float32), item, component, target.components, cast(row, np.float32))
    elif target.kind == FLOAT16:
        store(typed(target.address, np.uint16), item, _to_half(cast(row, np.float32)))
    else:
        store(typed(target.address, np.int32), item, _to_int(cast(row, np.float64)))


@jit.helper
def store_lanes(target: Numbers, item: int, component: int, row: Row, lanes: int) -> None:
    """`store_row`, for only some lanes."""
    if lanes == ALL:
        store_row(target, item, component, row)
        return
    if target.kind == FLOAT32:
        words = view(cast(row, np.float32), np.int32)
    elif target.kind == FLOAT16:
        words = cast(_to_half(cast(row, np.float32)), np.int32)
    else:
        words = _to_int(cast(row, np.float64))
    at = 0
    while lanes:
        if lanes & 1 and target.kind == FLOAT16:
            typed(target.address, np.uint16)[item + at] = lane(words, at)
        elif lanes & 1:
            typed(target.address, np.int32)[(item + at) * target.components + component] = lane(words, at)
        lanes, at = lanes >> 1, at + 1


@jit.helper
def widened(address: int, kind: int) -> Row:
    if kind == FLOAT32:
        return cast(load(typed(address, np.float32), 0), np.float64)
    if kind == arguments.FLOAT64:
        return load(typed(address, np.float64), 0)
    if kind == arguments.UINT8:
        return cast(load(typed(address, np.uint8), 0), np.float64)
    if kind == arguments.UINT16:
        return cast(load(typed(address, np.uint16), 0), np.float64)
    if kind == arguments.INT16:
        return cast(load(typed(address, np.int16), 0), np.float64)
    if kind == arguments.BOOL:
        return select(load(typed(address, np.uint8), 0) != 0, cast(1, np.float64), 0)
    if kind == FLOAT16:
        return cast(_from_half(load(typed(address, np.uint16), 0)), np.float64)
    if kind == arguments.INT8:
        return cast(load(typed(address, np.int8), 0), np.float64)
    if kind == arguments.INT32:
        return cast(load(typed(address, np.int32), 0), np.float64)
    if kind == arguments.UINT32:
        return cast(load(typed(address, np.uint32), 0), np.float64)
    if kind == arguments.INT64:
        return cast(load(typed(address, np.int64), 0), np.float64)
    return cast(load(typed(address, np.uint64), 0), np.float64)


@jit.helper
def widen(numbers: Numbers, item: int, rows: int, to: int, ahead: int) -> None:
    """Write ``8 * rows`` items, from `item` on, to an address as float64. Those outside the array are 0.

    `ahead` is how many items further on the caller will soon read.
    """
    first, count, size = item * numbers.components, rows * EDGE * numbers.components, numbers.itemsize
    source = numbers.address + first * size
    if first < 0 or first + count > numbers.size:
        source = to + (8 - size) * count  # A copy here is read before the results catch up with it.
        for byte in range(count * size):
            at = first * size + byte
            typed(source, np.uint8)[byte] = typed(numbers.address, np.uint8)[at] if 0 <= at < numbers.size * size else 0
    for row in range(rows * numbers.components):
        prefetch(source + row * EDGE * size + ahead * numbers.components * size)
        store(typed(to, np.float64), row * EDGE, widened(source + row * EDGE * size, numbers.kind))


@jit.helper
def load_items(array: Pointer, item: int, component: int, components: int) -> Row:
    return load(array, item) if components == 1 else load_every(array, 3 * item + component, 3)


@jit.helper
def store_items(array: Pointer, item: int, component: int, components: int, row: Row) -> None:
    if components == 1:
        store(array, item, row)
    else:
        store_every(array, 3 * item + component, 3, row)


@jit.helper
def swap_x_and_z(cube: Pointer) -> None:
    for y in range(EDGE):
        transpose(cube, y * EDGE, ROWS)


@jit.helper
def least(a: Row, b: Row) -> Row:
    """As NumPy's: a NaN wins."""
    return select((a < b) | (a != a), a, b)


@jit.helper
def greatest(a: Row, b: Row) -> Row:
    return select((a > b) | (a != a), a, b)


@jit.helper
def alike(row: Row, value: float, tolerance: float) -> int:
    if value != value:
        return row != row
    return (row == value) | (absolute(row - value) <= tolerance)
