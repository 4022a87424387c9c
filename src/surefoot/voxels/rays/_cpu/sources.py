"""The rays that a source stands for, and the part of each that is in the scene."""

import math
from typing import NamedTuple

import numpy as np

from surefoot.runtime import jit
from surefoot.runtime.simd.memory import typed
from surefoot.voxels._cpu.triples import Triple, clamped, dot, integer, moved, three, times, turned, unit
from surefoot.voxels._cpu.values import pick
from surefoot.voxels.rays import jobs
from surefoot.voxels.rays.jobs import Aim, Record

NO_FACE, PLANE = -1, 3  # Other faces are numbered by their axis.

Stay = tuple[float, float, int, int]  # when a ray enters and leaves something, and by which faces


class Path(NamedTuple):
    """It counts the tree's voxels."""

    origin: Triple
    direction: Triple
    inverse: Triple
    length: float  # negative, if the ray passes by
    skipped: float  # before `origin`
    pace: float  # world units for each voxel
    entry: int  # faces
    exit: int
    limit: float  # of the whole ray, in the world: negative if it meets nothing, and NaN if it is no ray


@jit.helper
def number_at(address: int, doubles: int, at: int) -> float:
    return typed(address, np.float64)[at] if doubles else typed(address, np.float32)[at]


@jit.helper
def row_at(address: int, doubles: int, row: int) -> Triple:
    at = 3 * row
    return number_at(address, doubles, at), number_at(address, doubles, at + 1), number_at(address, doubles, at + 2)


@jit.helper
def aside_of(source: Record, pixel: int, sample: int) -> tuple[Triple, float]:
    """How far a sample lies from the middle of the picture, and how much longer its ray is than deep."""
    row, drop = np.uint32(pixel) // np.uint32(source.columns), 0.5 + (sample - (source.samples - 1) / 2) * jobs.GOLDEN
    x = source.left + pixel - row * source.columns + (sample + 0.5) / source.samples - source.centre_x
    aside = moved(
        times(three(source.right), x), three(source.down), source.top + row + drop - np.floor(drop) - source.centre_y
    )
    return aside, math.sqrt(1 + dot(aside, aside)) if source.perspective else 1.0


@jit.helper
def deepest_at(source: Record, pixel: int) -> float:
    """NaN is no limit."""
    depth = number_at(source.limits, source.doubles[2], pixel) if source.limits else math.inf
    return depth if depth == depth else math.inf


@jit.helper
def _ray_of(job: Record, at: int) -> tuple[Triple, Triple, float]:
    """Its origin, its direction of unit length, and its limit."""
    source = job.source
    origin, light, forward = three(source.position), three(source.light), three(source.forward)
    if source.aim == Aim.LISTED.value:
        origin = moved(origin, row_at(source.origins, source.doubles[0], at * source.steps[0]), 1.0)
        given = row_at(source.directions, source.doubles[1], at * source.steps[1])
        direction, limit = unit(given), number_at(source.limits, source.doubles[2], at * source.steps[2])
        finite = dot(origin, (0.0, 0.0, 0.0)) + dot(given, (0.0, 0.0, 0.0))
        return origin, direction, finite + (limit if dot(direction, direction) else -1.0)
    if source.aim == Aim.LATTICE.value:
        row, column = (source.first + at) // source.columns, (source.first + at) % source.columns
        origin = moved(moved(origin, forward, float(row // source.rows)), three(source.down), float(row % source.rows))
        return moved(origin, three(source.right), float(column)), light, math.inf

    distance, normal = 0.0, light
    if source.aim == Aim.SHADOW.value:
        distance = typed(source.origins, np.float64)[at]
        normal = row_at(source.directions, 0, at) if distance < math.inf else (0.0, 0.0, 0.0)
        if not dot(normal, light) > 0:
            return origin, light, -1.0
    pixel = integer(np.uint32(at) // np.uint32(source.samples))
    aside, slant = aside_of(source, pixel, at - pixel * source.samples)
    if source.perspective:
        forward = times(moved(forward, aside, 1.0), 1 / slant)
    else:
        origin = moved(origin, aside, 1.0)
    if source.aim == Aim.SHADOW.value:
        across = turned(job.scene.to_tree, normal)
        return (
            moved(moved(origin, forward, distance), normal, source.lift / math.sqrt(dot(across, across))),
            light,
            math.inf,
        )
    return origin, forward, slant * deepest_at(source, pixel)


@jit.helper
def _flushed(value: float) -> float:
    return value if abs(value) >= 1 / jobs.VAST else 0.0


@jit.helper
def _by_plane(scene: Record, start: Triple, heading: Triple, limit: float, section: int) -> Stay:
    if not scene.cut:
        return 0.0, limit, NO_FACE, NO_FACE
    height, rate = dot(three(scene.plane), start) - scene.plane[3], dot(three(scene.plane), heading)
    there = -height / rate
    if rate == 0 and (height > 0 or section):
        return 0.0, -1.0, NO_FACE, NO_FACE
    if section:
        return max(there, 0.0), min(there, limit), NO_FACE, NO_FACE
    if rate < 0 and there >= 0:
        return there, limit, PLANE, NO_FACE
    return (0.0, there, NO_FACE, PLANE) if rate > 0 and there <= limit else (0.0, limit, NO_FACE, NO_FACE)


@jit.helper
def _by_box(scene: Record, origin: Triple, way: Triple, inverse: Triple, stay: Stay) -> Stay:
    near, far, entry, leaving = stay
    for axis in range(3):
        low, high, along = scene.low[axis] - pick(origin, axis), scene.high[axis] - pick(origin, axis), pick(way, axis)
        if not abs(low) < math.inf or (along == 0 and (low > 0 or high < 0)):
            far = -1.0
        first, last = low * pick(inverse, axis), high * pick(inverse, axis)
        if along != 0 and min(first, last) >= near:
            near, entry = min(first, last), axis
        if along != 0 and max(first, last) <= far:
            far, leaving = max(first, last), axis
    return near, far, entry, leaving


@jit.helper
def _entered(at: float, way: float, low: float, high: float, here: bool) -> float:
    return clamped(at, low, high) if not here else low if way > 0 else high


@jit.helper
def path_of(job: Record, at: int, section: int) -> Path:
    scene, (start, heading, limit) = job.scene, _ray_of(job, at)
    nowhere = Path(start, start, start, -1.0, 0.0, 0.0, NO_FACE, NO_FACE, limit)
    if not limit >= 0:
        return nowhere
    origin, quick = moved(turned(scene.to_tree, start), three(scene.offset), 1.0), turned(scene.to_tree, heading)
    speed = math.sqrt(dot(quick, quick))
    pace = 1 / speed
    way = _flushed(quick[0] * pace), _flushed(quick[1] * pace), _flushed(quick[2] * pace)
    inverse = 1 / way[0], 1 / way[1], 1 / way[2]
    first, last, cut, leaving = _by_plane(scene, start, heading, limit, section)
    near, far, entry, _ = _by_box(scene, origin, way, inverse, (first * speed, last * speed, cut, leaving))
    if not (near <= far and near < math.inf):
        return nowhere
    # From far away, only what is measured from the entry is precise.
    (x, y, z), low, high = moved(origin, way, near), three(scene.low), three(scene.high)
    inside = (
        _entered(x, way[0], low[0], high[0], entry == 0),
        _entered(y, way[1], low[1], high[1], entry == 1),
        _entered(z, way[2], low[2], high[2], entry == 2),
    )
    rest = _by_box(scene, inside, way, inverse, (0.0, last * speed - near, entry, leaving))
    return Path(inside, way, inverse, rest[1], near, pace, entry, rest[3], limit)
