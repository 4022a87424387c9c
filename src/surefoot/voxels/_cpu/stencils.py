"""Where the voxels are that a group of 8 points read. A stencil is 1, 2 or 4 voxels wide, and meets up to 8 cells."""

import numpy as np

from surefoot.runtime import jit
from surefoot.runtime.simd.memory import Pointer, gather, load, load_packed, prefetch, store, store_packed, typed
from surefoot.runtime.simd.rows import ALL, Row, cast, count_lanes, lane, select
from surefoot.voxels._cpu.arguments import FLOAT16, Tree, Values
from surefoot.voxels._cpu.points import LOCATED_BYTES, voxel_in_leaf
from surefoot.voxels._cpu.trees import FINDER_BYTES, MOST_CELLS, NOTHING, ROWS, key_of
from surefoot.voxels.cells import EDGE, VOXELS

# Where things are in scratch, in bytes.
LOCATED = FINDER_BYTES
CELLS = LOCATED + LOCATED_BYTES  # those that a batch meets, by group of 8 points, corner and lane
SLOTS = CELLS + 8 * MOST_CELLS  # for one group, a row for each corner of the stencils
SOURCES = SLOTS + 8 * ROWS  # alike: a leaf's address, or minus a constant's
FREE = SOURCES + 8 * ROWS

Rows = tuple[Row, Row, Row]


@jit.helper
def _crossing(low: Rows, taps: int, corner: int) -> int:
    """The lanes whose stencils have this corner in a cell that no earlier corner is in."""
    in_x, in_y, in_z = low[0] & 7 > EDGE - taps, low[1] & 7 > EDGE - taps, low[2] & 7 > EDGE - taps
    return (in_x | (corner >> 2) - 1) & (in_y | (corner >> 1 & 1) - 1) & (in_z | (corner & 1) - 1) & ALL


@jit.helper
def list_cells(low: Rows, taps: int, cells: Pointer, count: int) -> int:
    """Add the keys of the cells that the stencils from `low` on meet to `count` others, and give the new count."""
    for corner in range(8 if taps > 1 else 1):
        lanes = _crossing(low, taps, corner)
        if lanes:
            x, y, z = (corner >> 2) * EDGE, (corner >> 1 & 1) * EDGE, (corner & 1) * EDGE
            store_packed(cells, count, lanes, key_of(low[0] + x, low[1] + y, low[2] + z))
            count += count_lanes(lanes)
    return count


@jit.helper
def take_cells(values: Values, background: int, low: Rows, taps: int, scratch: int, count: int) -> int:
    """Fill SLOTS and SOURCES from what `list_cells` added, which has since become slots."""
    size = values.components * (2 if values.kind == FLOAT16 else 4)
    for corner in range(8 if taps > 1 else 1):
        lanes = _crossing(low, taps, corner)
        slots = load_packed(typed(scratch + CELLS, np.int64), count, lanes)
        count += count_lanes(lanes)
        constants = select(
            slots < NOTHING if values.tiles else 0, values.tiles + (NOTHING - 1 - slots) * size, background
        )
        sources = select(slots >= 0 if values.leaves else 0, values.leaves + slots * (VOXELS * size), 0 - constants)
        store(typed(scratch + SLOTS, np.int64), corner * EDGE, slots)
        store(typed(scratch + SOURCES, np.int64), corner * EDGE, sources)
    return count


@jit.helper
def _by_corner(table: int, x: Row, y: Row, z: Row) -> tuple[Row, Row]:
    """The entries for voxels that are counted from the first cell's origin, and their numbers in their own cells."""
    rows, in_x, in_y = typed(table, np.int64), x >= EDGE, y >= EDGE
    a, b = select(in_x, load(rows, 4 * EDGE), load(rows, 0)), select(in_x, load(rows, 5 * EDGE), load(rows, EDGE))
    c = select(in_x, load(rows, 6 * EDGE), load(rows, 2 * EDGE))
    d = select(in_x, load(rows, 7 * EDGE), load(rows, 3 * EDGE))
    return select(z >= EDGE, select(in_y, d, b), select(in_y, c, a)), voxel_in_leaf(x, y, z)


@jit.helper
def addresses_of(values: Values, scratch: int, x: Row, y: Row, z: Row, component: int) -> Row:
    source, voxel = _by_corner(scratch + SOURCES, x, y, z)
    offset = 12 * voxel if values.components == 3 else voxel << (1 if values.kind == FLOAT16 else 2)
    return select(source < 0, 0 - source, source + offset) + 4 * component


@jit.helper
def prefetch_stencils(values: Values, scratch: int, low: Rows, taps: int) -> None:
    for i in range(taps):
        for j in range(taps):
            addresses = addresses_of(values, scratch, low[0] + i, low[1] + j, low[2] + (j & 1) * (taps - 1), 0)
            for own in range(EDGE):
                prefetch(lane(addresses, own))


@jit.helper
def activity(tree: Tree, scratch: int, below: Rows, t: Rows, corners: int) -> int:
    """Whether any of the trilinear neighbours with a weight is active."""
    active = 0
    for corner in range(corners):
        i, j, k = corner >> 2, corner >> 1 & 1, corner & 1
        slot, voxel = _by_corner(scratch + SLOTS, below[0] + i, below[1] + j, below[2] + k)
        in_leaf, in_tile = slot >= 0, slot < NOTHING
        elsewhere = select(in_tile, tree.tile_active + NOTHING - 1 - slot, scratch)
        byte = cast(gather(select(in_leaf, tree.masks + slot * ROWS + (voxel >> 3), elsewhere), np.uint8), np.int64)
        found = in_leaf & (byte >> (voxel & 7) & 1 != 0) | in_tile & (byte != 0)
        active |= found & (t[0] != 1 - i) & (t[1] != 1 - j) & (t[2] != 1 - k)
        if active == ALL:
            break
    return active
