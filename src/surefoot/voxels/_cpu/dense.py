"""Between dense arrays, whose rows run along x, and leaves, whose rows run along z."""

import math
from typing import NamedTuple

import numpy as np

from surefoot.runtime import jit
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.call import Call
from surefoot.voxels._cpu import arguments
from surefoot.voxels._cpu.arguments import BOOL, LEAST_LEAVES, Numbers, Three, Tree, Values, address
from surefoot.voxels._cpu.memory import Pointer, load, store, transpose, typed
from surefoot.voxels._cpu.rows import ALL, Row, between, cast, lane, select
from surefoot.voxels._cpu.trees import DIRECTIONS, HERE, ROWS, find, key_of, leaf_mask
from surefoot.voxels._cpu.values import alike, component_of, load_row, pick, store_lanes, store_row, widen
from surefoot.voxels.cells import EDGE, VOXELS
from surefoot.voxels.tasks import MARGIN, Criterion, Field
from surefoot.voxels.topology import Index

RUN = 32  # cells along x that are surveyed together, so that the window is read in long lines
SIDE = EDGE + 2 * MARGIN
CUBE_BYTES = 8 * VOXELS


class Window(NamedTuple):
    numbers: Numbers
    width: int
    height: int
    depth: int
    background: Three
    tolerance: float
    threshold: float
    thresholds: bool


def survey_dense(
    call: Call, window: HostArray, criterion: Criterion, touched: HostArray, flat: HostArray, firsts: HostArray
) -> float:
    deep, down, across = flat.shape
    given = _window(window, criterion), address(touched), address(flat), arguments.numbers(firsts, window.shape[3:])
    least = math.ceil(LEAST_LEAVES / min(across, RUN))
    return min(arguments.run(call, _survey, deep * down * math.ceil(across / RUN), *given, least=least))


def cut_leaves(
    call: Call,
    window: HostArray,
    criterion: Criterion,
    corners: HostArray,
    places: HostArray | None,
    out: HostArray,
    masks: HostArray,
) -> None:
    where = address(corners), address(places), arguments.numbers(out, out.shape[4:]), address(masks)
    arguments.run(call, _cut, len(corners), _window(window, criterion), *where)


def densify(call: Call, source: Field, corner: Index, out: HostArray) -> None:
    first, sizes = tuple(map(int, corner)), out.shape[2::-1]
    cells = tuple((low % EDGE + size + EDGE - 1) // EDGE for low, size in zip(first, sizes, strict=True))
    given = *arguments.field(source), first, sizes, cells, arguments.numbers(out, out.shape[3:])
    arguments.run(call, _densify, math.prod(cells), *given)


def _window(window: HostArray, criterion: Criterion) -> Window:
    (depth, height, width), (background, tolerance, threshold) = window.shape[:3], criterion
    how = arguments.three(background), float(tolerance), float(threshold or 0), threshold is not None
    return Window(arguments.numbers(window, window.shape[3:]), width, height, depth, *how)


@jit.helper
def _active(window: Window, row: Row, component: int) -> int:
    if window.thresholds:
        return row >= window.threshold
    return ALL ^ alike(row, pick(window.background, component), window.tolerance)


@jit.helper
def _holds(window: Window, y: int, z: int) -> bool:
    return 0 <= y < window.height and 0 <= z < window.depth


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
    masks, uneven, starts = scratch, typed(scratch + RUN * ROWS, np.int64), typed(scratch + RUN * 72, np.float64)
    line, components = scratch + 2 * RUN * ROWS, window.numbers.components
    across, down = (window.width + EDGE - 1) // EDGE, (window.height + EDGE - 1) // EDGE
    runs, lows = (across + RUN - 1) // RUN, cast(np.inf, np.float64)
    for run in range(start, stop):
        first, cell_y, cell_z = run % runs * RUN, run // runs % down, run // runs // down
        count, cells = min(RUN, across - first), (cell_z * down + cell_y) * across + first
        for at in range(RUN * (EDGE + 1)):
            typed(masks, np.int64)[at] = 0  # and `uneven`
        for row in range(ROWS):
            y, z = cell_y * EDGE + (row & 7), cell_z * EDGE + (row >> 3)
            if not _holds(window, y, z):
                continue
            widen(window.numbers, (z * window.height + y) * window.width + first * EDGE, count, line)
            for component in range(components):
                for cell in range(count):
                    eight = component_of(line, cell * EDGE, component, components)
                    left = window.width - (first + cell) * EDGE
                    inside = ALL if left >= EDGE else (1 << left) - 1
                    if row == 0:
                        starts[3 * cell + component] = lane(eight, 0)
                    typed(masks, np.uint8)[cell * ROWS + row] |= _active(window, eight, component) & inside
                    uneven[cell] |= eight != starts[3 * cell + component]
                    finite = select((eight > -np.inf) & inside, eight, np.inf)
                    lows = select(finite < lows, finite, lows)
        for cell in range(count):
            mask = typed(masks + cell * ROWS, np.int64)
            typed(flat, np.uint8)[cells + cell] = not uneven[cell] and (load(mask, 0) == -1) == ALL
            for component in range(components):
                store_lanes(
                    firsts, cells + cell, component, cast(starts[3 * cell + component], np.float64), np.int64(1)
                )
            directions = _reached(mask, window.thresholds)
            for direction in range(DIRECTIONS if directions else 0):
                if directions >> direction & 1:
                    at = ((cell_z + direction % 3) * (down + 2) + cell_y + direction // 3 % 3) * (across + 2)
                    typed(touched, np.uint8)[at + first + cell + direction // 9] = 1
    lowest = np.inf
    for at in range(EDGE if window.thresholds else 0):
        lowest = min(lowest, lane(lows, at))
    return lowest


@jit.helper
def _keep_margin(window: Window, x0: int, y0: int, z0: int, line: int, around: Pointer, kept: Pointer) -> None:
    """For each z and y of a cell, the bits of the voxels that lie within MARGIN of an active one."""
    left = x0 - MARGIN
    inside = between(-left, window.width - left) | between(-left - EDGE, window.width - left - EDGE) << EDGE
    for k in range(SIDE):
        for j in range(SIDE):
            y, z, bits = y0 + j - MARGIN, z0 + k - MARGIN, 0
            if _holds(window, y, z):
                widen(window.numbers, (z * window.height + y) * window.width + left, np.int64(2), line)
                for half in range(2):
                    eight = component_of(line, half * EDGE, np.int64(0), window.numbers.components)
                    bits |= (eight >= window.threshold) << half * EDGE
            around[k * SIDE + j] = bits & inside
    for z in range(EDGE):
        near = wider = cast(0, np.uint16)
        for k in range(2 * MARGIN + 1):
            for j in range(2 * MARGIN + 1):
                near |= load(around, (z + k) * SIDE + j)
        for i in range(2 * MARGIN + 1):
            wider |= near >> i
        store(kept, z * EDGE, load(kept, z * EDGE) & wider)


@jit.helper
def _swap_x_and_z(cube: Pointer) -> None:
    for y in range(EDGE):
        transpose(cube, y * EDGE, ROWS)


@jit.kernel
def _cut(
    start: int, stop: int, scratch: int, window: Window, corners: int, places: int, target: Numbers, masks: int
) -> None:
    line, components = scratch + 3 * CUBE_BYTES, window.numbers.components
    kept, around = typed(line + 512, np.uint16), typed(line + 1024, np.uint16)
    for leaf in range(start, stop):
        corner = typed(corners + 12 * leaf, np.int32)
        x0, y0, z0 = np.int64(corner[0]), np.int64(corner[1]), np.int64(corner[2])
        inside, mask = between(-x0, window.width - x0), cast(0, np.int64)
        for row in range(ROWS):
            y, z, bits, held = y0 + (row & 7), z0 + (row >> 3), 0, 0
            if _holds(window, y, z):
                widen(window.numbers, (z * window.height + y) * window.width + x0, np.int64(1), line)
                for component in range(components):
                    eight = component_of(line, np.int64(0), component, components)
                    store(typed(scratch, np.float64), component * VOXELS + row * EDGE, eight)
                    bits |= _active(window, eight, component) & inside
                    held = (eight == eight) & inside
            kept[row] = held if window.thresholds else bits
            mask = select(bits, mask | 1 << (row & 7) * EDGE + (row >> 3), mask)
        if window.thresholds and mask != -1:
            _keep_margin(window, x0, y0, z0, line, around, kept)
        place = typed(places, np.int64)[leaf] if places else leaf
        store(typed(masks, np.int64), place * EDGE, mask)
        for component in range(components):
            cube, background = typed(scratch + component * CUBE_BYTES, np.float64), pick(window.background, component)
            for row in range(ROWS):
                store(cube, row * EDGE, select(kept[row], load(cube, row * EDGE), background))
            _swap_x_and_z(cube)
            for row in range(ROWS):
                store_row(target, place * VOXELS + row * EDGE, component, load(cube, row * EDGE))


@jit.kernel
def _densify(
    start: int,
    stop: int,
    scratch: int,
    tree: Tree,
    values: Values,
    corner: Index,
    sizes: Index,
    cells: Index,
    target: Numbers,
) -> None:
    cube, (width, height, depth) = typed(scratch, np.float64), sizes
    for cell in range(start, stop):
        x0 = cell % cells[0] * EDGE - (corner[0] & 7)
        y0 = cell // cells[0] % cells[1] * EDGE - (corner[1] & 7)
        z0 = cell // cells[0] // cells[1] * EDGE - (corner[2] & 7)
        slot = find(tree, key_of(corner[0] + x0, corner[1] + y0, corner[2] + z0))
        inside, mask = between(-x0, width - x0), leaf_mask(tree, slot)
        for component in range(target.components):
            if target.kind != BOOL:
                for row in range(ROWS):
                    store(cube, row * EDGE, load_row(values, slot, row, component, np.float64))
                _swap_x_and_z(cube)
            for z in range(max(-z0, 0), min(depth - z0, EDGE)):
                for y in range(max(-y0, 0), min(height - y0, EDGE)):
                    item = ((z0 + z) * height + y0 + y) * width + x0
                    if target.kind != BOOL:
                        store_lanes(target, item, component, load(cube, z * ROWS + y * EDGE), inside)
                        continue
                    active = cast(mask >> y * EDGE + z & 1, np.uint8)
                    if inside == ALL:
                        store(typed(target.address, np.uint8), item, active)
                    else:
                        for x in range(max(-x0, 0), min(width - x0, EDGE)):
                            typed(target.address, np.uint8)[item + x] = lane(active, x)
