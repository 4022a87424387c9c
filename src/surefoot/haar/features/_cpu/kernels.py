"""Eight windows at a time: the same corner of all windows lies in one run of the tables."""

from typing import NamedTuple

import numpy as np

from surefoot.haar._cpu.variance import scales_of
from surefoot.runtime import jit
from surefoot.runtime.simd.memory import Pointer, gather, load, store, store_every, typed
from surefoot.runtime.simd.rows import EDGE, Row, cast, lane, lane_numbers, select

FEATURES_AT_ONCE = 128  # whose corners stay in the first cache, while their values fill whole lines


class Tables(NamedTuple):
    address: int  # of int32 [rows, columns, windows]
    rows: int
    columns: int
    windows: int


class Feature(NamedTuple):
    """The whole box against its second cell, and of four its third: offsets in the tables."""

    whole: int
    second: int
    third: int  # or 0
    cell_width: int
    cell_height: int
    box_width: int
    box_height: int
    factor: int


@jit.helper
def feature_of(tables: Tables, grids: int, number: int, balanced: bool) -> Feature:
    grid, pitch = typed(grids + 12 * number, np.int16), tables.columns * tables.windows
    whole, across, down = grid[1] * pitch + grid[0] * tables.windows, np.int64(grid[4]), np.int64(grid[5])
    width, height = grid[2] * tables.windows, grid[3] * pitch
    second, third = whole + (width if across > 1 else height), whole + height if across * down == 4 else 0
    factor = int(max(across, down)) if balanced else 2
    return Feature(whole, second, third, width, height, across * width, down * height, factor)


@jit.helper
def values_of(tables: Tables, feature: Feature, first: int) -> Row:
    """On eight windows from `first` on."""
    sums = typed(tables.address + 4 * first, np.int32)
    cells = _box(sums, feature.second, feature.cell_width, feature.cell_height)
    if feature.third:
        cells += _box(sums, feature.third, feature.cell_width, feature.cell_height)
    return cells * feature.factor - _box(sums, feature.whole, feature.box_width, feature.box_height)


@jit.helper
def _box(sums: Pointer, at: int, width: int, height: int) -> Row:
    return load(sums, at) - load(sums, at + width) - load(sums, at + height) + load(sums, at + width + height)


@jit.kernel
def tabulate(windows: int, count: int, first: int, tables: Tables, scales: int, start: int, stop: int) -> None:
    """The last window also fills what is left of its bunch."""
    width, height, pitch = tables.columns - 1, tables.rows - 1, tables.columns * tables.windows
    for number in range(start * EDGE, stop * EDGE, EDGE):
        numbers = lane_numbers() + number
        pixels = select(numbers < count, numbers, count - 1) * (width * height) + windows
        sums, zeros = typed(tables.address + 4 * (first + number), np.int32), cast(0, np.int32)
        inner = squares = zeros
        for x in range(tables.columns):
            store(sums, x * tables.windows, zeros)
        for y in range(1, tables.rows):
            total = zeros
            store(sums, y * pitch, zeros)
            for x in range(1, tables.columns):
                values = cast(gather(pixels + ((y - 1) * width + x - 1), np.uint8), np.int32)
                total, at = total + values, y * pitch + x * tables.windows
                store(sums, at, load(sums, at - pitch) + total)
                if 1 < x < width and 1 < y < height:
                    inner, squares = inner + values, squares + values * values
        if scales:
            store(typed(scales, np.float32), first + number, scales_of(inner, squares, width, height))


@jit.kernel
def evaluate(
    tables: Tables, grids: int, balanced: bool, address: int, pitch: int, count: int, start: int, stop: int
) -> None:
    target = typed(address, np.int32)
    for some in range(start, stop, FEATURES_AT_ONCE):
        for first in range(0, count, EDGE):
            for number in range(some, min(some + FEATURES_AT_ONCE, stop)):
                values = values_of(tables, feature_of(tables, grids, number, balanced), first)
                if first + EDGE <= count:
                    store_every(target, first * pitch + number, pitch, values)
                else:
                    for at in range(count - first):
                        target[(first + at) * pitch + number] = lane(values, at)
