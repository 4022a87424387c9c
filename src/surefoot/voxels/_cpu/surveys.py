"""What each cell of a dense array is to become."""

import math

import numpy as np

from surefoot.runtime import jit
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.call import Call
from surefoot.runtime.simd.memory import Pointer, load, typed
from surefoot.runtime.simd.rows import ALL, cast, lane, select
from surefoot.voxels._cpu import arguments
from surefoot.voxels._cpu.arguments import LEAST_LEAVES, Numbers, address
from surefoot.voxels._cpu.trees import DIRECTIONS, HERE, ROWS
from surefoot.voxels._cpu.values import (
    load_items,
    store_lanes,
    widen,
)
from surefoot.voxels._cpu.windows import Window, active, holds, window_of
from surefoot.voxels.cells import EDGE
from surefoot.voxels.tasks import MARGIN, Criterion

RUN = 32  # cells along x that are surveyed together, so that the window is read in long lines

# Where things are in scratch, in bytes. First come the masks of a run's cells.
UNEVEN = RUN * ROWS  # for each cell, a word that is 0 while all its values are its first
STARTS = UNEVEN + 8 * RUN  # its first
LINE = STARTS + 3 * 8 * RUN


def survey_dense(
    call: Call, window: HostArray, criterion: Criterion, touched: HostArray, flat: HostArray, firsts: HostArray
) -> float:
    deep, down, across = flat.shape
    given = window_of(window, criterion), address(touched), address(flat), arguments.numbers(firsts, window.shape[3:])
    least = math.ceil(LEAST_LEAVES / min(across, RUN))
    return min(arguments.run(call, _survey, deep * down * math.ceil(across / RUN), *given, least=least))


@jit.helper
def _reached(mask: Pointer, thresholds: bool) -> int:
    """The directions of the cells with values to keep, given a byte of a cell's mask for each z and y."""
    found = 0
    for z in range(EDGE):
        for y in range(EDGE if mask[z] else 0):
            bits = mask[z] >> 8 * y & ALL
            reached = (bits != 0) << HERE
            if thresholds:
                reached |= (bits & (1 << MARGIN) - 1 != 0) << HERE - 9 | (bits >> EDGE - MARGIN != 0) << HERE + 9
                reached |= reached >> 3 if y < MARGIN else reached << 3 if y >= EDGE - MARGIN else 0
                reached |= reached >> 1 if z < MARGIN else reached << 1 if z >= EDGE - MARGIN else 0
            found |= reached
    return found


@jit.kernel
def _survey(start: int, stop: int, scratch: int, window: Window, touched: int, flat: int, firsts: Numbers) -> float:
    masks, uneven, starts = scratch, typed(scratch + UNEVEN, np.int64), typed(scratch + STARTS, np.float64)
    line, components = scratch + LINE, window.numbers.components
    across, down = (window.width + EDGE - 1) // EDGE, (window.height + EDGE - 1) // EDGE
    runs, lows = (across + RUN - 1) // RUN, cast(np.inf, np.float64)
    for run in range(start, stop):
        first, cell_y, cell_z = run % runs * RUN, run // runs % down, run // runs // down
        count, cells = min(RUN, across - first), (cell_z * down + cell_y) * across + first
        for at in range(STARTS):
            typed(scratch, np.uint8)[at] = 0
        for row in range(ROWS):
            y, z = cell_y * EDGE + (row & 7), cell_z * EDGE + (row >> 3)
            if not holds(window, y, z):
                continue
            widen(window.numbers, (z * window.height + y) * window.width + first * EDGE, count, line, 2 * window.width)
            for component in range(components):
                for cell in range(count):
                    eight = load_items(typed(line, np.float64), cell * EDGE, component, components)
                    left = window.width - (first + cell) * EDGE
                    inside = ALL if left >= EDGE else (1 << left) - 1
                    if row == 0:
                        starts[3 * cell + component] = lane(eight, 0)
                    typed(masks, np.uint8)[cell * ROWS + row] |= active(window, eight, component) & inside
                    uneven[cell] |= eight != starts[3 * cell + component]
                    finite = select((eight > -np.inf) & inside, eight, np.inf)
                    lows = select(finite < lows, finite, lows)
        for cell in range(count):
            mask = typed(masks + cell * ROWS, np.int64)
            typed(flat, np.uint8)[cells + cell] = not uneven[cell] and (load(mask, 0) == -1) == ALL
            for component in range(components):
                store_lanes(firsts, cells + cell, component, cast(starts[3 * cell + component], np.float64), 1)
            directions = _reached(mask, window.thresholds)
            for direction in range(DIRECTIONS if directions else 0):
                if directions >> direction & 1:
                    at = ((cell_z + direction % 3) * (down + 2) + cell_y + direction // 3 % 3) * (across + 2)
                    typed(touched, np.uint8)[at + first + cell + direction // 9] = 1
    lowest = np.inf
    for at in range(EDGE if window.thresholds else 0):
        lowest = min(lowest, lane(lows, at))
    return lowest
