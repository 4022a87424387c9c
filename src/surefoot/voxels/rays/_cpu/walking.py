"""Takes a ray from cell to cell. Each step moves a whole index on along one axis, and none back, so every ray ends."""

import math
from typing import NamedTuple

import numpy as np

from surefoot.runtime import jit
from surefoot.runtime.simd.memory import load, typed
from surefoot.runtime.simd.rows import ALL, count_lanes
from surefoot.voxels._cpu.triples import Triple, clamped, integer
from surefoot.voxels.rays import bricks
from surefoot.voxels.rays._cpu.sources import NO_FACE, PLANE, Path
from surefoot.voxels.rays.jobs import Record


class Cell(NamedTuple):
    """A box of voxels, and a ray's stay in it."""

    voxel: Triple  # where the ray came in
    low: Triple
    high: Triple
    start: float
    end: float
    entry: int  # faces
    exit: int


class Brick(NamedTuple):
    number: int  # 0 in empty space
    slots: int  # their address
    middle: Triple  # the first voxel of its last cell
    box: Cell  # the voxels that rays cross


@jit.helper
def _time(origin: float, direction: float, inverse: float, low: int, high: int) -> float:
    return ((high if direction > 0 else low) - origin) * inverse if direction else math.inf


@jit.helper
def _stay(path: Path, voxel: Triple, low: Triple, high: Triple, start: float, entry: int) -> Cell:
    origin, direction, inverse = path.origin, path.direction, path.inverse
    first = _time(origin[0], direction[0], inverse[0], low[0], high[0])
    second = _time(origin[1], direction[1], inverse[1], low[1], high[1])
    third = _time(origin[2], direction[2], inverse[2], low[2], high[2])
    leaving, end = integer(second < first), second if second < first else first
    leaving, end = 2 if third < end else leaving, third if third < end else end
    return Cell(voxel, low, high, start, clamped(end, start, path.length), entry, leaving)


@jit.helper
def _index(crosses: bool, found: float, direction: float, at: int, low: int, high: int) -> int:
    first, last = (at, high - 1) if direction > 0 else (low, at)
    return (high if direction > 0 else low - 1) if crosses else clamped(integer(np.floor(found)), first, last)


@jit.helper
def voxel_at(path: Path, cell: Cell, time: float, face: int) -> Triple:
    """Where the ray is at some time of its stay, or past this face."""
    origin, way, voxel, low, high = path.origin, path.direction, cell.voxel, cell.low, cell.high
    return (
        _index(face == 0, origin[0] + time * way[0], way[0], voxel[0], low[0], high[0]),
        _index(face == 1, origin[1] + time * way[1], way[1], voxel[1], low[1], high[1]),
        _index(face == 2, origin[2] + time * way[2], way[2], voxel[2], low[2], high[2]),
    )


@jit.helper
def past(path: Path, voxel: Triple, time: float) -> Triple:
    (x, y, z), way = path.origin, path.direction
    return x - voxel[0] + time * way[0], y - voxel[1] + time * way[1], z - voxel[2] + time * way[2]


@jit.helper
def is_cap(scene: Record, face: int) -> bool:
    return face == PLANE or (scene.capped != 0 and face != NO_FACE)


@jit.helper
def before(path: Path) -> Brick:
    """The brick to step from first."""
    x, y, z = path.origin
    voxel = integer(np.floor(x)), integer(np.floor(y)), integer(np.floor(z))
    return Brick(
        0, 0, voxel, Cell(voxel, voxel, (voxel[0] + 1, voxel[1] + 1, voxel[2] + 1), -1.0, 0.0, NO_FACE, NO_FACE)
    )


@jit.helper
def goes_on(path: Path, brick: Brick) -> bool:
    """A path ends within the tree, since its box does."""
    return brick.box.end < path.length or (brick.box.start < 0 <= path.length)


@jit.helper
def next_brick(scene: Record, path: Path, last: Brick) -> Brick:
    x, y, z = voxel = voxel_at(path, last.box, last.box.end, last.box.exit)
    nodes, node, bits, number = typed(scene.nodes, np.int64), 0, integer(scene.top), 0
    while True:
        child = (x >> bits & 3) << 4 | (y >> bits & 3) << 2 | z >> bits & 3
        inner, ends, earlier = nodes[node], nodes[node + 1], ~(-1 << child)
        if ends >> child & 1:
            number = nodes[node + 3] + count_lanes(ends & earlier)
            break
        if not inner >> child & 1:
            bits += not (inner | ends) >> (child & 0b101010) & 0x330033  # All eight around it are empty.
            break
        node, bits = 4 * (nodes[node + 2] + count_lanes(inner & earlier)), bits - 2
    side = 1 << bits
    low, high = (x & -side, y & -side, z & -side), ((x & -side) + side, (y & -side) + side, (z & -side) + side)
    middle = high[0] - bricks.MARGIN, high[1] - bricks.MARGIN, high[2] - bricks.MARGIN
    return Brick(number, scene.slots + 32 * number, middle, _stay(path, voxel, low, high, last.box.end, last.box.exit))


@jit.helper
def is_flat(brick: Brick) -> bool:
    """Whether it has no leaf."""
    return (load(typed(brick.slots, np.int32), 0) < 0) == ALL


@jit.helper
def slot_at(brick: Brick, voxel: Triple) -> int:
    x, y, z = brick.middle
    return typed(brick.slots, np.int32)[4 * (voxel[0] >= x) + 2 * (voxel[1] >= y) + (voxel[2] >= z)]


@jit.helper
def _reach(at: int, low: int, middle: int, high: int) -> tuple[int, int]:
    return (low, middle - 1) if at < middle - 1 else (at, middle) if at < middle else (middle, high)


@jit.helper
def _cell_at(path: Path, brick: Brick, wide: bool, voxel: Triple, start: float, entry: int) -> Cell:
    """A `wide` one reaches as far as the values stay the same along each axis."""
    (x, y, z), low, middle, high = voxel, brick.box.low, brick.middle, brick.box.high
    if not wide:
        return _stay(path, voxel, voxel, (x + 1, y + 1, z + 1), start, entry)
    i, j = _reach(x, low[0], middle[0], high[0]), _reach(y, low[1], middle[1], high[1])
    k = _reach(z, low[2], middle[2], high[2])
    return _stay(path, voxel, (i[0], j[0], k[0]), (i[1], j[1], k[1]), start, entry)


@jit.helper
def first_cell(path: Path, brick: Brick, wide: bool) -> Cell:
    return _cell_at(path, brick, wide, brick.box.voxel, brick.box.start, brick.box.entry)


@jit.helper
def is_last(brick: Brick, cell: Cell) -> bool:
    """A cell at the rim is left at the very time that its brick is."""
    return not cell.end < brick.box.end


@jit.helper
def next_cell(path: Path, brick: Brick, wide: bool, cell: Cell) -> Cell:
    if wide:
        return _cell_at(path, brick, wide, voxel_at(path, cell, cell.end, cell.exit), cell.end, cell.exit)
    (x, y, z), (a, b, c), face = cell.voxel, path.direction, cell.exit
    x, y = x + (face == 0) * (1 if a > 0 else -1), y + (face == 1) * (1 if b > 0 else -1)
    return _cell_at(path, brick, wide, (x, y, z + (face == 2) * (1 if c > 0 else -1)), cell.end, face)
