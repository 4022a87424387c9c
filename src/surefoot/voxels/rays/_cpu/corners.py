"""What a ray reads at the corners of a cell, which are a row's lanes 4 x + 2 y + z."""

import itertools
import math
from typing import Any

import numpy as np

from surefoot.runtime import jit
from surefoot.runtime.simd.memory import gather, typed
from surefoot.runtime.simd.rows import LONG, Row, RowType, Site, cast, lane, lane_numbers, operation, select
from surefoot.voxels._cpu.arguments import FLOAT16, FLOAT32
from surefoot.voxels._cpu.trees import NOTHING, ROWS
from surefoot.voxels._cpu.triples import Triple, clamped, three
from surefoot.voxels._cpu.values import clipped, gather_values
from surefoot.voxels.cells import EDGE, VOXELS
from surefoot.voxels.rays import bricks, jobs
from surefoot.voxels.rays._cpu.walking import Brick, slot_at
from surefoot.voxels.rays.jobs import Record

Cubic = tuple[float, float, float, float]  # its terms

HIGH = 0xF0, 0xCC, 0xAA  # the lanes that are further along x, y and z


@jit.helper
def total(row: Row) -> float:
    first = (lane(row, 0) + lane(row, 4)) + (lane(row, 2) + lane(row, 6))
    return first + ((lane(row, 1) + lane(row, 5)) + (lane(row, 3) + lane(row, 7))) + 0.0


@jit.helper
def along(axis: int, low: float, high: float) -> Row:
    return select(HIGH[axis], cast(high, np.float32), low)


@jit.helper
def shares_at(past: Triple) -> Row:
    return along(0, 1 - past[0], past[0]) * along(1, 1 - past[1], past[1]) * along(2, 1 - past[2], past[2])


@jit.helper
def _places(scene: Record, axis: int, at: int) -> Row:
    row = (lane_numbers() >> 2 - axis & 1) + at
    return clipped(row, scene.first[axis], scene.last[axis]) if scene.capped else row


@jit.helper
def in_leaf(x: Row, y: Row, z: Row) -> Row:
    """The number of one of the tree's voxels, or of a row of them."""
    return (x + bricks.MARGIN & 7) << 6 | (y + bricks.MARGIN & 7) << 3 | z + bricks.MARGIN & 7


@jit.helper
def corners_at(scene: Record, brick: Brick, voxel: Triple) -> tuple[Row, Row]:
    """Their slots, and their numbers in their leaves."""
    x, y, z = _places(scene, 0, voxel[0]), _places(scene, 1, voxel[1]), _places(scene, 2, voxel[2])
    cells = (
        (brick.middle[0] - 1 - x >> 63 & 16) + (brick.middle[1] - 1 - y >> 63 & 8) + (brick.middle[2] - 1 - z >> 63 & 4)
    )
    return cast(gather(cells + brick.slots, np.int32), np.int64), in_leaf(x, y, z)


@jit.helper
def values_at(scene: Record, channel: Record, slots: Row, voxels: Row, component: int) -> Row:
    """Nothing reads from a harmless address."""
    size = 2 if channel.kind == FLOAT16 else 4
    offsets = select(slots >= 0, slots * VOXELS + voxels, NOTHING - 1 - slots) * (size * channel.components)
    addresses = offsets + select(slots >= 0, cast(channel.leaves, np.int64), channel.tiles) + size * component
    found = gather_values(select(slots == NOTHING, scene.nodes, addresses), channel.kind, np.float32)
    return select(slots == NOTHING, channel.background[component], found)


@operation(lambda pointer, at: RowType(pointer.dtype))
def load_cube(site: Site, pointer: Any, at: Any) -> Any:
    """From one leaf."""
    steps = (LONG(ROWS * x + EDGE * y + z) for x, y, z in itertools.product((0, 1), repeat=3))
    return site.joined([site.builder.load(site.builder.gep(pointer, [site.builder.add(at, step)])) for step in steps])


@jit.helper
def _is_within(scene: Record, voxel: Triple) -> bool:
    """Whether a cell's corners are in one leaf, and none of them past a cap."""
    (x, y, z), first, last = voxel, scene.first, scene.last
    if scene.capped and not (first[0] <= x < last[0] and first[1] <= y < last[1] and first[2] <= z < last[2]):
        return False
    seam = bricks.MARGIN - 1
    return (x & 7 != seam) & (y & 7 != seam) & (z & 7 != seam)


@jit.helper
def levels_at(job: Record, brick: Brick, voxel: Triple) -> Row:
    """The shape's values, as the look counts them."""
    scene, (x, y, z) = job.scene, voxel
    slot, at = slot_at(brick, voxel), in_leaf(x, y, z)
    if slot >= 0 and scene.shape.kind == FLOAT32 and _is_within(scene, voxel):
        values = load_cube(typed(scene.shape.leaves, np.float32), slot * VOXELS + at)
    else:
        slots, voxels = corners_at(scene, brick, voxel)
        values = values_at(scene, scene.shape, slots, voxels, 0)
    return (values - job.look.level) * job.look.scale


@jit.helper
def is_active(scene: Record, slot: int, voxel: int) -> bool:
    if slot >= 0:
        return typed(scene.masks, np.uint8)[slot * ROWS + (voxel >> 3)] >> (voxel & 7) & 1 != 0
    return slot < NOTHING and typed(scene.tile_active, np.uint8)[NOTHING - 1 - slot] != 0


@jit.helper
def is_block(scene: Record, brick: Brick, voxel: Triple) -> bool:
    return is_active(scene, slot_at(brick, voxel), in_leaf(voxel[0], voxel[1], voxel[2]))


@jit.helper
def _line(row: Row, low: int, past: float, way: float) -> tuple[float, float]:
    rise = np.float64(lane(row, low + 1)) - lane(row, low)
    return lane(row, low) + rise * past, rise * way


@jit.helper
def _parabola(row: Row, low: int, past: Triple, way: Triple) -> Triple:
    (a, b), (c, d) = _line(row, low, past[2], way[2]), _line(row, low + 2, past[2], way[2])
    return a + (c - a) * past[1], b + (c - a) * way[1] + (d - b) * past[1], (d - b) * way[1]


@jit.helper
def cubic_of(row: Row, past: Triple, way: Triple) -> Cubic:
    """The trilinear values along a line."""
    (a, b, c), high, x, pace = _parabola(row, 0, past, way), _parabola(row, 4, past, way), past[0], way[0]
    u, v, w = high[0] - a, high[1] - b, high[2] - c
    return a + u * x, b + u * pace + v * x, c + v * pace + w * x, w * pace


@jit.helper
def cubic_at(terms: Cubic, time: float) -> float:
    return terms[0] + time * (terms[1] + time * (terms[2] + time * terms[3]))


@jit.helper
def turns_of(cubic: Cubic, length: float) -> tuple[float, float]:
    """Its turning points in order, between which it is monotonic."""
    a, b, c = 3 * cubic[3], cubic[2], cubic[1]
    q = -b - math.copysign(math.sqrt(max(b * b - a * c, 0.0)), b)
    one, other = clamped(q / a, 0.0, length), clamped(c / q, 0.0, length)
    return min(one, other), max(one, other)


@jit.helper
def crossing(cubic: Cubic, level: float, reached: bool, before: float, after: float) -> float:
    """When it crosses a level, which it does once between these times, and has `reached` at the first or not."""
    width = after - before
    for _ in range(jobs.HALVINGS):
        width /= 2
        before += width * ((cubic_at(cubic, before + width) >= level) == reached)
    first = cubic_at(cubic, before)
    return before + width * clamped((first - level) / (first - cubic_at(cubic, before + width)), 0.0, 1.0)


@jit.helper
def _label_at(paint: Record, slot: int, voxel: int) -> int:
    """As an integer, since floats would merge large ones."""
    if slot >= 0:
        return typed(paint.leaves, np.int32)[slot * VOXELS + voxel]
    return typed(paint.tiles, np.int32)[NOTHING - 1 - slot] if slot < NOTHING else int(paint.background[0])


@jit.helper
def table_at(look: Record, share: float, column: int) -> float:
    table, place = typed(look.table, np.float32), clamped(share, 0.0, 1.0) * (look.rows - 1)
    row = min(int(place), look.rows - 2)
    return table[4 * row + column] + (place - row) * (table[4 * row + 4 + column] - table[4 * row + column])


@jit.helper
def color_at(job: Record, brick: Brick, voxel: Triple, past: Triple) -> tuple[Triple, bool]:
    """Inactive voxels count only where no other does, and NaN never: the colour is then unknown, and the look's."""
    scene, look = job.scene, job.look
    if not look.painted:
        return three(look.color), True
    slots, voxels = corners_at(scene, brick, voxel)
    shares = shares_at((clamped(past[0], 0.0, 1.0), clamped(past[1], 0.0, 1.0), clamped(past[2], 0.0, 1.0)))
    for corner in range(0 if look.own_paint else EDGE):
        if not is_active(scene, lane(slots, corner), lane(voxels, corner)):
            shares = select(1 << corner, shares * 1e-12, shares)
    if scene.paint.nearest:
        best = 0
        for corner in range(1, EDGE):
            best = corner if lane(shares, corner) > lane(shares, best) else best
        if look.labels:
            label = _label_at(scene.paint, lane(slots, best), lane(voxels, best)) & 0xFFFFFFFF
            table, at = typed(look.table, np.float32), 4 * (label % look.rows)
            return three((table[at], table[at + 1], table[at + 2])), True
        shares = select(1 << best, shares, 0)
    red = green = blue = 0.0
    for component in range(scene.paint.components):
        values = (values_at(scene, scene.paint, slots, voxels, component) - look.paint_level) * look.paint_scale
        weights = select(values == values, shares, 0)
        if not total(weights):
            return three(look.color), False
        mixed = total(weights * clipped(values, -jobs.VAST, jobs.VAST)) / total(weights)
        red, green, blue = green, blue, clamped(mixed, 0.0, 1.0)
    if scene.paint.components == 1:
        return (table_at(look, blue, 0), table_at(look, blue, 1), table_at(look, blue, 2)), True
    return (red, green, blue), True
