"""What the winding number of an open mesh differs from its crossings by. _gpu/rim.cu describes the method."""

import math

import numpy as np

from surefoot.runtime import jit
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.call import Call
from surefoot.voxels._cpu import arguments
from surefoot.voxels._cpu.arguments import address
from surefoot.voxels._cpu.memory import Pointer, load, store, typed
from surefoot.voxels._cpu.rows import Row, absolute, cast, lane_numbers, rint, select, sqrt
from surefoot.voxels.cells import EDGE
from surefoot.voxels.distances._cpu.lattices import LEAST_LATTICES, gap, greater, lesser, passing
from surefoot.voxels.distances.hierarchies import NODE
from surefoot.voxels.distances.tasks import RIM_UNIT, TURN_BITS, Lattices, Tally

NODE_BYTES = NODE.itemsize
AFTER, FAR, MOMENTS = 6, 7, 8  # places in a node
PER_RADIAN = -(2**TURN_BITS) / (2 * math.pi)

# atan(t) / t, in powers of t² from the highest, to within 2e-7.
_ATAN = tuple(
    np.polynomial.Chebyshev.interpolate(lambda s: np.arctan(s**0.5) / s**0.5, 7, (0, 1))
    .convert(kind=np.polynomial.Polynomial)
    .coef[::-1]
    .tolist()
)


def tally_rim(call: Call, nodes: HostArray, lattices: Lattices, tally: Tally) -> None:
    given = address(nodes), len(nodes), address(lattices.firsts), lattices.bits, address(tally.turns)
    arguments.run(call, _tally, len(lattices.firsts), *given, least=LEAST_LATTICES)


@jit.kernel
def _tally(start: int, stop: int, scratch: int, nodes: int, count: int, firsts: int, bits: int, turns: int) -> None:
    for row in range(start * EDGE**2, stop * EDGE**2):
        first = typed(firsts + 12 * (row // EDGE**2), np.int32)
        x, y, z = first[0] + (row // EDGE % EDGE << bits), first[1] + (row % EDGE << bits), first[2]
        heights = cast((lane_numbers() << bits) + z, np.int32)
        sums, at = load(typed(turns, np.int32), row * EDGE), 0
        while at < count:
            node, floats = typed(nodes + NODE_BYTES * at, np.int32), typed(nodes + NODE_BYTES * at, np.float32)
            apart = gap(node[0], node[3], x) ** 2 + gap(node[1], node[4], y) ** 2 + max(z - node[5], 0) ** 2
            if node[AFTER] == at + 1:
                angles = _of_edge(node, x, y, heights)
            elif apart * RIM_UNIT**2 > floats[FAR]:
                angles = _of_cluster(node, floats, x, y, heights)
            else:
                at += 1
                continue
            sums, at = sums + cast(rint(angles * PER_RADIAN), np.int32), node[AFTER]
        store(typed(turns, np.int32), row * EDGE, sums)


@jit.helper
def _above(height: int, heights: Row) -> Row:
    return cast(height - heights, np.float32) * RIM_UNIT


@jit.helper
def _slant(flat: float, height: Row) -> Row:
    distance = sqrt(height * height + flat)
    return select(height > 0, flat / (distance + height), distance - height)


@jit.helper
def _of_edge(node: Pointer, x: int, y: int, heights: Row) -> Row:
    ax, ay = (node[0] - x) * RIM_UNIT, (node[1] - y) * RIM_UNIT
    bx, by = (node[3] - x) * RIM_UNIT, (node[4] - y) * RIM_UNIT
    area, side = passing(node[0], node[1], node[3], node[4], x, y)
    slants = _slant(ax * ax + ay * ay, _above(node[2], heights)) * _slant(bx * bx + by * by, _above(node[5], heights))
    return _angle(cast(abs(area) * RIM_UNIT**2, np.float32), slants + (ax * bx + ay * by)) * side


@jit.helper
def _angle(y: Row, x: Row) -> Row:
    """atan2, where `y` is not negative."""
    size = absolute(x)
    ratio = lesser(y, size) / greater(greater(y, size), cast(1e-37, np.float32))
    series = cast(0, np.float32)
    for factor in _ATAN:
        series = series * (ratio * ratio) + factor
    acute = select(y > size, math.pi / 2 - series * ratio, series * ratio)
    return select(x < 0, math.pi - acute, acute)


@jit.helper
def _of_cluster(node: Pointer, floats: Pointer, x: int, y: int, heights: Row) -> Row:
    rx, ry = ((node[0] + node[3]) / 2 - x) * RIM_UNIT, ((node[1] + node[4]) / 2 - y) * RIM_UNIT
    rz, flat = _above((node[2] + node[5]) // 2, heights), rx * rx + ry * ry
    even = _turning(floats, rx, ry, 3) + floats[MOMENTS + 4] - floats[MOMENTS + 1]
    out = rx * _turning(floats, rx, ry, 0) + ry * _turning(floats, rx, ry, 1)
    squared, slant = rz * rz + flat, _slant(flat, rz)
    field = 1 / (sqrt(squared) * slant)
    return field * (even - field * out + (slant * _turning(floats, rx, ry, 2) - out) / squared) * 0.5


@jit.helper
def _turning(floats: Pointer, x: float, y: float, moment: int) -> float:
    return x * floats[MOMENTS + 4 + moment] - y * floats[MOMENTS + moment]
