"""What the winding number of an open mesh differs from its crossings by. _gpu/rim.cu describes the method."""

import math

import numpy as np

from surefoot.runtime import jit
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.call import Call
from surefoot.runtime.simd.memory import Pointer, load, store, typed
from surefoot.runtime.simd.rows import Row, absolute, cast, rint, select, sqrt
from surefoot.voxels._cpu import arguments
from surefoot.voxels._cpu.arguments import Three, address, three
from surefoot.voxels.cells import EDGE
from surefoot.voxels.distances._cpu.lattices import LEAST_LATTICES, greater, lesser, passing, steps
from surefoot.voxels.distances.hierarchies import NODE
from surefoot.voxels.distances.tasks import TURN_BITS, Lattices, Tally

Frame = tuple[Three, ...]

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


def tally_rim(call: Call, nodes: HostArray, frame: HostArray, lattices: Lattices, tally: Tally) -> None:
    given = address(nodes), len(nodes), tuple(map(three, frame)), address(lattices.firsts), lattices.bits
    arguments.run(call, _tally, len(lattices.firsts), *given, address(tally.turns), least=LEAST_LATTICES)


@jit.kernel
def _tally(
    start: int, stop: int, scratch: int, nodes: int, count: int, frame: Frame, firsts: int, bits: int, turns: int
) -> None:
    rises = steps() * (frame[2][2] * (1 << bits))
    for row in range(start * EDGE**2, stop * EDGE**2):
        first = typed(firsts + 12 * (row // EDGE**2), np.int32)
        x, y, z = first[0] + (row // EDGE % EDGE << bits), first[1] + (row % EDGE << bits), first[2]
        sums, at = load(typed(turns, np.int32), row * EDGE), 0
        while at < count:
            node, floats = typed(nodes + NODE_BYTES * at, np.int32), typed(nodes + NODE_BYTES * at, np.float32)
            a = _framed(frame, node[0] - x, node[1] - y, node[2] - z)
            b = _framed(frame, node[3] - x, node[4] - y, node[5] - z)
            centre = (a[0] + b[0]) / 2, (a[1] + b[1]) / 2, (a[2] + b[2]) / 2
            if node[AFTER] == at + 1:
                area, side = passing(node[0], node[1], node[3], node[4], x, y)
                angles = _of_edge(a, b, abs(area) * frame[0][0] * frame[1][1], rises) * side
            elif _flat(centre) + min(centre[2], 0.0) ** 2 > floats[FAR]:
                angles = _of_cluster(centre, floats, rises)
            else:
                at += 1
                continue
            sums, at = sums + cast(rint(angles * PER_RADIAN), np.int32), node[AFTER]
        store(typed(turns, np.int32), row * EDGE, sums)


@jit.helper
def _framed(frame: Frame, x: int, y: int, z: int) -> Three:
    return frame[0][0] * x, frame[1][0] * x + frame[1][1] * y, frame[2][0] * x + frame[2][1] * y + frame[2][2] * z


@jit.helper
def _flat(point: Three) -> float:
    return point[0] * point[0] + point[1] * point[1]


@jit.helper
def _slant(flat: float, height: Row) -> Row:
    distance = sqrt(height * height + flat)
    return select(height > 0, flat / (distance + height), distance - height)


@jit.helper
def _of_edge(a: Three, b: Three, area: float, rises: Row) -> Row:
    slants = _slant(_flat(a), a[2] - rises) * _slant(_flat(b), b[2] - rises)
    return _angle(cast(area, np.float32), slants + (a[0] * b[0] + a[1] * b[1]))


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
def _of_cluster(centre: Three, floats: Pointer, rises: Row) -> Row:
    rx, ry, rz, flat = centre[0], centre[1], centre[2] - rises, _flat(centre)
    even = _turning(floats, rx, ry, 3) + floats[MOMENTS + 4] - floats[MOMENTS + 1]
    out = rx * _turning(floats, rx, ry, 0) + ry * _turning(floats, rx, ry, 1)
    squared, slant = rz * rz + flat, _slant(flat, rz)
    field = 1 / (sqrt(squared) * slant)
    return field * (even - field * out + (slant * _turning(floats, rx, ry, 2) - out) / squared) * 0.5


@jit.helper
def _turning(floats: Pointer, x: float, y: float, moment: int) -> float:
    return x * floats[MOMENTS + 4 + moment] - y * floats[MOMENTS + moment]
