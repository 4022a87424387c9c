"""Where a ray crosses a surface, and the normal there."""

import math

import numpy as np

from surefoot.runtime import jit
from surefoot.voxels._cpu.rows import ALL, Row, absolute, cast
from surefoot.voxels._cpu.values import clipped
from surefoot.voxels.rays import jobs
from surefoot.voxels.rays._cpu.corners import along, cubic_at, cubic_of, levels_at, total
from surefoot.voxels.rays._cpu.sources import Path
from surefoot.voxels.rays._cpu.triples import Triple, clamped, dot, integer, unit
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
def meets_surface(job: Record, path: Path, cell: Cell, side: int) -> tuple[int, float]:
    """As `changes`, for all of the ray's stay in a cell. Between its turning points the cubic is monotonic."""
    levels, least = levels_at(job, cell.brick, cell.voxel), job.look.least
    inside = levels >= least
    if inside == 0 or inside == ALL or (levels > -jobs.VAST) != ALL:
        return changes(side, inside == ALL, cell.start)
    cubic = cubic_of(clipped(levels, -jobs.VAST, jobs.VAST), past(path, cell.voxel, cell.start), path.direction)
    side, time = changes(side, cubic[0] >= least, cell.start)
    if time != NEVER:
        return side, time
    a, b, c, length = 3 * cubic[3], cubic[2], cubic[1], cell.end - cell.start
    q = -b - math.copysign(math.sqrt(max(b * b - a * c, 0.0)), b)
    one, other = clamped(q / a, 0.0, length), clamped(c / q, 0.0, length)
    before, after = 0.0, min(one, other)
    if (cubic_at(cubic, after) >= least) == side:
        before, after = after, max(one, other)
    if (cubic_at(cubic, after) >= least) == side:
        before, after = after, length
    if (cubic_at(cubic, after) >= least) == side:
        return side, NEVER
    width = after - before
    for _ in range(jobs.HALVINGS):
        width /= 2
        before += width * ((cubic_at(cubic, before + width) >= least) == side)
    first = cubic_at(cubic, before)
    return side, cell.start + before + width * clamped(first / (first - cubic_at(cubic, before + width)), 0.0, 1.0)


@jit.helper
def _bump(soft: int, x: Row) -> Row:
    """A tent, or the quadratic B-spline."""
    near, nearer = clipped((1.5 if soft else 1.0) - absolute(x), 0, 2), clipped(0.5 - absolute(x), 0, 2)
    return 0.5 * near * near - 1.5 * nearer * nearer if soft else near


@jit.helper
def _factors(soft: int, own: bool, axis: int, low: float) -> tuple[Row, Row]:
    """The weights and the slopes of corners, the first of which is `low` from the point."""
    x = along(axis, low, low + 1)
    if own:
        return 1 - absolute(x), along(axis, 1.0, -1.0)
    ahead, here, behind = _bump(soft, x + 1), _bump(soft, x), _bump(soft, x - 1)
    return ahead + 2 * here + behind if soft else here, ahead - behind


@jit.helper
def descent_at(job: Record, brick: Brick, voxel: Triple, offset: Triple) -> Triple:
    """Down the interpolated central differences; or where those are no guide, down the cell's own slope."""
    soft = integer(job.look.soft)
    x = y = z = cast(0, np.float32)
    wide, i, j, k, last = (0.0, 0.0, 0.0), -1 - soft, -1 - soft, -1 - soft, (2 + soft) ** 3
    for cube in range(last + 1):
        levels = levels_at(job, brick, voxel if cube == last else (voxel[0] + i, voxel[1] + j, voxel[2] + k))
        if cube == last:
            wide, levels, i, j, k = (
                unit((total(x), total(y), total(z))),
                clipped(levels, -jobs.VAST, jobs.VAST),
                0,
                0,
                0,
            )
            x = y = z = cast(0, np.float32)
        a, b = _factors(soft, cube == last, 0, i - offset[0]), _factors(soft, cube == last, 1, j - offset[1])
        c = _factors(soft, cube == last, 2, k - offset[2])
        x, y, z = x + levels * a[1] * b[0] * c[0], y + levels * a[0] * b[1] * c[0], z + levels * a[0] * b[0] * c[1]
        k += 2
        if k > 1 + soft:
            j, k = j + 2, -1 - soft
        if j > 1 + soft:
            i, j = i + 2, -1 - soft
    own = unit((total(x), total(y), total(z)))
    return wide if dot(wide, own) > 0 or not dot(own, own) else own


@jit.helper
def seam_shade(look: Record, offset: Triple, face: int) -> float:
    x, y, z = offset
    nearest = min(1.0 if face == 0 else min(x, 1 - x), 1.0 if face == 1 else min(y, 1 - y))
    nearest = min(nearest, 1.0 if face == 2 else min(z, 1 - z))
    return 1 - look.seams * jobs.SEAM_SHADE * max(1 - nearest / jobs.SEAM_WIDTH, 0.0)
