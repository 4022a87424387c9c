"""Values and gradients at points. A lane owns a point, and takes the GPU's steps in the GPU's order."""

import math

import numpy as np

from surefoot.runtime import jit
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.call import Call
from surefoot.runtime.simd.memory import Pointer, load, store, typed
from surefoot.runtime.simd.rows import Row, absolute, between, cast, floor, lane, select
from surefoot.voxels import tasks
from surefoot.voxels._cpu import arguments
from surefoot.voxels._cpu.arguments import INT32, LEAST_POINTS, Numbers, Points, Tree, Values, address
from surefoot.voxels._cpu.points import (
    BATCH,
    INDICES,
    KEYS,
    NOT_A_POINT,
    locate,
    snapped,
    whole,
)
from surefoot.voxels._cpu.stencils import (
    CELLS,
    FREE,
    LOCATED,
    Rows,
    activity,
    addresses_of,
    list_cells,
    prefetch_stencils,
    take_cells,
)
from surefoot.voxels._cpu.trees import ROWS, find_all
from surefoot.voxels._cpu.values import gather_values, store_lanes
from surefoot.voxels.cells import EDGE
from surefoot.voxels.tasks import Field, Method

FACTORS = FREE  # in scratch, by axis: 4 rows of weights, then 4 of slopes
SLOPES = 4 * EDGE

# The coefficients of 1, t, t² and t³ in the weights of the voxels -1, 0, 1 and 2, and then in their slopes.
_WEIGHTS = np.array([[0, -1, 2, -1], [2, 0, -5, 3], [0, 1, 4, -3], [0, 0, -1, 1]]) / 2
CATMULL_ROM = np.vstack([_WEIGHTS, np.pad(_WEIGHTS[:, 1:] * [1, 2, 3], ((0, 0), (0, 1)))]).astype(np.float32)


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
def _place(points: Points, scratch: int, at: int, method: int) -> tuple[Row, Row]:
    """Along one axis: the voxel below a point, and how far the point is past it."""
    index = load(typed(scratch + LOCATED + INDICES, np.float64), at)
    index = floor(index + 0.5) if method == Method.NEAREST.value else snapped(points, index)
    return whole(floor(index)), cast(index - floor(index), np.float32)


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
                addresses = addresses_of(values, scratch, low[0] + i, low[1] + j, low[2] + k, component)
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
    first, located, turn = -1 if taps == 4 else 0, scratch + LOCATED, typed(to_world, np.float32)
    cells = typed(scratch + CELLS, np.int64)
    missing = values.background[0] if values.kind == INT32 and taps == 1 else np.nan
    for batch in range(start, stop):
        count, listed, taken = min(BATCH, total - batch * BATCH), 0, 0
        locate(points, batch * BATCH, count, located)
        for at in range(0, count, EDGE):
            x, y = _place(points, scratch, at, method)[0], _place(points, scratch, BATCH + at, method)[0]
            z = _place(points, scratch, 2 * BATCH + at, method)[0]
            listed = list_cells((x + first, y + first, z + first), taps, cells, listed)
        scattered = 2 * find_all(tree, cells, listed, scratch) > listed
        for at in range(0, count, EDGE):
            point, lanes = batch * BATCH + at, between(0, count - at)
            finite = load(typed(located + KEYS, np.int64), at) != NOT_A_POINT
            (x, tx), (y, ty) = _place(points, scratch, at, method), _place(points, scratch, BATCH + at, method)
            z, tz = _place(points, scratch, 2 * BATCH + at, method)
            if taps > 1:
                for axis, t in enumerate((tx, ty, tz)):
                    _weigh(method == Method.TRICUBIC.value, t, typed(scratch + FACTORS + 4 * ROWS * axis, np.float32))
            low = x + first & 7, y + first & 7, z + first & 7
            taken = take_cells(values, background, low, taps, scratch, taken)
            if scattered and taps > 1:
                prefetch_stencils(values, scratch, low, taps)
            x, y, z = low[0] - first, low[1] - first, low[2] - first
            if masks:
                typed(masks, np.uint8)[point >> 3] = activity(tree, scratch, (x, y, z), (tx, ty, tz), min(taps**3, 8))
            x, y, z = select(tx >= 0.5, x + 1, x), select(ty >= 0.5, y + 1, y), select(tz >= 0.5, z + 1, z)
            for component in range(values.components):
                result = gather_values(addresses_of(values, scratch, x, y, z, component), values.kind, np.float64)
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
                    store_lanes(target, point, component, select(finite, result, missing), lanes)
