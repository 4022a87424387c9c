"""Values and gradients at points. A lane owns a point, and takes the GPU's steps in the GPU's order."""

import math

import numpy as np

from surefoot.runtime import jit
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.call import Call
from surefoot.voxels import tasks
from surefoot.voxels._cpu import arguments
from surefoot.voxels._cpu.arguments import FLOAT16, INT32, LEAST_POINTS, Numbers, Points, Tree, Values, address
from surefoot.voxels._cpu.memory import Pointer, gather, load, store, typed
from surefoot.voxels._cpu.points import (
    BATCH,
    INDICES,
    KEYS,
    LOCATED_BYTES,
    NOT_A_POINT,
    locate,
    snapped,
    voxel_in_leaf,
    whole,
)
from surefoot.voxels._cpu.rows import ALL, Row, absolute, between, cast, floor, lane, lowest_lane, select
from surefoot.voxels._cpu.trees import MEMO_BYTES, NOTHING, ROWS, key_of, recall
from surefoot.voxels._cpu.values import gather_values, store_lanes
from surefoot.voxels.cells import EDGE, VOXELS
from surefoot.voxels.tasks import Field, Method

# Where things are in scratch, in bytes. The first three hold a row for each corner of the stencil's box.
SLOTS = MEMO_BYTES + LOCATED_BYTES
SOURCES = SLOTS + 8 * ROWS
CELL_KEYS = SOURCES + 8 * ROWS
FACTORS = CELL_KEYS + 8 * ROWS  # by axis: 4 rows of weights, then 4 of slopes
SLOPES = 4 * EDGE

# The coefficients of 1, t, t² and t³ in the weights of the voxels -1, 0, 1 and 2, and then in their slopes.
_WEIGHTS = np.array([[0, -1, 2, -1], [2, 0, -5, 3], [0, 1, 4, -3], [0, 0, -1, 1]]) / 2
CATMULL_ROM = np.vstack([_WEIGHTS, np.pad(_WEIGHTS[:, 1:] * [1, 2, 3], ((0, 0), (0, 1)))]).astype(np.float32)

Rows = tuple[Row, Row, Row]


def sample(
    call: Call,
    source: Field,
    points: tasks.Points,
    method: Method,
    to_world: HostArray | None,
    out: HostArray,
    masks: HostArray | None,
) -> None:
    background = np.array(source.channel.background)
    turn = None if to_world is None else np.ascontiguousarray(to_world, np.float32)
    given = *arguments.field(source), address(background), arguments.points(points), points.total, int(method)
    where = address(turn), arguments.numbers(out, source.channel.item), address(masks)
    arguments.run(call, _sample, math.ceil(points.total / BATCH), *given, *where, least=LEAST_POINTS // BATCH)


@jit.helper
def _weigh(cubic: bool, t: Row, factors: Pointer) -> None:
    """Of the voxels -1, 0, 1 and 2, at `t` from 0 to 1: Catmull and Rom's, or linear ones with central differences."""
    if cubic:
        for at in range(len(CATMULL_ROM)):
            a = CATMULL_ROM[at, 0], CATMULL_ROM[at, 1], CATMULL_ROM[at, 2], CATMULL_ROM[at, 3]
            store(factors, at * EDGE, a[0] + t * (a[1] + t * (a[2] + t * a[3])))
    else:
        zero = cast(0, np.float32)
        linear = zero, 1 - t, t, zero, -0.5 * (1 - t), -0.5 * t, 0.5 * (1 - t), 0.5 * t
        for at in range(len(linear)):
            store(factors, at * EDGE, linear[at])


@jit.helper
def _place(points: Points, index: Row, method: int, first: int, factors: int) -> tuple[Row, Row]:
    """Along one axis: the stencil's first voxel, and how far the point is past the voxel below it."""
    at = floor(index + 0.5) if method == Method.NEAREST.value else snapped(points, index)
    t = cast(at - floor(at), np.float32)
    _weigh(method == Method.TRICUBIC.value, t, typed(factors, np.float32))
    return whole(floor(at)) + first, t


@jit.helper
def _find_cells(tree: Tree, values: Values, background: int, low: Rows, taps: int, scratch: int) -> None:
    """Look up those of the 8 cells that each stencil meets. A source is a leaf's address, or minus a constant's."""
    slots, sources = typed(scratch + SLOTS, np.int64), typed(scratch + SOURCES, np.int64)
    (x, y, z), last, size = low, taps - 1, values.components * (2 if values.kind == FLOAT16 else 4)
    in_x, in_y, in_z = x & 7 >= EDGE - last, y & 7 >= EDGE - last, z & 7 >= EDGE - last
    for corner in range(8):
        i, j, k = corner >> 2, corner >> 1 & 1, corner & 1
        wanted = (in_x | i - 1) & (in_y | j - 1) & (in_z | k - 1) & ALL
        if wanted:
            store(typed(scratch + CELL_KEYS, np.int64), 0, key_of(x + i * last, y + j * last, z + k * last))
        while wanted:
            at = lowest_lane(wanted)
            wanted &= wanted - 1
            slot = recall(tree, typed(scratch + CELL_KEYS, np.int64)[at], scratch)
            source = -background
            if slot >= 0 and values.leaves:
                source = values.leaves + slot * VOXELS * size
            elif slot < NOTHING and values.tiles:
                source = -(values.tiles + (NOTHING - 1 - slot) * size)
            slots[corner * EDGE + at], sources[corner * EDGE + at] = slot, source


@jit.helper
def _by_corner(table: int, x: Row, y: Row, z: Row) -> tuple[Row, Row]:
    """The entries for voxels that are counted from the first cell's origin, and their numbers in their own cells."""
    rows, in_x, in_y = typed(table, np.int64), x >= EDGE, y >= EDGE
    a, b = select(in_x, load(rows, 4 * EDGE), load(rows, 0)), select(in_x, load(rows, 5 * EDGE), load(rows, EDGE))
    c = select(in_x, load(rows, 6 * EDGE), load(rows, 2 * EDGE))
    d = select(in_x, load(rows, 7 * EDGE), load(rows, 3 * EDGE))
    return select(z >= EDGE, select(in_y, d, b), select(in_y, c, a)), voxel_in_leaf(x, y, z)


@jit.helper
def _addresses(values: Values, scratch: int, x: Row, y: Row, z: Row, component: int) -> Row:
    source, voxel = _by_corner(scratch + SOURCES, x, y, z)
    offset = 12 * voxel if values.components == 3 else voxel << (1 if values.kind == FLOAT16 else 2)
    return select(source < 0, 0 - source, source + offset) + 4 * component


@jit.helper
def _activity(tree: Tree, scratch: int, below: Rows, t: Rows, corners: int) -> int:
    """Whether any of the trilinear neighbours with a weight is active."""
    active = 0
    for corner in range(corners):
        i, j, k = corner >> 2, corner >> 1 & 1, corner & 1
        slot, voxel = _by_corner(scratch + SLOTS, below[0] + i, below[1] + j, below[2] + k)
        in_leaf, in_tile = slot >= 0, slot < NOTHING
        elsewhere = select(in_tile, tree.tile_active + NOTHING - 1 - slot, scratch)
        byte = cast(gather(select(in_leaf, tree.masks + slot * ROWS + (voxel >> 3), elsewhere), np.uint8), np.int64)
        found = in_leaf & (byte >> (voxel & 7) & 1 != 0) | in_tile & (byte != 0)
        active |= found & (t[0] != 1 - i) & (t[1] != 1 - j) & (t[2] != 1 - k)
        if active == ALL:
            break
    return active


@jit.helper
def _sums(values: Values, scratch: int, low: Rows, taps: int, component: int, nearest: Row, gradient: bool) -> Rows:
    """Differences from the nearest voxel are summed, so that a constant is exact. A NaN with no weight does no harm."""
    factors, first = typed(scratch + FACTORS, np.float32), EDGE if taps == 2 else 0
    along_x = along_y = along_z = cast(0, np.float32)
    for i in range(taps):
        for j in range(taps):
            for k in range(taps):
                x, y, z = first + i * EDGE, ROWS + first + j * EDGE, 2 * ROWS + first + k * EDGE
                in_x, in_y, in_z = load(factors, x), load(factors, y), load(factors, z)
                addresses = _addresses(values, scratch, low[0] + i, low[1] + j, low[2] + k, component)
                change = gather_values(addresses, values.kind, np.float32) - nearest
                if gradient:
                    a, b = load(factors, x + SLOPES) * in_y * in_z, in_x * load(factors, y + SLOPES) * in_z
                    c = in_x * in_y * load(factors, z + SLOPES)
                    change = select((a != 0) | (b != 0) | (c != 0), change, 0)
                    along_x, along_y, along_z = along_x + a * change, along_y + b * change, along_z + c * change
                else:
                    share = in_x * in_y * in_z
                    along_x += share * select(share != 0, change, 0)
    return along_x, along_y, along_z


@jit.kernel
def _sample(
    start: int,
    stop: int,
    scratch: int,
    tree: Tree,
    values: Values,
    background: int,
    points: Points,
    total: int,
    method: int,
    to_world: int,  # 0, unless gradients are wanted
    target: Numbers,
    masks: int,
) -> None:
    taps = 4 if to_world or method == Method.TRICUBIC.value else 2 if method == Method.TRILINEAR.value else 1
    first, located, turn = -1 if taps == 4 else 0, scratch + MEMO_BYTES, typed(to_world, np.float32)
    indices, missing = typed(located + INDICES, np.float64), values.background[0] if values.kind == INT32 else np.nan
    for batch in range(start, stop):
        count = min(BATCH, total - batch * BATCH)
        locate(points, batch * BATCH, count, located)
        for at in range(0, count, EDGE):
            point, lanes = batch * BATCH + at, between(np.int64(0), count - at)
            finite = load(typed(located + KEYS, np.int64), at) != NOT_A_POINT
            x, tx = _place(points, load(indices, at), method, first, scratch + FACTORS)
            y, ty = _place(points, load(indices, BATCH + at), method, first, scratch + FACTORS + 4 * ROWS)
            z, tz = _place(points, load(indices, 2 * BATCH + at), method, first, scratch + FACTORS + 8 * ROWS)
            _find_cells(tree, values, background, (x, y, z), taps, scratch)
            low = x & 7, y & 7, z & 7
            x, y, z = low[0] - first, low[1] - first, low[2] - first
            if masks and not to_world:
                typed(masks, np.uint8)[point >> 3] = _activity(tree, scratch, (x, y, z), (tx, ty, tz), min(taps**3, 8))
            x, y, z = select(tx >= 0.5, x + 1, x), select(ty >= 0.5, y + 1, y), select(tz >= 0.5, z + 1, z)
            for component in range(values.components):
                result = gather_values(_addresses(values, scratch, x, y, z, component), values.kind, np.float64)
                if taps > 1:
                    nearest = cast(select(absolute(result) < np.inf, result, 0), np.float32)
                    sums = _sums(values, scratch, low, taps, component, nearest, to_world != 0)
                    result = cast(select(sums[0] == 0, nearest, nearest + sums[0]), np.float64)
                    for i in range(3 if to_world else 0):
                        slope = select(finite, cast(0, np.float32), np.nan) + turn[3 * i] * sums[0]
                        slope = slope + turn[3 * i + 1] * sums[1] + turn[3 * i + 2] * sums[2]
                        for own in range(min(count - at, EDGE)):
                            item = (point + own) * values.components + component
                            typed(target.address, np.float32)[3 * item + i] = lane(slope, own)
                if not to_world:
                    store_lanes(
                        target, point, component, select(finite, result, missing if taps == 1 else np.nan), lanes
                    )
