"""Weighted sums and extremes over a list of taps."""

from typing import NamedTuple

from surefoot.filters._cpu import lanes, rows
from surefoot.filters._cpu.lanes import Pointer
from surefoot.filters._cpu.rows import Job
from surefoot.runtime import jit
from surefoot.runtime.arrays import HostArray


class Taps(NamedTuple):
    offsets: HostArray  # int64, in elements
    weights: HostArray
    group: int  # of taps that are summed by themselves first
    sign: int  # 0 for a sum, 1 for the least, -1 for the greatest


@jit.helper
def combine(taps: Taps, first: int, count: int, turn: int, source: Pointer, target: Pointer, length: int) -> None:
    """Of `count` taps from `first` on, each with the offset `turn` places after its own.

    Goes forward and reads before it writes, so the target may be what it reads.
    """
    offsets = lanes.ahead(lanes.start_of(taps.offsets), first + turn)
    weights = lanes.ahead(lanes.start_of(taps.weights), first)
    at = 0
    while at < length:
        here = lanes.ahead(source, at)
        if taps.sign:
            total = lanes.load(lanes.ahead(here, offsets[0])) * taps.sign
            for tap in range(1, count):
                total = lanes.least(total, lanes.load(lanes.ahead(here, offsets[tap])) * taps.sign)
            total = total * taps.sign
        else:
            total = part = lanes.splat(source, 0)
            end = taps.group
            for tap in range(count):
                if tap == end:
                    total, part, end = total + part, lanes.splat(source, 0), end + taps.group
                part = lanes.multiply_add(lanes.load(lanes.ahead(here, offsets[tap])), weights[tap], part)
            total = total + part
        lanes.store(lanes.ahead(target, at), total)
        at += lanes.width(source)


@jit.kernel
def stencil(job: Job, scratch: HostArray, first: int, stop: int, starts: HostArray, taps: Taps) -> None:
    window = lanes.start_of(scratch)
    line = lanes.ahead(window, starts[1])
    for number in range(first, stop):
        image, start, shape = rows.locate(job, number)
        pitch = rows.read_padded(job, image, start, shape, window)
        for z in range(shape[0]):
            for y in range(shape[1]):
                here = lanes.ahead(window, z * pitch[0] + y * pitch[1])
                combine(taps, 0, len(taps.offsets), 0, here, line, shape[2] * job.channels)
                rows.write_row(job, image, start[0] + z, start[1] + y, start[2], shape[2], line)
