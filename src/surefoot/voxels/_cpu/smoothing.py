"""Separable smoothing of active voxels."""

import numpy as np

from surefoot.runtime import jit
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.call import Call
from surefoot.runtime.simd.memory import Pointer, load, prefetch, store, transpose, typed
from surefoot.runtime.simd.rows import Row, cast, four_away, one_away, select, three_away, two_away
from surefoot.voxels import tasks
from surefoot.voxels._cpu import arguments
from surefoot.voxels._cpu.arguments import CACHE_LINE, FLOAT32, Numbers, Tree, Values, address, field
from surefoot.voxels._cpu.trees import (
    DIRECTIONS,
    FINDER_BYTES,
    HERE,
    ROWS,
    find,
    find_around,
    key_of,
    origin_of,
    row_mask,
)
from surefoot.voxels._cpu.values import load_row, store_row
from surefoot.voxels.cells import EDGE, VOXELS
from surefoot.voxels.tasks import Field

SIDE = EDGE + 2 * tasks.FUSED_RADIUS

# Where things are in scratch, in bytes.
SLOTS = FINDER_BYTES
SOURCES = SLOTS + 8 * 32  # for each direction: where its float32 rows start, and the step from one to the next
CONSTANTS = SOURCES + 16 * 32  # a row for each direction
PLANE = CONSTANTS + 4 * EDGE * 32
PLANES = PLANE + 4 * SIDE * EDGE


def smooth(call: Call, source: Field, keys: HostArray, taps: HostArray, out: HostArray) -> None:
    taps = np.ascontiguousarray(taps, np.float32)
    given = address(keys), address(taps), taps.shape[1] // 2, arguments.numbers(out, out.shape[4:])
    arguments.run(call, _smooth, len(keys), *field(source), *given)


def smooth_along(
    call: Call, source: Field, keys: HostArray, axis: int, taps: HostArray, kept: Field | None, out: HostArray
) -> None:
    how = address(keys), int(axis), address(taps), len(taps) // 2, kept is not None
    given = *field(source), *how, *field(kept or source), arguments.numbers(out, out.shape[4:])
    arguments.run(call, _smooth_along, len(keys), *given)


@jit.helper
def _along_z(before: Row, row: Row, after: Row, taps: Pointer, radius: int) -> Row:
    """`taps` points to the middle one."""
    low, high = one_away(before, row, after)
    total = taps[0] * row + (taps[-1] * low + taps[1] * high)
    if radius > 1:
        low, high = two_away(before, row, after)
        total += taps[-2] * low + taps[2] * high
    if radius > 2:
        low, high = three_away(before, row, after)
        total += taps[-3] * low + taps[3] * high
    if radius > 3:
        low, high = four_away(before, row, after)
        total += taps[-4] * low + taps[4] * high
    return total


@jit.helper
def _across_rows(source: Pointer, step: int, taps: Pointer, width: int, to: Pointer, first: int, stop: int) -> None:
    """Smooth between rows that are `step` apart: four at a time, so that none waits for its own sum."""
    for at in range(0, stop - first, 4 * EDGE):
        a = b = c = d = cast(0, np.float32)
        for tap in range(width):
            weight, place = taps[tap], at + tap * step
            a, b = a + weight * load(source, place), b + weight * load(source, place + EDGE)
            c, d = c + weight * load(source, place + 2 * EDGE), d + weight * load(source, place + 3 * EDGE)
        store(to, first + at, a)
        store(to, first + at + EDGE, b)
        store(to, first + at + 2 * EDGE, c)
        store(to, first + at + 3 * EDGE, d)


@jit.helper
def _find_rows(values: Values, radius: int, scratch: int) -> None:
    """Fill SOURCES for a channel of plain float32, so that reading a leaf or a constant takes no branch."""
    slots, sources = typed(scratch + SLOTS, np.int64), typed(scratch + SOURCES, np.int64)
    for direction in range(DIRECTIONS):
        slot, constant = slots[direction], scratch + CONSTANTS + 4 * EDGE * direction
        store(typed(constant, np.float32), 0, load_row(values, min(slot, -1), 0, 0, np.float32))
        sources[2 * direction] = values.leaves + 4 * VOXELS * slot if slot >= 0 else constant
        sources[2 * direction + 1] = EDGE if slot >= 0 else 0
        if slot >= 0 and direction >= HERE:  # The others have been read of late.
            for at in range(0, 4 * ROWS * (radius if direction // 9 == 2 else EDGE), CACHE_LINE):
                prefetch(sources[2 * direction] + at)


@jit.helper
def _plain_row(scratch: int, direction: int, row: int) -> Row:
    source = typed(scratch + SOURCES + 16 * direction, np.int64)
    return load(typed(source[0], np.float32), row * source[1])


@jit.helper
def _finish(tree: Tree, values: Values, slot: int, component: int, sums: Pointer, target: Numbers, leaf: int) -> None:
    """Write a leaf, in which inactive voxels keep their values."""
    for row in range(ROWS):
        kept = load_row(values, slot, row, component, np.float32)
        result = select(row_mask(tree, slot, row), load(sums, row * EDGE), kept)
        store_row(target, leaf * VOXELS + row * EDGE, component, result)


@jit.kernel
def _smooth(
    start: int, stop: int, scratch: int, tree: Tree, values: Values, keys: int, taps: int, radius: int, target: Numbers
) -> None:
    """Each plane of one x is collected from 9 cells, and smoothed along z and y. Then the planes are combined."""
    slots, width = typed(scratch + SLOTS, np.int64), 2 * radius + 1
    plane, planes = typed(scratch + PLANE, np.float32), typed(scratch + PLANES, np.float32)
    in_x, in_y = typed(taps, np.float32), typed(taps + 4 * width, np.float32)
    in_z = typed(taps + 4 * (2 * width + radius), np.float32)
    plain = values.leaves != 0 and values.kind == FLOAT32 and values.components == 1
    for leaf in range(start, stop):
        find_around(tree, typed(keys, np.int64)[leaf], slots, scratch)
        if plain:
            _find_rows(values, radius, scratch)
        for component in range(values.components):
            for i in range(EDGE + 2 * radius):
                for j in range(EDGE + 2 * radius):
                    x, y = i + EDGE - radius, j + EDGE - radius
                    cell, row = (x >> 3) * 9 + (y >> 3) * 3, (x & 7) * EDGE + (y & 7)
                    if plain:
                        before, own = _plain_row(scratch, cell, row), _plain_row(scratch, cell + 1, row)
                        after = _plain_row(scratch, cell + 2, row)
                    else:
                        before = load_row(values, slots[cell], row, component, np.float32)
                        own = load_row(values, slots[cell + 1], row, component, np.float32)
                        after = load_row(values, slots[cell + 2], row, component, np.float32)
                    store(plane, j * EDGE, _along_z(before, own, after, in_z, radius))
                _across_rows(plane, EDGE, in_y, width, planes, i * ROWS, (i + 1) * ROWS)
            _across_rows(planes, ROWS, in_x, width, planes, 0, VOXELS)
            _finish(tree, values, slots[HERE], component, planes, target, leaf)


@jit.helper
def _turn(cube: Pointer, axis: int) -> None:
    """Swap y and z, if z is the axis to be smoothed: rows must lie across it."""
    if axis == 2:
        for x in range(EDGE):
            transpose(cube, x * ROWS, EDGE)


@jit.kernel
def _smooth_along(
    start: int,
    stop: int,
    scratch: int,
    tree: Tree,
    values: Values,
    keys: int,
    axis: int,
    taps: int,
    radius: int,
    is_last: bool,
    kept_tree: Tree,
    kept: Values,  # what inactive voxels keep, after the last axis
    target: Numbers,
) -> None:
    """One axis, at any radius. Each cell within reach adds its share to the sums."""
    cube, sums = typed(scratch, np.float32), typed(scratch + 4 * VOXELS, np.float32)
    along, across = (ROWS, EDGE) if axis == 0 else (EDGE, ROWS)
    farthest = (radius + EDGE - 1) // EDGE * EDGE
    for leaf in range(start, stop):
        key = typed(keys, np.int64)[leaf]
        x, y, z = origin_of(key)
        for component in range(values.components):
            for at in range(VOXELS):
                sums[at] = 0
            for shift in range(-farthest, farthest + 1, EDGE):
                cell = key_of(x + (axis == 0) * shift, y + (axis == 1) * shift, z + (axis == 2) * shift)
                slot = find(tree, cell)
                for row in range(ROWS):
                    store(cube, row * EDGE, load_row(values, slot, row, component, np.float32))
                _turn(cube, axis)
                for to in range(EDGE):
                    for source in range(max(to - radius - shift, 0), min(to + radius - shift + 1, EDGE)):
                        weight = typed(taps, np.float32)[shift + source - to + radius]
                        for line in range(EDGE):
                            at = to * along + line * across
                            store(sums, at, load(sums, at) + weight * load(cube, source * along + line * across))
            _turn(sums, axis)
            if is_last:
                _finish(kept_tree, kept, find(kept_tree, key), component, sums, target, leaf)
            else:
                for row in range(ROWS):
                    store_row(target, leaf * VOXELS + row * EDGE, component, load(sums, row * EDGE))
