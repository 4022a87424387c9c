"""Distances to triangles, and crossings. A lattice is taken a row at a time, by the method of _gpu/triangles.cu."""

import math
from typing import Any, NamedTuple

import numpy as np

from surefoot.runtime import jit
from surefoot.runtime.call import Call
from surefoot.runtime.simd.memory import Pointer, load, store, typed
from surefoot.runtime.simd.rows import cast, select, view
from surefoot.voxels._cpu import arguments
from surefoot.voxels._cpu.arguments import address, three
from surefoot.voxels.cells import EDGE, VOXELS
from surefoot.voxels.distances._cpu.frames import make_frame, measure
from surefoot.voxels.distances._cpu.lattices import LEAST_LATTICES, gap, greater, lesser, passing, steps
from surefoot.voxels.distances.tasks import (
    CROSSING_BIAS,
    FAN,
    PADDING,
    SIDE_SLACK,
    TURN_BITS,
    Lattices,
    Search,
    Tally,
    Triangles,
)

MIDDLE = (EDGE - 1) / 2

Box = tuple[int, int, int, int, int, int]  # in quanta from the lattice's first point: low x, y and z, then high


class _Walk(NamedTuple):
    search: Search
    first: tuple[int, int, int]
    bits: int
    nearest: Pointer  # [512] squared distances
    turns: Pointer  # [512]
    sides: int  # an address, or 0
    frame: Pointer


def tally_triangles(call: Call, triangles: Triangles, lattices: Lattices, search: Search, tally: Tally) -> None:
    plain = Search._make([tuple(map(three, search.linear)), three(search.scales), *three(search[2:5]), search.winds])
    given = *map(address, (*triangles, lattices.firsts, *tally)), len(triangles.corners), lattices.bits, plain
    arguments.run(call, _tally, len(lattices.firsts), *given, least=LEAST_LATTICES)


@jit.kernel
def _tally(
    start: int,
    stop: int,
    scratch: int,
    corners: int,
    boxes: int,
    firsts: int,
    nearness: int,
    turns: int,
    sides: int,
    groups: int,
    bits: int,
    search: Search,
) -> None:
    limit, nearest = cast((search.reach + search.radius) ** 2, np.float32), typed(scratch, np.float32)
    middles = -(-groups // FAN)
    for lattice in range(start, stop):
        own, first = typed(nearness + 4 * VOXELS * lattice, np.uint32), typed(firsts + 12 * lattice, np.int32)
        crossings, frame = typed(turns + 4 * VOXELS * lattice, np.int32), typed(scratch + 4 * VOXELS, np.float32)
        own_sides = sides + 4 * VOXELS * lattice if sides else 0
        walk = _Walk(search, (first[0] + 0, first[1] + 0, first[2] + 0), bits, nearest, crossings, own_sides, frame)
        for at in range(0, VOXELS, EDGE):
            store(nearest, at, lesser(view(load(own, at) ^ 0xFFFFFFFF, np.float32), limit))
        if search.reach > EDGE:  # Far from a surface, only a good start lets most of it be skipped.
            _take(walk, corners + 36 * FAN * _closest_group(walk, boxes, groups), False, True)
        for top in range(-(-middles // FAN)):
            if not _matters(walk, _box(walk, boxes, groups + middles + top)):
                continue
            for middle in range(FAN * top, min(FAN * top + FAN, middles)):
                if not _matters(walk, _box(walk, boxes, groups + middle)):
                    continue
                for group in range(FAN * middle, min(FAN * middle + FAN, groups)):
                    box = _box(walk, boxes, group)
                    crossed, near = _is_crossed(walk, box), _is_near(walk, box) and _approach(walk, box, 0)
                    if crossed or near:
                        _take(walk, corners + 36 * FAN * group, crossed, near)
        for at in range(0, VOXELS, EDGE):
            row = load(nearest, at)
            store(own, at, select(row < limit, view(row, np.uint32) ^ 0xFFFFFFFF, 0))


@jit.helper
def _box(walk: _Walk, boxes: int, number: int) -> Box:
    at, (x, y, z) = typed(boxes + 24 * number, np.int32), walk.first
    return at[0] - x, at[1] - y, at[2] - z, at[3] - x, at[4] - y, at[5] - z


@jit.helper
def _matters(walk: _Walk, box: Box) -> bool:
    return _is_crossed(walk, box) or (_is_near(walk, box) and _approach(walk, box, 0))


@jit.helper
def _closest_group(walk: _Walk, boxes: int, groups: int) -> int:
    """To the middle of the lattice."""
    least, closest = math.inf, 0
    for middle in range(-(-groups // FAN)):
        if _apart(walk, _box(walk, boxes, groups + middle), 0.0) < least:
            for group in range(FAN * middle, min(FAN * middle + FAN, groups)):
                apart = _apart(walk, _box(walk, boxes, group), 0.0)
                if apart < least:
                    least, closest = apart, group
    return closest


@jit.helper
def _bounds(walk: _Walk, low: int, high: int) -> tuple[float, float]:
    per_quantum = 1.0 / (1 << walk.bits)
    return low * per_quantum - PADDING, high * per_quantum + PADDING


@jit.helper
def _apart(walk: _Walk, box: Box, half: float) -> float:
    """The squared distance from a cube about the lattice's middle, with `half` so many steps to a side."""
    squared = 0.0
    for axis in range(3):
        low, high = _bounds(walk, box[axis], box[3 + axis])
        squared += (walk.search.scales[axis] * gap(low - half, high + half, MIDDLE)) ** 2
    return squared


@jit.helper
def _is_near(walk: _Walk, box: Box) -> bool:
    return _apart(walk, box, MIDDLE) < (walk.search.reach + walk.search.radius) ** 2


@jit.helper
def _rays(walk: _Walk, low: int, high: int) -> tuple[int, int]:
    """The first and the last point of the lattice between two positions."""
    return max(-(-low >> walk.bits), 0), min(high >> walk.bits, EDGE - 1)


@jit.helper
def _is_crossed(walk: _Walk, box: Box) -> bool:
    (x0, x1), (y0, y1) = _rays(walk, box[0], box[3]), _rays(walk, box[1], box[4])
    return walk.search.winds & (box[5] > 0) & (x0 <= x1) & (y0 <= y1)


@jit.helper
def _take(walk: _Walk, group: int, crossed: bool, near: bool) -> None:
    for number in range(FAN):
        at, (x, y, z) = typed(group + 4 * number, np.int32), walk.first
        a = at[0] - x, at[3 * FAN] - y, at[6 * FAN] - z
        b = at[FAN] - x, at[4 * FAN] - y, at[7 * FAN] - z
        c = at[2 * FAN] - x, at[5 * FAN] - y, at[8 * FAN] - z
        low = min(a[0], b[0], c[0]), min(a[1], b[1], c[1]), min(a[2], b[2], c[2])
        box = (*low, max(a[0], b[0], c[0]), max(a[1], b[1], c[1]), max(a[2], b[2], c[2]))
        if crossed and _is_crossed(walk, box):
            _cross(walk, box, a, b, c)
        matters = near and _is_near(walk, box) and _approach(walk, box, 0)
        if matters and make_frame(walk.search, walk.bits, a, b, c, walk.frame):
            _approach(walk, box, 1)


@jit.helper
def _approach(walk: _Walk, box: Box, framed: int) -> bool:
    """Whether anything in the box can bring a point nearer. If it is that of the `framed` triangle, let it."""
    scales, reach = walk.search.scales, walk.search.reach + walk.search.radius
    (x0, x1), (y0, y1) = _bounds(walk, box[0], box[3]), _bounds(walk, box[1], box[4])
    (z0, z1), slack = _bounds(walk, box[2], box[5]), SIDE_SLACK if walk.sides else 0.0
    up = greater(greater(z0 - steps(), steps() - z1), cast(0, np.float32)) * scales[2]
    wide, deep = reach / scales[0], reach / scales[1]
    for x in range(max(math.ceil(x0 - wide), 0), min(math.floor(x1 + wide) + 1, EDGE)):
        aside = scales[0] * gap(x0, x1, x)
        plane = up * up + (aside * aside - slack)
        for y in range(max(math.ceil(y0 - deep), 0), min(math.floor(y1 + deep) + 1, EDGE)):
            across = scales[1] * gap(y0, y1, y)
            if plane + across * across < load(walk.nearest, (EDGE * x + y) * EDGE):
                if not framed:
                    return True
                measure(walk.frame, x, y, walk.nearest, walk.sides, slack)
    return False


@jit.helper
def _cross(walk: _Walk, box: Box, a: Any, b: Any, c: Any) -> None:
    (x0, x1), (y0, y1), bits = _rays(walk, box[0], box[3]), _rays(walk, box[1], box[4]), walk.bits
    for x in range(x0, x1 + 1):
        for y in range(y0, y1 + 1):
            at_a, side = passing(b[0], b[1], c[0], c[1], x << bits, y << bits)
            at_b, second = passing(c[0], c[1], a[0], a[1], x << bits, y << bits)
            at_c, third = passing(a[0], a[1], b[0], b[1], x << bits, y << bits)
            if side and side == second and side == third:
                height = (float(at_a) * a[2] + float(at_b) * b[2] + float(at_c) * c[2]) / (at_a + at_b + at_c)
                below = min(max(-(-math.ceil(height + CROSSING_BIAS) >> bits), 0), EDGE)
                at, turn = (EDGE * x + y) * EDGE, cast(side << TURN_BITS, np.int32)
                store(walk.turns, at, load(walk.turns, at) + select((1 << below) - 1, turn, 0))
