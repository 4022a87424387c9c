"""From a lattice's tally to its values, or to what it holds."""

import numpy as np

from surefoot.runtime import jit
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.call import Call
from surefoot.runtime.simd.memory import Pointer, load, store, typed
from surefoot.runtime.simd.rows import ALL, Row, absolute, cast, lane_numbers, one_away, select, sqrt, view
from surefoot.voxels._cpu import arguments
from surefoot.voxels._cpu.arguments import address, three
from surefoot.voxels.cells import EDGE, VOXELS
from surefoot.voxels.distances._cpu.lattices import NO_DISTANCE, greater, lesser
from surefoot.voxels.distances.tasks import LEAST_DISTANCE, SIDE_BINS, TURN_BITS, Found, Lattices, Tally, Verdict

PER_UNIT = 2.0**-TURN_BITS
BAND, INSIDE, OUTSIDE, BURIED, FORWARDS, BACKWARDS = map(int, Found)
ENDS = 1 | 1 << EDGE - 1  # lanes


def survey(call: Call, lattices: Lattices, tally: Tally, verdict: Verdict, flags: HostArray) -> None:
    _run(call, lattices, verdict, len(flags), *tally, None, flags, None, None)


def finish(
    call: Call,
    lattices: Lattices,
    tally: Tally,
    verdict: Verdict,
    picked: HostArray,
    values: HostArray,
    masks: HostArray,
) -> None:
    _run(call, lattices, verdict, len(picked), *tally._replace(sides=None), picked, None, values, masks)


def _run(call: Call, lattices: Lattices, verdict: Verdict, count: int, *given: HostArray | None) -> None:
    place = tuple(map(three, verdict.box)), three(verdict.pitches), verdict.mirrored
    plain = Verdict._make([*map(float, verdict[:5]), three(verdict.slopes), *place])
    arguments.run(call, _judge, count, tuple(map(address, (lattices.firsts, *given))), lattices.bits, plain)


@jit.kernel
def _judge(start: int, stop: int, scratch: int, addresses: tuple[int, ...], spacing: int, verdict: Verdict) -> None:
    firsts, nearness, turns, sides, picked, flags, values, masks = addresses
    for place in range(start, stop):
        lattice, found = typed(picked, np.int32)[place] if picked else place, 0
        first = 4 * VOXELS * lattice
        own = typed(turns + first, np.int32)
        for at in range(0, VOXELS, EDGE):
            winding = absolute(cast(load(own, at), np.float32) * PER_UNIT)
            bits = lesser(load(typed(nearness + first, np.uint32), at) ^ 0xFFFFFFFF, cast(NO_DISTANCE, np.uint32))
            distance, apart = sqrt(view(bits, np.float32)), absolute(winding - 0.5)
            wound, forwards = winding > 0.5, load(own, at) > 0
            found |= FORWARDS * (wound & forwards != 0) | BACKWARDS * (wound & ~forwards != 0)
            if sides:
                words = load(typed(sides + first, np.int32), at)
                in_front = select(forwards ^ ALL * verdict.mirrored, words >> 16, words)
                bins = cast(lesser(distance * SIDE_BINS, cast(14, np.float32)), np.int32)
                found |= BURIED * ((in_front & (4 << bins) - 1 != 0) & wound != 0)
            bridged = apart < verdict.within
            if bridged:
                distance = select(bridged, lesser(apart / _slope(own, at, verdict), distance), distance)
            distance = greater(distance, cast(LEAST_DISTANCE, np.float32))
            value = select(wound, 0 - distance, distance) - verdict.shift
            if verdict.within:
                value = greater(value, _past_box(verdict, typed(firsts + 12 * lattice, np.int32), spacing, at))
            near, inside = absolute(value) < verdict.band, value < 0
            found |= BAND * (near != 0) | INSIDE * (inside != 0) | OUTSIDE * (inside != ALL)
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
def _past_box(verdict: Verdict, first: Pointer, bits: int, at: int) -> Row:
    (low, high), pitches = verdict.box, verdict.pitches
    x, y = first[0] + (at // EDGE**2 << bits), first[1] + (at // EDGE % EDGE << bits)
    z = cast((lane_numbers() << bits) + first[2], np.float64)
    aside = max(pitches[0] * max(low[0] - x, x - high[0]), pitches[1] * max(low[1] - y, y - high[1]))
    return cast(greater(greater(low[2] - z, z - high[2]) * pitches[2], cast(aside, np.float64)), np.float32)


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
