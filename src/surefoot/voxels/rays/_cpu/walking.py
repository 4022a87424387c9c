"""Takes a ray from cell to cell. Each step moves a whole index on along one axis, and none back, so every ray ends."""

import math
from typing import NamedTuple

import numpy as np

from surefoot.runtime import jit
from surefoot.voxels._cpu.memory import load, typed
from surefoot.voxels._cpu.rows import ALL, count_lanes
from surefoot.voxels.rays import bricks
from surefoot.voxels.rays._cpu.sources import NO_FACE, PLANE, Path
from surefoot.voxels.rays._cpu.triples import Triple, clamped, integer
from surefoot.voxels.rays.jobs import Record


class Brick(NamedTuple):
    slots: int  # their address; 0 in space that rays skip
    middle: Triple  # the first voxel of its last cell
    low: Triple  # the first voxel that rays cross
    side: int
    flat: bool  # It has no leaf.


class Cell(NamedTuple):
    """A box of voxels, which reaches as far as the values stay the same along each axis; and a ray's stay in it."""

    brick: Brick
    voxel: Triple  # where the ray came in
    low: Triple
    high: Triple
    start: float
    end: float
    entry: int  # faces
    exit: int


@jit.helper
def _brick_at(scene: Record, x: int, y: int, z: int) -> Brick:
    nodes, node, bits, slots = typed(scene.nodes, np.int64), 0, integer(scene.top), 0
    while True:
        child = (x >> bits & 3) << 4 | (y >> bits & 3) << 2 | z >> bits & 3
        inner, ends, before = nodes[node], nodes[node + 1], ~(-1 << child)
        if ends >> child & 1:
            slots = scene.slots + 32 * (nodes[node + 3] + count_lanes(ends & before))
            break
        if not inner >> child & 1:
            bits += not (inner | ends) >> (child & 0b101010) & 0x330033  # All eight around it are empty.
            slots = scene.slots if scene.visits_empty else 0
            break
        node, bits = 4 * (nodes[node + 2] + count_lanes(inner & before)), bits - 2
    side = 1 << bits
    x, y, z, reach = x & -side, y & -side, z & -side, side - bricks.MARGIN
    flat = not slots or (load(typed(slots, np.int32), 0) < 0) == ALL
    return Brick(slots, (x + reach, y + reach, z + reach), (x, y, z), side, flat)


@jit.helper
def slot_at(brick: Brick, voxel: Triple) -> int:
    x, y, z = brick.middle
    return typed(brick.slots, np.int32)[4 * (voxel[0] >= x) + 2 * (voxel[1] >= y) + (voxel[2] >= z)]


@jit.helper
def _is_constant(scene: Record, brick: Brick, voxel: Triple) -> bool:
    (x, y, z), slot = brick.middle, slot_at(brick, voxel)
    within = (voxel[0] + 1 != x) & (voxel[1] + 1 != y) & (voxel[2] + 1 != z)
    return within & (slot == bricks.NOTHING) if scene.by_voxel else brick.flat | within & (slot < 0)


@jit.helper
def _reach(at: int, low: int, middle: int, side: int) -> tuple[int, int]:
    """Along one axis, among constant values."""
    return (low, middle - 1) if at < middle - 1 else (at, middle) if at < middle else (middle, low + side)


@jit.helper
def _time(origin: float, direction: float, inverse: float, low: int, high: int) -> float:
    return ((high if direction > 0 else low) - origin) * inverse if direction else math.inf


@jit.helper
def _cell_at(scene: Record, path: Path, brick: Brick, voxel: Triple, start: float, entry: int) -> Cell:
    (x, y, z), (a, b, c), side = voxel, brick.middle, brick.side
    low, high = voxel, (x + 1, y + 1, z + 1)
    if not brick.slots:
        low, high = brick.low, (brick.low[0] + side, brick.low[1] + side, brick.low[2] + side)
    elif _is_constant(scene, brick, voxel):
        i, j, k = _reach(x, brick.low[0], a, side), _reach(y, brick.low[1], b, side), _reach(z, brick.low[2], c, side)
        low, high = (i[0], j[0], k[0]), (i[1], j[1], k[1])
    origin, direction, inverse = path.origin, path.direction, path.inverse
    first = _time(origin[0], direction[0], inverse[0], low[0], high[0])
    second = _time(origin[1], direction[1], inverse[1], low[1], high[1])
    third = _time(origin[2], direction[2], inverse[2], low[2], high[2])
    leaving, end = integer(second < first), min(first, second)
    leaving, end = 2 if third < end else leaving, min(end, third)
    return Cell(brick, voxel, low, high, start, max(min(end, path.length), start), entry, leaving)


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
def before(path: Path) -> Cell:
    """The cell to step from first."""
    x, y, z = path.origin
    voxel = integer(np.floor(x)), integer(np.floor(y)), integer(np.floor(z))
    high = voxel[0] + 1, voxel[1] + 1, voxel[2] + 1
    return Cell(Brick(0, voxel, voxel, 0, True), voxel, voxel, high, -1.0, 0.0, NO_FACE, NO_FACE)


@jit.helper
def goes_on(path: Path, cell: Cell) -> bool:
    """A path ends within the tree, since its box does."""
    return cell.end < path.length or (cell.start < 0 <= path.length)


@jit.helper
def after(scene: Record, path: Path, cell: Cell) -> Cell:
    brick, (x, y, z) = cell.brick, voxel_at(path, cell, cell.end, cell.exit)
    if np.uint64(x - brick.low[0] | y - brick.low[1] | z - brick.low[2]) >= np.uint64(brick.side):
        brick = _brick_at(scene, x, y, z)
    return _cell_at(scene, path, brick, (x, y, z), cell.end, cell.exit)
