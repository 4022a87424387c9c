"""A cell with one voxel all around: which of those 10³ are inside, and where the surface passes between them.

Places in a halo count from 0, so the cell's own voxels are 1 to 8.
"""

from typing import NamedTuple

import numpy as np

from surefoot.runtime import jit
from surefoot.runtime.simd.memory import Pointer, typed
from surefoot.runtime.simd.rows import ALL, lane
from surefoot.voxels._cpu import arguments
from surefoot.voxels._cpu.arguments import Three, Tree, Values
from surefoot.voxels._cpu.trees import DIRECTIONS, FINDER_BYTES, HERE, find_around, origin_of
from surefoot.voxels._cpu.values import load_row
from surefoot.voxels.cells import EDGE
from surefoot.voxels.contours import cases
from surefoot.voxels.contours.tasks import CLEARANCE, Contour
from surefoot.voxels.tasks import Field
from surefoot.voxels.topology import Index

SIDE = EDGE + 2
CUBES = EDGE + 1  # along an axis
_ALL_CUBES, _ALL_PLACES = 2**CUBES - 1, 2**SIDE - 1

# In scratch, in bytes, after a finder for the grid.
_SLOTS = FINDER_BYTES
_INSIDE = _SLOTS + 8 * 32
HALO_BYTES = _INSIDE + 8 * SIDE**2


class Solid(NamedTuple):
    """A field and a `tasks.Contour`."""

    tree: Tree
    values: Values
    level: float
    below: bool
    low: Index
    high: Index
    clips: bool
    mirrored: bool
    linear: tuple[Three, ...]
    origin: Three
    table: int


def solid_of(field: Field, contour: Contour) -> Solid:
    level, below, box, clips, transform = contour
    where = tuple(map(arguments.three, transform.linear)), arguments.three(transform.origin)
    table = arguments.address(cases.table())
    return Solid._make((*arguments.field(field), float(level), below, *box, clips, transform.mirrored, *where, table))


@jit.helper
def direction_of(x: int, y: int, z: int) -> int:
    """Of the cell that holds a place."""
    return 9 * (x + 7 >> 3) + 3 * (y + 7 >> 3) + (z + 7 >> 3)


@jit.helper
def row_of(x: int, y: int) -> int:
    return (x + 7 & 7) * EDGE + (y + 7 & 7)


@jit.helper
def _inside_row(solid: Solid, slot: int, row: int) -> int:
    eight = load_row(solid.values, slot, row, 0, np.float64)
    return eight < solid.level if solid.below else eight >= solid.level


@jit.helper
def _is_plain(solid: Solid, slots: Pointer) -> bool:
    """Whether the cell is a constant that owns nothing, as most tiles are."""
    if slots[HERE] >= 0:
        return False
    if not _inside_row(solid, slots[HERE], 0):
        return True
    direction = 0
    while direction < DIRECTIONS and slots[direction] < 0 and _inside_row(solid, slots[direction], 0):
        direction += 1
    return direction == DIRECTIONS and not solid.clips


@jit.helper
def load_halo(solid: Solid, key: int, scratch: int) -> bool:
    """Note the inside voxels, as a bit for each z in a word for each x and y. False if the cell owns nothing."""
    slots, inside = typed(scratch + _SLOTS, np.int64), typed(scratch + _INSIDE, np.int64)
    find_around(solid.tree, key, slots, scratch)
    if _is_plain(solid, slots):
        return False
    (left, front, bottom), low, high = origin_of(key), solid.low, solid.high
    in_box = _ALL_PLACES << min(max(low[2] - bottom + 1, 0), SIDE)
    in_box &= _ALL_PLACES >> min(max(bottom + EDGE - high[2], 0), SIDE)
    some, every = 0, _ALL_PLACES
    for x in range(SIDE):
        for y in range(SIDE):
            first, row, bits = direction_of(x, y, 0), row_of(x, y), 0
            for part in range(3):
                bits |= _inside_row(solid, slots[first + part], row) << EDGE * part
            bits = bits >> EDGE - 1 & _ALL_PLACES
            if solid.clips:
                bits &= in_box if low[0] <= left + x - 1 <= high[0] and low[1] <= front + y - 1 <= high[1] else 0
            inside[x * SIDE + y] = bits
            some, every = some | bits, every & bits
    return some != 0 and every != _ALL_PLACES


@jit.helper
def crossings_in(scratch: int, row: int) -> int:
    """The bits of a row's word that stand for vertices."""
    inside, at = typed(scratch + _INSIDE, np.int64), (row // EDGE + 1) * SIDE + row % EDGE + 1
    own = inside[at] >> 1 & ALL
    along_x = own & ~inside[at - SIDE] >> 1 | (own & ~inside[at + SIDE] >> 1) << EDGE
    along_y = own & ~inside[at - 1] >> 1 | (own & ~inside[at + 1] >> 1) << EDGE
    along_z = own & ~inside[at] | (own & ~inside[at] >> 2) << EDGE
    return along_x | along_y << 2 * EDGE | along_z << 4 * EDGE


@jit.helper
def cubes_in(scratch: int, x: int, y: int) -> int:
    """A bit for each z at which a cube starts that the cell owns and the surface cuts."""
    inside, owned, some, every = typed(scratch + _INSIDE, np.int64), 0, 0, _ALL_CUBES
    for corner in range(8):
        i, j, up = x + (corner >> 2), y + (corner >> 1 & 1), corner & 1
        bits = inside[i * SIDE + j] >> up
        if 1 <= i <= EDGE and 1 <= j <= EDGE:
            owned |= bits & ~some & ALL << 1 - up
        some, every = some | bits, every & bits
    return owned & ~every


@jit.helper
def triangles_of(solid: Solid, scratch: int, x: int, y: int, z: int) -> Pointer:
    """A cube's row of the table."""
    inside, at = typed(scratch + _INSIDE, np.int64), x * SIDE + y
    case = inside[at] >> z & 3 | (inside[at + 1] >> z & 3) << 2
    case |= (inside[at + SIDE] >> z & 3) << 4 | (inside[at + SIDE + 1] >> z & 3) << 6
    return typed(solid.table + case * cases.CASE_BYTES, np.uint8)


@jit.helper
def crossing_of(code: int, x: int, y: int, z: int) -> tuple[int, int, int, int]:
    """The place of a cube's crossing, and its way."""
    return x + (code >> 5), y + (code >> 4 & 1), z + (code >> 3 & 1), code & 7


@jit.helper
def _value(solid: Solid, scratch: int, x: int, y: int, z: int) -> float:
    slot = typed(scratch + _SLOTS, np.int64)[direction_of(x, y, z)]
    return lane(load_row(solid.values, slot, row_of(x, y), 0, np.float64), z + 7 & 7)


@jit.helper
def _in_box(solid: Solid, x: int, y: int, z: int) -> bool:
    low, high = solid.low, solid.high
    return low[0] <= x <= high[0] and low[1] <= y <= high[1] and low[2] <= z <= high[2]


@jit.helper
def vertex_at(solid: Solid, scratch: int, origin: Index, x: int, y: int, z: int, way: int) -> Three:
    """From the cell's first voxel, in voxels."""
    sign = 2 * (way & 1) - 1
    dx, dy, dz = sign * (way >> 1 == 0), sign * (way >> 1 == 1), sign * (way >> 1 == 2)
    start = _value(solid, scratch, x, y, z)
    rise = _value(solid, scratch, x + dx, y + dy, z + dz) - start
    i, j, k = origin[0] + x - 1, origin[1] + y - 1, origin[2] + z - 1
    if not abs(rise) < np.inf or (not _in_box(solid, i + dx, j + dy, k + dz) and _in_box(solid, i, j, k)):
        share = 0.5
    else:
        share = min(max((solid.level - start) / rise, CLEARANCE), 1 - CLEARANCE)
    return x - 1 + share * dx, y - 1 + share * dy, z - 1 + share * dz
