"""The light that fog takes from a ray, and gives to it."""

import math

import numpy as np

from surefoot.runtime import jit
from surefoot.voxels._cpu.memory import gather
from surefoot.voxels._cpu.rows import cast, lane_numbers, select
from surefoot.voxels._cpu.values import clipped
from surefoot.voxels.rays import jobs
from surefoot.voxels.rays._cpu.corners import color_at, cubic_at, cubic_of, levels_at, shares_at, table_at, total
from surefoot.voxels.rays._cpu.sources import Path
from surefoot.voxels.rays._cpu.triples import Triple, clamped, moved, three
from surefoot.voxels.rays._cpu.walking import Brick, Cell, past
from surefoot.voxels.rays.jobs import Record

# The colour so far, the optical depth, when half of all light was gone, and how much of the next colour shows.
Tally = tuple[Triple, float, float, float]


@jit.helper
def opacity_of(look: Record, level: float) -> float:
    return table_at(look, level, 3) if look.opacities else clamped(level, 0.0, look.most)


@jit.helper
def light_behind(depth: float) -> float:
    return 0.5 * math.exp(-depth) + 0.3 * math.exp(-depth / 4) + 0.2 * math.exp(-depth / 16)


@jit.helper
def _place(look: Record, axis: int, at: float) -> tuple[int, float]:
    place = clamped((at - look.light_corner[axis]) * look.light_scale[axis], 0.0, look.light_shape[axis] - 1.0)
    point = min(int(place), look.light_shape[axis] - 2)
    return point, place - point


@jit.helper
def _light_at(look: Record, at: Triple) -> float:
    (i, x), (j, y), (k, z), lanes = (
        _place(look, 0, at[0]),
        _place(look, 1, at[1]),
        _place(look, 2, at[2]),
        lane_numbers(),
    )
    points = ((i + (lanes >> 2)) * look.light_shape[1] + j + (lanes >> 1 & 1)) * look.light_shape[2] + k + (lanes & 1)
    return total(cast(gather(points + look.light, np.uint8), np.float32) * shares_at((x, y, z))) / 255


@jit.helper
def dimmed(job: Record, path: Path, brick: Brick, cell: Cell, tally: Tally) -> Tally:
    """After a ray's stay in a cell. Gauss's rule of two points is exact for the cubic."""
    look, (color, depth, half, passing), levels = job.look, tally, levels_at(job, brick, cell.voxel)
    if cell.end == cell.start or (not levels > 0 and not opacity_of(look, 0.0)):
        return tally
    levels = select(levels == levels, clipped(levels, -jobs.VAST, jobs.VAST), 0)
    cubic = cubic_of(levels, past(path, cell.voxel, cell.start), path.direction)
    parts = 1 if cell.end - cell.start < look.stride else 1 + int((cell.end - cell.start) / look.stride)
    length = (cell.end - cell.start) / parts
    for part in range(parts):
        middle, apart = (part + 0.5) * length, length / math.sqrt(12)
        early, late = (
            opacity_of(look, cubic_at(cubic, middle - apart)),
            opacity_of(look, cubic_at(cubic, middle + apart)),
        )
        gained = (early + late) / 2 * look.density * path.pace * length
        if job.found.colors and gained > 0:
            early *= 1 + gained / 2  # The colour and the light are those of the point that the eye mostly sees.
            time = cell.start + middle + apart * (late - early) / (late + early)
            own, share = three(look.color), passing * (1 - math.exp(np.float32(-gained)))
            if look.painted:
                own = color_at(job, brick, cell.voxel, past(path, cell.voxel, time))[0]
            passing -= share
            light = _light_at(look, moved(path.origin, path.direction, time)) if look.light else 1.0
            red, green = (
                jobs.SHADE_RED + (1 - jobs.SHADE_RED) * light,
                jobs.SHADE_GREEN + (1 - jobs.SHADE_GREEN) * light,
            )
            blue = jobs.SHADE_BLUE + (1 - jobs.SHADE_BLUE) * light
            color = moved(color, (own[0] * red, own[1] * green, own[2] * blue), share)
            if depth < jobs.HALF_LIGHT <= depth + gained:
                half = cell.start + (part + (jobs.HALF_LIGHT - depth) / gained) * length
        depth += gained
        if depth > look.deepest:
            break
    return color, depth, half, passing
