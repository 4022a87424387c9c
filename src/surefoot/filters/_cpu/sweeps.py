"""Separable sums and extremes, along x, then y, then z.

Rows stream through a tile one at a time. Each is padded and filtered along x, and joins a ring of the last rows. Those
give a row that is filtered along y, which joins a ring of the rows behind it, and those give a row of the result. So a
window is padded along one axis at most, and no row of a tile is filtered twice.
"""

from typing import NamedTuple

from surefoot.filters._cpu import borders, lanes, rows, stencils
from surefoot.filters._cpu.lanes import Pointer
from surefoot.filters._cpu.rows import Job
from surefoot.filters._cpu.stencils import Taps
from surefoot.runtime import jit
from surefoot.runtime.arrays import HostArray

UNFILTERED, BY_BLOCKS = -1, -2


class Ring(NamedTuple):
    """Along z or y: a slot for each row of the window, and for blocks one more."""

    size: int
    first_tap: int  # or UNFILTERED, or BY_BLOCKS; the offsets go round twice
    phase: int  # the slot of the first row that the target reads, by its place in the user's array


@jit.helper
def _join(sign: int, one: Pointer, other: Pointer, target: Pointer, length: int) -> None:
    at = 0
    while at < length:
        a, b = lanes.load(lanes.ahead(one, at)), lanes.load(lanes.ahead(other, at))
        lanes.store(lanes.ahead(target, at), lanes.least(a * sign, b * sign) * sign if sign else a + b)
        at += lanes.width(one)


@jit.helper
def _advance(
    taps: Taps, ring: Ring, slots: Pointer, pitch: int, slot: int, full: bool, target: Pointer, length: int
) -> None:
    """Take in the row that has been put in `slot`, and if the ring is `full`, give the window that ends with it.

    Blocks are van Herk's: a window is the tail of one block and the head of the next, so any size costs three steps a
    row. A running sum would depend on where it began, and carry a NaN on.
    """
    if ring.first_tap >= 0 and full:
        stencils.combine(taps, ring.first_tap, ring.size, slot + 1, slots, target, length)
    if ring.first_tap == BY_BLOCKS:
        row, head, last = lanes.ahead(slots, slot * pitch), lanes.ahead(slots, ring.size * pitch), ring.size - 1
        if slot:
            _join(taps.sign, slots if slot == 1 else head, row, target if slot == last else head, length)
        if slot == last:
            for earlier in range(1, last):
                tail = lanes.ahead(row, -earlier * pitch)
                _join(taps.sign, tail, lanes.ahead(tail, pitch), tail, length)
        elif full:
            _join(taps.sign, lanes.ahead(row, pitch), head if slot else slots, target, length)


@jit.helper
def _repeat(job: Job, axis: int, position: int, since: int) -> int:
    """How far back, within `since`, the border gave the same row or plane; or 0. Keeps huge windows cheap."""
    back = 2 * job.source.shape[axis] - (2 if job.border == borders.REFLECT101 else 0)
    if job.border == borders.REPLICATE or job.border == borders.CONSTANT or back == 0:
        back = 1
    return back if back <= since and rows.fold(job, axis, position) == rows.fold(job, axis, position - back) else 0


@jit.kernel
def sweep(
    job: Job,
    scratch: HostArray,
    first: int,
    stop: int,
    starts: HostArray,  # of the rings along z, the ring along y, the padded line, its partial results, and the result
    taps: Taps,
    stages: HostArray,  # [stage, 3] along x: the first tap, their count, and the elements that only later stages read
    deep: Ring,
    tall: Ring,
    pitch: int,  # from slot to slot
) -> None:
    base = lanes.start_of(scratch)
    ring, line = lanes.ahead(base, starts[1]), lanes.ahead(base, starts[2])
    partial, result = lanes.ahead(base, starts[3]), lanes.ahead(base, starts[4])
    for number in range(first, stop):
        image, start, shape = rows.locate(job, number)
        front, top, left = job.first[0] + start[0], job.first[1] + start[1], job.first[2] + start[2]
        length = shape[2] * job.channels
        for z in range(shape[0] + deep.size - 1):
            depth, z_slot = rows.fold(job, 0, front + z), (deep.phase + start[0] + z) % deep.size
            z_back = _repeat(job, 0, front + z, min(z, z_slot))
            for y in range(tall.size - 1 if z_back else 0, shape[1] + tall.size - 1):
                out_y, out_z, y_slot = y - tall.size + 1, z - deep.size + 1, (tall.phase + start[1] + y) % tall.size
                behind = lanes.ahead(base, max(out_y, 0) * (deep.size + 1) * pitch)
                after_y = result if deep.first_tap == UNFILTERED else lanes.ahead(behind, z_slot * pitch)
                after_x = after_y if tall.first_tap == UNFILTERED else lanes.ahead(ring, y_slot * pitch)
                back, into = (z_back, after_y) if z_back else (_repeat(job, 1, top + y, min(y, y_slot)), after_x)
                if back:
                    rows.copy(lanes.ahead(into, -back * pitch), into, length)
                else:
                    height, pixels = rows.fold(job, 1, top + y), shape[2] + job.size[2] - 1
                    rows.read_row(job, image, depth, height, left, pixels, line if len(stages) else after_x)
                    for stage in range(len(stages)):
                        target, count = after_x if stage == len(stages) - 1 else partial, length + stages[stage, 2]
                        stencils.combine(taps, stages[stage, 0], stages[stage, 1], 0, base, target, count)
                if not z_back:
                    _advance(taps, tall, ring, pitch, y_slot, out_y >= 0, after_y, length)
                if out_y >= 0:
                    _advance(taps, deep, behind, pitch, z_slot, out_z >= 0, result, length)
                    if out_z >= 0:
                        rows.write_row(job, image, start[0] + out_z, start[1] + out_y, start[2], shape[2], result)
