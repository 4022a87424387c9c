"""The light that fog takes from a ray, and gives to it."""

import math

import numpy as np

from surefoot.runtime import jit
from surefoot.runtime.simd.memory import gather, typed
from surefoot.runtime.simd.rows import ALL, Row, cast, lane, lane_numbers, select
from surefoot.voxels._cpu.triples import Triple, clamped, moved, three
from surefoot.voxels._cpu.values import clipped
from surefoot.voxels.rays import jobs
from surefoot.voxels.rays._cpu.corners import (
    Cubic,
    color_at,
    crossing,
    cubic_at,
    cubic_of,
    levels_at,
    shares_at,
    table_at,
    total,
    turns_of,
)
from surefoot.voxels.rays._cpu.sources import Path
from surefoot.voxels.rays._cpu.walking import Brick, Cell, past
from surefoot.voxels.rays.jobs import Record

# The colour so far, the optical depth, when half of all light was gone, and how much of the next colour shows.
Tally = tuple[Triple, float, float, float]


@jit.helper
def opacity_of(look: Record, level: float) -> float:
    return table_at(look, level, 3) if look.opacities else clamped(level, 0.0, look.most)


@jit.helper
def _opacity_between(look: Record, one: float, other: float) -> float:
    """The mean of the table's between two levels, however narrow its peaks are."""
    last = look.rows - 1
    low, high = clamped(min(one, other), 0.0, 1.0) * last, clamped(max(one, other), 0.0, 1.0) * last
    above, below, half = math.ceil(low), math.floor(high), 0.5 / last
    if below < above or low == high:
        return table_at(look, (low + high) * half, 3)
    sums = typed(look.table + 16 * look.rows, np.float32)
    first, second = table_at(look, (low + above) * half, 3), table_at(look, (below + high) * half, 3)
    return ((above - low) * first + (high - below) * second + (sums[below] - sums[above])) / (high - low)


@jit.helper
def _is_clear(look: Record, levels: Row) -> bool:
    """Whether the table has no opacity between them."""
    low = high = np.float64(lane(levels, 0))
    for corner in range(1, 8):
        low, high = min(low, lane(levels, corner)), max(high, lane(levels, corner))
    return _opacity_between(look, low, high) == 0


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
def _piece_end(cubic: Cubic, most: float, piece: int, start: float, turns: tuple[float, float], length: float) -> float:
    """Opacity has kinks at the levels 0 and `most`. So each of a cubic's 3 monotonic stretches has 3 pieces."""
    end = turns[0] if piece < 3 else turns[1] if piece < 6 else length
    if piece % 3 == 2 or end == start:
        return end
    first, last = cubic_at(cubic, start), cubic_at(cubic, end)
    level = 0.0 if (piece % 3 == 0) == (first < last) else most
    return (
        start if (first >= level) == (last >= level) else min(crossing(cubic, level, first >= level, start, end), end)
    )


@jit.helper
def dimmed(job: Record, path: Path, brick: Brick, cell: Cell, tally: Tally) -> Tally:
    """After a ray's stay in a cell."""
    look, levels = job.look, levels_at(job, brick, cell.voxel)
    if cell.end == cell.start or (not levels > 0 and not opacity_of(look, 0.0)):
        return tally
    levels = select(levels == levels, clipped(levels, -jobs.VAST, jobs.VAST), 0)
    if look.opacities and _is_clear(look, levels):
        return tally
    cubic, length = cubic_of(levels, past(path, cell.voxel, cell.start), path.direction), cell.end - cell.start
    kinked = (levels >= 0) != ALL or ((levels > look.most) != 0 and (levels >= look.most) != ALL)
    start, turns = 0.0, turns_of(cubic, length) if kinked else (0.0, 0.0)
    for piece in range(0 if kinked else 8, 9):
        end = _piece_end(cubic, np.float64(look.most), piece, start, turns, length)
        if end > start and tally[1] <= look.deepest:
            tally = _dimmed_along(job, path, brick, cell, cubic, start, end, tally)
        start = end
    return tally


@jit.helper
def _dimmed_along(
    job: Record, path: Path, brick: Brick, cell: Cell, cubic: Cubic, start: float, end: float, tally: Tally
) -> Tally:
    """Between kinks, Gauss's rule of two points is exact for the cubic. A table is integrated over short chords."""
    look, (color, depth, half, passing) = job.look, tally
    parts = 1 if end - start < look.stride else 1 + int((end - start) / look.stride)
    if look.opacities:
        first, last = clamped(cubic_at(cubic, start), 0.0, 1.0), clamped(cubic_at(cubic, end), 0.0, 1.0)
        between = clamped(cubic_at(cubic, (start + end) / 2), 0.0, 1.0)
        parts += int(jobs.TABLE_STEPS * (abs(between - first) + abs(last - between)))
    length = (end - start) / parts
    for part in range(parts):
        middle, apart = start + (part + 0.5) * length, length / math.sqrt(12)
        if look.opacities:
            early = _opacity_between(look, cubic_at(cubic, middle), cubic_at(cubic, middle - length / 2))
            late = _opacity_between(look, cubic_at(cubic, middle), cubic_at(cubic, middle + length / 2))
        else:
            early = clamped(cubic_at(cubic, middle - apart), 0.0, look.most)
            late = clamped(cubic_at(cubic, middle + apart), 0.0, look.most)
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
                half = cell.start + start + (part + (jobs.HALF_LIGHT - depth) / gained) * length
        depth += gained
        if depth > look.deepest:
            break
    return color, depth, half, passing
