"""Follows rays, with a kernel for each thing that they look for, so that only what is used is compiled."""

import math

import numpy as np

from surefoot.runtime import jit
from surefoot.runtime.simd.memory import typed
from surefoot.voxels._cpu.triples import Triple, clamped, dot, integer, three, times, turned, unit
from surefoot.voxels._cpu.values import pick
from surefoot.voxels.rays._cpu import fogs, marking, solids, walking
from surefoot.voxels.rays._cpu.corners import color_at, is_block
from surefoot.voxels.rays._cpu.solids import INSIDE, NEVER, OUTSIDE, UNKNOWN
from surefoot.voxels.rays._cpu.sources import NO_FACE, PLANE, Path, path_of
from surefoot.voxels.rays._cpu.walking import Cell
from surefoot.voxels.rays.jobs import Aim, Record

NONE = 0.0, 0.0, 0.0


@jit.helper
def _store(address: int, at: int, row: Triple) -> None:
    if address:
        rows = typed(address, np.float32)
        rows[3 * at], rows[3 * at + 1], rows[3 * at + 2] = row[0] + 0, row[1] + 0, row[2] + 0


@jit.helper
def _report(found: Record, at: int, flag: int, distance: float, passing: float) -> None:
    if found.flags:
        typed(found.flags, np.uint8)[at] = flag
    if found.distances:
        typed(found.distances, np.float64)[at] = distance
    if found.passing:
        typed(found.passing, np.float32)[at] = passing


@jit.helper
def _first_side(job: Record, path: Path) -> int:
    return OUTSIDE if walking.is_cap(job.scene, path.entry) or job.source.aim == Aim.SHADOW.value else UNKNOWN


@jit.helper
def _spot(path: Path, cell: Cell, time: float) -> tuple[Triple, Triple]:
    """A voxel, and how far the ray is past it."""
    voxel = walking.voxel_at(path, cell, time, NO_FACE)
    x, y, z = walking.past(path, voxel, time)
    return voxel, (clamped(x, 0.0, 1.0), clamped(y, 0.0, 1.0), clamped(z, 0.0, 1.0))


@jit.helper
def _ending(job: Record, at: int, path: Path, cell: Cell, side: int, time: float) -> tuple[float, int]:
    """Reports whether and where a ray met a solid. Gives that time, and the face that closes the solid there."""
    cap = NO_FACE
    if time == NEVER and side == INSIDE and walking.is_cap(job.scene, path.exit):
        time, cap = path.length, path.exit
    elif time == 0 and cell.entry == NO_FACE and walking.is_cap(job.scene, path.entry):
        cap = path.entry
    hit = time != NEVER
    _report(job.found, at, integer(hit), (path.skipped + time) * path.pace if hit else math.inf, 1.0 - hit)
    if not hit and not job.found.colors:
        _store(job.found.normals, at, NONE)
    return time, cap


@jit.helper
def _across(scene: Record, face: int, outward: Triple) -> Triple:
    """The normal of a face, along the grid's axes."""
    side = math.copysign(1.0, pick(outward, face))
    return three(scene.plane_normal) if face == PLANE else (side * (face == 0), side * (face == 1), side * (face == 2))


@jit.helper
def _store_normal(job: Record, at: int, side: int, normal: Triple, outward: Triple) -> None:
    world = unit(turned(job.scene.to_world, normal if dot(normal, normal) else outward))
    _store(job.found.normals, at, times(world, -1.0 if job.look.facing and side == INSIDE else 1.0))


@jit.kernel
def surfaces(start: int, stop: int, job: Record) -> None:
    for at in range(start, stop):
        path = path_of(job, at, integer(0))
        brick, side, time = walking.before(path), _first_side(job, path), NEVER
        cell = brick.box
        while time == NEVER and walking.goes_on(path, brick):
            brick = walking.next_brick(job.scene, path, brick)
            if marking.is_clear(job.scene, brick, side):
                side = OUTSIDE if side == UNKNOWN else side
                continue
            wide = walking.is_flat(brick)
            cell, marked = walking.first_cell(path, brick, wide), job.scene.marks != 0 and not wide and side == OUTSIDE
            while True:
                if not marked or marking.is_marked(job.scene, brick, cell.voxel):
                    side, time = solids.meets_surface(job, path, brick, cell, side)
                if time != NEVER or walking.is_last(brick, cell):
                    break
                cell = walking.next_cell(path, brick, wide, cell)
        time, cap = _ending(job, at, path, cell, side, time)
        if time != NEVER and job.found.normals:
            (voxel, past), outward = _spot(path, cell, time), times(path.direction, 1.0 if side == INSIDE else -1.0)
            if side == OUTSIDE and cap == NO_FACE:  # On a face, the slope that counts is that of the cell outside.
                voxel, past = solids.from_behind(voxel, past, path.direction)
            normal = solids.descent_at(job, brick, voxel, past) if cap == NO_FACE else _across(job.scene, cap, outward)
            _store_normal(job, at, side, normal, outward)
            _store(job.found.colors, at, color_at(job, brick, voxel, past)[0])


@jit.kernel
def blocks(start: int, stop: int, job: Record) -> None:
    for at in range(start, stop):
        path = path_of(job, at, integer(0))
        brick, side, time = walking.before(path), _first_side(job, path), NEVER
        cell = brick.box
        while time == NEVER and walking.goes_on(path, brick):
            brick = walking.next_brick(job.scene, path, brick)
            if not brick.number:
                side = OUTSIDE if side == UNKNOWN else side
                continue
            wide = walking.is_flat(brick)
            cell = walking.first_cell(path, brick, wide)
            while True:
                side, time = solids.changes(side, is_block(job.scene, brick, cell.voxel), cell.start)
                if time != NEVER or walking.is_last(brick, cell):
                    break
                cell = walking.next_cell(path, brick, wide, cell)
        time, cap = _ending(job, at, path, cell, side, time)
        if time != NEVER and job.found.normals:
            ((x, y, z), past), outward = _spot(path, cell, time), times(path.direction, 1.0 if side == INSIDE else -1.0)
            normal = _across(job.scene, cell.entry if cap == NO_FACE else cap, outward)
            _store_normal(job, at, side, normal, outward)
            if side == INSIDE and cap == NO_FACE:  # The block is the one that the ray has just left.
                x, y, z = x - int(normal[0]), y - int(normal[1]), z - int(normal[2])
            shade = solids.seam_shade(job.look, past, cell.entry) if cap == NO_FACE else 1.0
            _store(job.found.colors, at, times(color_at(job, brick, (x, y, z), NONE)[0], shade))


@jit.kernel
def fog(start: int, stop: int, job: Record) -> None:
    for at in range(start, stop):
        path = path_of(job, at, integer(0))
        brick, tally = walking.before(path), (NONE, 0.0, math.inf, 1.0)
        while tally[1] <= job.look.deepest and walking.goes_on(path, brick):
            brick = walking.next_brick(job.scene, path, brick)
            if not brick.number and not job.scene.visits_empty:
                continue
            wide = walking.is_flat(brick) and not job.scene.by_voxel
            cell = walking.first_cell(path, brick, wide)
            while True:
                tally = fogs.dimmed(job, path, brick, cell, tally)
                if tally[1] > job.look.deepest or walking.is_last(brick, cell):
                    break
                cell = walking.next_cell(path, brick, wide, cell)
        color, depth, half, _ = tally
        if job.look.endless:
            beyond = path.limit - max(path.length, 0.0) * path.pace
            rate = fogs.opacity_of(job.look, job.scene.shape.background[0] + 0.0) * job.look.density
            if not beyond <= 0 and (rate > 0 or beyond != beyond):
                depth += rate * beyond
        light = int(255 * fogs.light_behind(depth) + 0.5) if job.found.flags else 0
        distance = (path.skipped + half) * path.pace if half < math.inf else half
        _report(job.found, at, light, distance, math.exp(-depth) if depth else 1.0)
        _store(job.found.colors, at, color)


@jit.kernel
def sections(start: int, stop: int, job: Record) -> None:
    for at in range(start, stop):
        path, known = path_of(job, at, integer(1)), False
        if path.length >= 0:
            brick = walking.next_brick(job.scene, path, walking.before(path))
            voxel, past = brick.box.voxel, walking.past(path, brick.box.voxel, 0.0)
            color, known = color_at(job, brick, voxel, past)
            nearest = voxel[0] + (past[0] > 0.5), voxel[1] + (past[1] > 0.5), voxel[2] + (past[2] > 0.5)
            if job.look.dark and not is_block(job.scene, brick, nearest):
                color = NONE
            known &= brick.number != 0 or job.scene.visits_empty != 0
            _store(job.found.colors, at, color)
        _report(job.found, at, integer(known), path.skipped * path.pace if known else math.inf, 1.0 - known)
