"""From dense arrays, whose rows run along x, to leaves, whose rows run along z."""

import numpy as np

from surefoot.runtime import jit
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.call import Call
from surefoot.runtime.simd.memory import load, prefetch, store, typed
from surefoot.runtime.simd.rows import between, cast, select
from surefoot.voxels._cpu import arguments
from surefoot.voxels._cpu.arguments import CACHE_LINE, Numbers, address
from surefoot.voxels._cpu.trees import ROWS
from surefoot.voxels._cpu.values import load_items, pick, store_row, swap_x_and_z, widen, widened
from surefoot.voxels._cpu.windows import Window, active, holds, window_of
from surefoot.voxels.cells import EDGE, VOXELS
from surefoot.voxels.tasks import MARGIN, Criterion

SIDE = EDGE + 2 * MARGIN
WORD_CELLS = 7  # whose bits along x, with their margins, fit a word
AHEAD = 128  # bytes. The processor cannot follow as many lines at once as a cell has.

# Where things are in scratch, in bytes. First comes one component's cube.
LINES = 8 * VOXELS
AROUND = LINES + 8 * VOXELS  # A threshold comes with only one component, so there is room among the lines.
LINE = AROUND + 8 * SIDE * SIDE
NEAR = LINE + 8 * ROWS
KEPT = LINES + 3 * 8 * VOXELS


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
    arguments.run(call, _cut, len(corners), window_of(window, criterion), *where)


@jit.helper
def _read_cell(window: Window, x0: int, y0: int, z0: int, to: int) -> None:
    """Write the lines of a cell that are in the window as float64, by z and y."""
    numbers, line_bytes = window.numbers, 8 * EDGE * window.numbers.components
    first, pitch = (z0 * window.height + y0) * window.width + x0, window.width * numbers.itemsize
    inside = 0 <= x0 <= window.width - EDGE and holds(window, y0, z0) and holds(window, y0 + 7, z0 + 7)
    for z in range(EDGE):
        if inside and numbers.components == 1:
            source = numbers.address + first * numbers.itemsize + z * window.height * pitch
            for y in range(EDGE):
                prefetch(source + y * pitch + AHEAD)
                store(typed(to, np.float64), z * ROWS + y * EDGE, widened(source + y * pitch, numbers.kind))
        else:
            for y in range(EDGE):
                if holds(window, y0 + y, z0 + z):
                    item = first + (z * window.height + y) * window.width
                    widen(numbers, item, 1, to + (z * EDGE + y) * line_bytes, 2 * EDGE)


@jit.helper
def _find_near(window: Window, x0: int, y0: int, z0: int, cells: int, scratch: int) -> None:
    """For each z and y of some cells in a line: a word whose bits say which x are within MARGIN of an active voxel."""
    around, line, left = typed(scratch + AROUND, np.int64), typed(scratch + LINE, np.float64), x0 - MARGIN
    for k in range(SIDE):
        for j in range(SIDE):
            y, z, bits = y0 + j - MARGIN, z0 + k - MARGIN, 0
            if holds(window, y, z):
                item = (z * window.height + y) * window.width + left
                widen(window.numbers, item, cells + 1, scratch + LINE, WORD_CELLS * EDGE)
                for at in range(0, (cells + 1) * EDGE, EDGE):
                    bits |= (load(line, at) >= window.threshold) << at
            around[k * SIDE + j] = bits
    inside = 0
    for at in range(0, (cells + 1) * EDGE, EDGE):
        inside |= between(-left - at, window.width - left - at) << at
    for z in range(EDGE):
        near = wider = cast(0, np.int64)
        for k in range(2 * MARGIN + 1):
            for j in range(2 * MARGIN + 1):
                near |= load(around, (z + k) * SIDE + j)
        for i in range(2 * MARGIN + 1):
            wider |= (near & inside) >> i
        store(typed(scratch + NEAR, np.int64), z * EDGE, wider)


@jit.helper
def _corner(corners: int, leaf: int) -> tuple[int, int, int]:
    corner = typed(corners + 12 * leaf, np.int32)
    return corner[0] + 0, corner[1] + 0, corner[2] + 0  # The sums are int64.


@jit.kernel
def _cut(
    start: int, stop: int, scratch: int, window: Window, corners: int, places: int, target: Numbers, masks: int
) -> None:
    """Cells that follow each other along x share the work on their margins."""
    lines, cube, components = typed(scratch + LINES, np.float64), typed(scratch, np.float64), window.numbers.components
    kept, near = typed(scratch + KEPT, np.uint8), typed(scratch + NEAR, np.int64)
    leaf_bytes = VOXELS * components * target.itemsize
    near_start = near_stop = start  # the leaves that `near` is for
    for leaf in range(start, stop):
        (x0, y0, z0), place = _corner(corners, leaf), typed(places, np.int64)[leaf] if places else leaf
        _read_cell(window, x0, y0, z0, scratch + LINES)
        for at in range(0, leaf_bytes, CACHE_LINE):
            prefetch(target.address + place * leaf_bytes + at)
        in_x, in_y = between(-x0, window.width - x0), between(-y0, window.height - y0)
        mask = cast(0, np.int64)
        for z in range(EDGE):
            held = in_y if 0 <= z0 + z < window.depth else 0
            for y in range(EDGE):
                inside, row = in_x & -(held >> y & 1), z * EDGE + y
                if components == 1:
                    eight = load(lines, row * EDGE)
                    bits = active(window, eight, 0) & inside
                    kept[row] = (eight == eight) & inside if window.thresholds else bits
                else:
                    bits = 0
                    for component in range(3):
                        bits |= active(window, load_items(lines, row * EDGE, component, 3), component) & inside
                    kept[row] = bits
                mask |= select(bits, cast(1 << y * EDGE + z, np.int64), 0)
        store(typed(masks, np.int64), place * EDGE, mask)
        if window.thresholds and mask != -1:
            if leaf >= near_stop:
                near_start, near_stop = leaf, leaf + 1
                while near_stop < min(stop, leaf + WORD_CELLS):
                    if _corner(corners, near_stop) != (x0 + (near_stop - leaf) * EDGE, y0, z0):
                        break
                    near_stop += 1
                _find_near(window, x0, y0, z0, near_stop - leaf, scratch)
            for at in range(0, ROWS, EDGE):
                store(kept, at, load(kept, at) & cast(load(near, at) >> (leaf - near_start) * EDGE, np.uint8))
        for component in range(components):
            background = pick(window.background, component)
            for row in range(ROWS):
                eight = load_items(lines, row * EDGE, component, components)
                store(cube, row * EDGE, select(kept[row], eight, background))
            swap_x_and_z(cube)
            for row in range(ROWS):
                store_row(target, place * VOXELS + row * EDGE, component, load(cube, row * EDGE))
