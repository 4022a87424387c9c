"""From a lattice's tally to its values, or to what it holds."""

import numpy as np

from surefoot.runtime import jit
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.call import Call
from surefoot.voxels._cpu import arguments
from surefoot.voxels._cpu.arguments import address, three
from surefoot.voxels._cpu.memory import Pointer, load, store, typed
from surefoot.voxels._cpu.rows import ALL, Row, absolute, cast, one_away, select, sqrt, view
from surefoot.voxels.cells import EDGE, VOXELS
from surefoot.voxels.distances._cpu.lattices import NO_DISTANCE, greater, lesser
from surefoot.voxels.distances.tasks import LEAST_DISTANCE, TURN_BITS, Found, Tally, Verdict

PER_UNIT = 2.0**-TURN_BITS
BAND, INSIDE, OUTSIDE, OVERLAP = map(int, Found)
ENDS = 1 | 1 << EDGE - 1  # lanes


def survey(call: Call, tally: Tally, verdict: Verdict, flags: HostArray) -> None:
    arguments.run(call, _judge, len(flags), *map(address, (*tally, None, flags, None, None)), _plain(verdict))


def finish(call: Call, tally: Tally, verdict: Verdict, picked: HostArray, values: HostArray, masks: HostArray) -> None:
    arguments.run(call, _judge, len(picked), *map(address, (*tally, picked, None, values, masks)), _plain(verdict))


def _plain(verdict: Verdict) -> Verdict:
    return Verdict._make([*map(float, verdict[:5]), three(verdict.slopes)])


@jit.kernel
def _judge(
    start: int,
    stop: int,
    scratch: int,
    nearness: int,
    turns: int,
    picked: int,
    flags: int,
    values: int,
    masks: int,
    verdict: Verdict,
) -> None:
    for place in range(start, stop):
        first, found = 4 * VOXELS * (typed(picked, np.int32)[place] if picked else place), 0
        own = typed(turns + first, np.int32)
        for at in range(0, VOXELS, EDGE):
            winding = absolute(cast(load(own, at), np.float32) * PER_UNIT)
            bits = lesser(load(typed(nearness + first, np.uint32), at) ^ 0xFFFFFFFF, cast(NO_DISTANCE, np.uint32))
            distance, apart = sqrt(view(bits, np.float32)), absolute(winding - 0.5)
            bridged = apart < verdict.within
            if bridged:
                distance = select(bridged, lesser(apart / _slope(own, at, verdict), distance), distance)
            distance = greater(distance, cast(LEAST_DISTANCE, np.float32))
            value = select(winding > 0.5, 0 - distance, distance) - verdict.shift
            near, inside = absolute(value) < verdict.band, value < 0
            found |= BAND * (near != 0) | INSIDE * (inside != 0) | OUTSIDE * (inside != ALL)
            found |= OVERLAP * ((winding > 1.5) != 0)
            if flags:
                continue
            if verdict.scale:
                beyond = select(inside, cast(-verdict.background, np.float32), verdict.background)
                active, row = near, select(near, value * verdict.scale, beyond)
            else:
                active, row = near | inside, select(near | inside, cast(1, np.float32), 0)
            typed(masks, np.uint8)[(place * VOXELS + at) // EDGE] = active
            store(typed(values, np.float32), place * VOXELS + at, row)
        if flags:
            typed(flags, np.uint8)[place] = found


@jit.helper
def _change(before: Row, after: Row) -> Row:
    """Whole turns are the mesh's own steps, and no slope."""
    return cast(after - before << 32 - TURN_BITS >> 32 - TURN_BITS, np.float32) * PER_UNIT


@jit.helper
def _across(turns: Pointer, at: int, stride: int) -> Row:
    back, on = int(at // stride % EDGE > 0), int(at // stride % EDGE < EDGE - 1)
    return _change(load(turns, at - back * stride), load(turns, at + on * stride)) / (back + on)


@jit.helper
def _slope(turns: Pointer, at: int, verdict: Verdict) -> Row:
    row = load(turns, at)
    before, after = one_away(row, row, row)
    along = _change(select(1, row, before), select(1 << EDGE - 1, row, after))
    x, y = _across(turns, at, EDGE**2) * verdict.slopes[0], _across(turns, at, EDGE) * verdict.slopes[1]
    z = select(ENDS, along, along * 0.5) * verdict.slopes[2]
    return sqrt(x * x + y * y + z * z)
