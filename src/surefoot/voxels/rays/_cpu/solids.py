"""Where a ray crosses a surface, and the normal there."""

import numpy as np

from surefoot.runtime import jit
from surefoot.runtime.simd.rows import ALL
from surefoot.voxels import cells
from surefoot.voxels._cpu.trees import DIRECTIONS, HERE
from surefoot.voxels._cpu.triples import Triple, dot, integer, moved, unit
from surefoot.voxels._cpu.values import clipped
from surefoot.voxels.rays import jobs
from surefoot.voxels.rays._cpu.corners import along, crossing, cubic_at, cubic_of, levels_at, shares_at, total, turns_of
from surefoot.voxels.rays._cpu.sources import NO_FACE, Path
from surefoot.voxels.rays._cpu.walking import Brick, Cell, past
from surefoot.voxels.rays.jobs import Record

OUTSIDE, INSIDE, UNKNOWN = range(3)  # the sides of a surface
NEVER = -1.0


@jit.helper
def changes(side: int, inside: bool, time: float) -> tuple[int, float]:
    """The side that a ray is from; and `time`, if it is now on the other."""
    side = integer(inside) if side == UNKNOWN else side
    return side, time if inside != side else NEVER


@jit.helper
def _is_entering(offset: float, way: float) -> bool:
    """Whether a ray has only just come through a face across this axis."""
    return (way != 0) & ((offset if way > 0 else 1 - offset) < jobs.ON_FACE)


@jit.helper
def _on_face(offset: float, way: float) -> float:
    return 1.0 * (way < 0) if _is_entering(offset, way) else offset


@jit.helper
def _back(at: int, offset: float, way: float) -> tuple[int, float]:
    return (at - (1 if way > 0 else -1), 1.0 * (way > 0)) if _is_entering(offset, way) else (at, offset)


@jit.helper
def from_behind(voxel: Triple, offset: Triple, way: Triple) -> tuple[Triple, Triple]:
    """A point on a face, as one of the cell that a ray has just left."""
    (i, x), (j, y) = _back(voxel[0], offset[0], way[0]), _back(voxel[1], offset[1], way[1])
    k, z = _back(voxel[2], offset[2], way[2])
    return (i, j, k), (x, y, z)


@jit.helper
def meets_surface(job: Record, path: Path, brick: Brick, cell: Cell, side: int) -> tuple[int, float]:
    """As `changes`, for all of the ray's stay in a cell. Between its turning points the cubic is monotonic."""
    levels, least = levels_at(job, brick, cell.voxel), job.look.least
    inside = levels >= least
    if inside == 0 or inside == ALL or (levels > -jobs.VAST) != ALL:
        return changes(side, inside == ALL, cell.start)
    (x, y, z), way = past(path, cell.voxel, cell.start), path.direction
    if not levels > least and cell.entry != NO_FACE:  # The solid is no more than a face, which rounding must not pass.
        x, y, z = _on_face(x, way[0]), _on_face(y, way[1]), _on_face(z, way[2])
    cubic = cubic_of(clipped(levels, -jobs.VAST, jobs.VAST), (x, y, z), way)
    side, time = changes(side, cubic[0] >= least, cell.start)
    if time != NEVER:
        return side, time
    before, length = 0.0, cell.end - cell.start
    after, second = turns_of(cubic, length)
    if (cubic_at(cubic, after) >= least) == side:
        before, after = after, second
    if (cubic_at(cubic, after) >= least) == side:
        before, after = after, length
    if (cubic_at(cubic, after) >= least) == side:
        return side, NEVER
    return side, cell.start + crossing(cubic, np.float64(least), side == INSIDE, before, after)


@jit.helper
def descent_at(job: Record, brick: Brick, voxel: Triple, offset: Triple) -> Triple:
    """Down the differences of the trilinear values; or where those are no guide, down the cell's own slope."""
    soft, wide, own = job.look.soft != 0, (0.0, 0.0, 0.0), (0.0, 0.0, 0.0)
    for direction in range(DIRECTIONS):
        if not soft and not jobs.STRAIGHT >> direction & 1:
            continue
        i, j, k = cells.DIRECTIONS[direction, 0], cells.DIRECTIONS[direction, 1], cells.DIRECTIONS[direction, 2]
        x, y, z = moved(offset, (float(i), float(j), float(k)), jobs.SOFT_SPREAD if soft else 1.0)
        a, b, c = integer(np.floor(x)) * i * i, integer(np.floor(y)) * j * j, integer(np.floor(z)) * k * k
        levels = levels_at(job, brick, (voxel[0] + a, voxel[1] + b, voxel[2] + c))
        if direction == HERE:
            row = clipped(levels, -jobs.VAST, jobs.VAST)
            u, v, w = along(0, 1 - x, x), along(1, 1 - y, y), along(2, 1 - z, z)
            down = along(0, 1.0, -1.0) * v * w, u * along(1, 1.0, -1.0) * w, u * v * along(2, 1.0, -1.0)
            own = unit((total(row * down[0]), total(row * down[1]), total(row * down[2])))
        else:
            level = total(levels * shares_at((x - a, y - b, z - c))) * (4 >> i * i + j * j + k * k - 1)
            wide = moved(wide, (float(i), float(j), float(k)), -level)
    wide = unit(wide)
    return wide if dot(wide, own) > 0 or not dot(own, own) else own


@jit.helper
def seam_shade(look: Record, offset: Triple, face: int) -> float:
    x, y, z = offset
    nearest = min(1.0 if face == 0 else min(x, 1 - x), 1.0 if face == 1 else min(y, 1 - y))
    nearest = min(nearest, 1.0 if face == 2 else min(z, 1 - z))
    return 1 - look.seams * jobs.SEAM_SHADE * max(1 - nearest / jobs.SEAM_WIDTH, 0.0)
