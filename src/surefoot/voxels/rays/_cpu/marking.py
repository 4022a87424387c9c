"""Marks the cells that have a corner inside a surface, so that rays pass all others without reading a value."""

import numpy as np

from surefoot.runtime import jit
from surefoot.runtime.simd.memory import load, typed
from surefoot.runtime.simd.rows import Row, cast, lane_numbers, select
from surefoot.voxels._cpu.arguments import FLOAT16, FLOAT32
from surefoot.voxels._cpu.triples import Triple
from surefoot.voxels._cpu.values import gather_values
from surefoot.voxels.cells import EDGE
from surefoot.voxels.rays import bricks
from surefoot.voxels.rays._cpu.corners import values_at
from surefoot.voxels.rays._cpu.solids import INSIDE
from surefoot.voxels.rays._cpu.walking import Brick
from surefoot.voxels.rays.jobs import Record

EACH_ROW = 0x0101010101010101


@jit.helper
def is_clear(scene: Record, brick: Brick, side: int) -> bool:
    if not brick.number:
        return not scene.visits_empty
    return scene.marks != 0 and side != INSIDE and not typed(scene.marked, np.uint8)[brick.number]


@jit.helper
def is_marked(scene: Record, brick: Brick, voxel: Triple) -> bool:
    x, y, z = voxel[0] & 7, voxel[1] & 7, voxel[2] & 7
    return typed(scene.marks, np.int64)[EDGE * brick.number + x] >> EDGE * y + z & 1 != 0


@jit.helper
def _inside(look: Record, values: Row) -> int:
    return (values - look.level) * look.scale >= look.least


@jit.kernel
def sign_leaves(start: int, stop: int, job: Record, signs: int) -> None:
    shape = job.scene.shape
    for row in range(start, stop):
        if shape.kind == FLOAT32:
            values = load(typed(shape.leaves, np.float32), EDGE * row)
        else:
            addresses = (lane_numbers() + EDGE * row) * (2 if shape.kind == FLOAT16 else 4) + shape.leaves
            values = gather_values(addresses, shape.kind, np.float32)
        typed(signs, np.uint8)[row] = _inside(job.look, values)


@jit.helper
def _planes(signs: int, slots: int, constants: int, x: int, corner: int) -> int:
    """The signs on both sides of a plane of cells, in the cells at one `corner` along y and z."""
    both = 0
    for at in range(x + bricks.MARGIN, x + bricks.MARGIN + 2):
        cell = 4 * (at >> 3) + corner
        slot = typed(slots, np.int32)[cell]
        both |= typed(signs, np.int64)[EDGE * slot + (at & 7)] if slot >= 0 else -(constants >> cell & 1)
    return both


@jit.kernel
def mark_bricks(start: int, stop: int, job: Record, signs: int, marks: int, marked: int) -> None:
    for brick in range(start, stop):
        slots, some = job.scene.slots + 32 * brick, 0
        row = cast(load(typed(slots, np.int32), 0), np.int64)
        tiles = select(row < 0, row, bricks.NOTHING)
        constants = _inside(job.look, values_at(job.scene, job.scene.shape, tiles, lane_numbers(), 0))
        for x in range(EDGE if row >= 0 else 0):
            cells = 0
            for y in range(2):
                low, high = _planes(signs, slots, constants, x, 2 * y), _planes(signs, slots, constants, x, 2 * y + 1)
                rows = low >> 4 & 0x0F * EACH_ROW | low >> 5 & 0x07 * EACH_ROW
                rows |= (high & 0x0F * EACH_ROW) << 4 | (high & 0x1F * EACH_ROW) << 3
                cells |= rows << 32 | rows << 24 if y else rows >> 32 & 2**32 - 1 | rows >> 40 & 2**24 - 1
            typed(marks, np.int64)[EDGE * brick + x] = cells
            some |= cells
        typed(marked, np.uint8)[brick] = some != 0 if row >= 0 else constants != 0
