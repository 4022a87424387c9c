"""Separable smoothing of active voxels."""

import numpy as np

from surefoot.runtime import jit
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.call import Call
from surefoot.voxels import tasks
from surefoot.voxels._cpu import arguments
from surefoot.voxels._cpu.arguments import Numbers, Tree, Values, address, field
from surefoot.voxels._cpu.memory import Pointer, load, store, transpose, typed
from surefoot.voxels._cpu.rows import Row, cast, select
from surefoot.voxels._cpu.trees import (
    DIRECTIONS,
    HERE,
    MEMO_BYTES,
    ROWS,
    find,
    key_of,
    neighbour,
    origin_of,
    recall,
    row_mask,
)
from surefoot.voxels._cpu.values import load_row, store_row
from surefoot.voxels.cells import EDGE, VOXELS
from surefoot.voxels.tasks import Field

SIDE = EDGE + 2 * tasks.FUSED_RADIUS
LINE = 3 * EDGE  # a row, between those of the cells before and after it

# Where things are in scratch, in bytes.
SLOTS = MEMO_BYTES
LINES = SLOTS + 8 * 32
PLANE = LINES + 4 * SIDE * LINE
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
def _weigh_pair(source: Pointer, first: int, apart: int, step: int, taps: Pointer, width: int) -> tuple[Row, Row]:
    """Two rows at a time, so that neither waits for its own sum."""
    one = other = cast(0, np.float32)
    for tap in range(width):
        one += taps[tap] * load(source, first + tap * step)
        other += taps[tap] * load(source, first + apart + tap * step)
    return one, other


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
    slots, lines = typed(scratch + SLOTS, np.int64), typed(scratch + LINES, np.float32)
    plane, planes = typed(scratch + PLANE, np.float32), typed(scratch + PLANES, np.float32)
    side, width = EDGE + 2 * radius, 2 * radius + 1
    in_x, in_y, in_z = typed(taps, np.float32), typed(taps + 4 * width, np.float32), typed(taps + 8 * width, np.float32)
    for leaf in range(start, stop):
        origin = origin_of(typed(keys, np.int64)[leaf])
        for direction in range(DIRECTIONS):
            slots[direction] = recall(tree, neighbour(origin, direction), scratch)
        for component in range(values.components):
            for i in range(side):
                x = i + EDGE - radius
                for j in range(side):
                    y = j + EDGE - radius
                    cell, row = (x >> 3) * 9 + (y >> 3) * 3, (x & 7) * EDGE + (y & 7)
                    for k in range(3):
                        store(lines, j * LINE + k * EDGE, load_row(values, slots[cell + k], row, component, np.float32))
                for j in range(0, side, 2):
                    one, other = _weigh_pair(lines, j * LINE + EDGE - radius, LINE, 1, in_z, width)
                    store(plane, j * EDGE, one)
                    store(plane, j * EDGE + EDGE, other)
                for at in range(0, ROWS, 2 * EDGE):
                    one, other = _weigh_pair(plane, at, EDGE, EDGE, in_y, width)
                    store(planes, i * ROWS + at, one)
                    store(planes, i * ROWS + at + EDGE, other)
            for at in range(0, VOXELS, 2 * EDGE):
                one, other = _weigh_pair(planes, at, EDGE, ROWS, in_x, width)
                store(planes, at, one)
                store(planes, at + EDGE, other)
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
    cube, sums = typed(scratch + MEMO_BYTES, np.float32), typed(scratch + MEMO_BYTES + 4 * VOXELS, np.float32)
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
                slot = recall(tree, cell, scratch)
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
