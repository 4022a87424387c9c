"""A triangle as seven linear functions on a lattice. The `Frame` of _gpu/triangles.cu describes them."""

import math
from typing import Any

import numpy as np

from surefoot.runtime import jit
from surefoot.runtime.simd.memory import Pointer, load, store, typed
from surefoot.runtime.simd.rows import Row, absolute, cast, select
from surefoot.voxels._cpu.arguments import Three
from surefoot.voxels._cpu.triples import dot, mapped
from surefoot.voxels.cells import EDGE
from surefoot.voxels.distances._cpu.lattices import greater, lesser, steps
from surefoot.voxels.distances.tasks import LEAST_HEIGHT, LEAST_SIDE, PADDING, SIDE_BINS, Search

# Places in a frame, which is float32. A function takes four; an edge has `across`, `along` and `past`.
HIGHEST, FIRST_EDGE, EDGE_SIZE = 4, 5, 9


@jit.helper
def _cross(a: Three, b: Three) -> Three:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@jit.helper
def _unit(a: Three) -> Three:
    factor = 1 / math.sqrt(dot(a, a))
    return a[0] * factor, a[1] * factor, a[2] * factor


@jit.helper
def _between(a: Any, b: Any) -> Three:
    return float(b[0] - a[0]), float(b[1] - a[1]), float(b[2] - a[2])


@jit.helper
def _put(search: Search, bits: int, direction: Three, zero: Three, frame: Pointer, at: int) -> None:
    x, y, z = search.linear
    for axis in range(3):
        frame[at + axis] = dot(direction, (x[axis], y[axis], z[axis])) * (1 << bits)
    frame[at + 3] = -dot(direction, zero)


@jit.helper
def make_frame(search: Search, bits: int, a: Any, b: Any, c: Any, frame: Pointer) -> bool:
    """False if the triangle has no area, or its plane is out of reach."""
    whole = _between(a, b), _between(b, c), _between(c, a)
    area = _cross(whole[0], whole[1])
    longest = max(dot(whole[0], whole[0]), dot(whole[1], whole[1]), dot(whole[2], whole[2]))
    if dot(area, area) <= LEAST_HEIGHT**2 * longest:
        return False
    starts = mapped(search.linear, a), mapped(search.linear, b), mapped(search.linear, c)
    normal = _unit(_cross(mapped(search.linear, whole[0]), mapped(search.linear, whole[1])))
    _put(search, bits, normal, starts[0], frame, 0)
    tilt, middle = abs(frame[0]) + abs(frame[1]) + abs(frame[2]), (EDGE - 1) / 2
    frame[HIGHEST] = search.reach + search.half * tilt
    if abs(frame[3] + middle * (frame[0] + frame[1] + frame[2])) > frame[HIGHEST] + middle * tilt + PADDING:
        return False
    for edge in range(3):
        along, at = _unit(mapped(search.linear, whole[edge])), FIRST_EDGE + EDGE_SIZE * edge
        _put(search, bits, _cross(along, normal), starts[edge], frame, at)
        _put(search, bits, along, starts[edge], frame, at + 4)
        frame[at + 8] = -dot(along, starts[(edge + 1) % 3])
    return True


@jit.helper
def _change(frame: Pointer, at: int, x: int, y: int) -> Row:
    return steps() * frame[at + 2] + (np.float32(x) * frame[at] + np.float32(y) * frame[at + 1])


@jit.helper
def _edge(frame: Pointer, edge: int, x: int, y: int) -> tuple[Row, Row]:
    """How far a row is outside an edge, and beyond its ends."""
    at = FIRST_EDGE + EDGE_SIZE * edge
    on = _change(frame, at + 4, x, y)
    beyond = greater(greater(-frame[at + 7] - on, on + frame[at + 8]), cast(0, np.float32))
    return _change(frame, at, x, y) + frame[at + 3], beyond * beyond


@jit.helper
def measure(frame: Pointer, x: int, y: int, nearest: Pointer, sides: int, slack: float) -> None:
    """Let the triangle bring a row nearer; and set its bits at the address `sides`, if there is one."""
    at = (EDGE * x + y) * EDGE
    height, before = _change(frame, 0, x, y) + frame[3], load(nearest, at)
    size = absolute(height)
    lanes = (size < frame[HIGHEST]) & (height * height - slack < before)
    if not lanes:
        return
    (a, past_a), (b, past_b), (c, past_c) = _edge(frame, 0, x, y), _edge(frame, 1, x, y), _edge(frame, 2, x, y)
    around, within = lesser(lesser(a * a + past_a, b * b + past_b), c * c + past_c), greater(greater(a, b), c) <= 0
    flat = select(within, lesser(lesser(past_a, past_b), past_c), around)
    store(nearest, at, select(lanes, lesser(height * height + flat, before), before))
    lanes &= within & (size > LEAST_SIDE) & (size < 15.99 / SIDE_BINS)
    if sides and lanes:
        bins, words = cast(select(lanes, size * SIDE_BINS, 0), np.int32), typed(sides, np.int32)
        store(words, at, load(words, at) | select(lanes, select(height > 0, cast(1 << 16, np.int32), 1) << bins, 0))
