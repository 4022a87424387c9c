"""Weighted sums and extremes: along one axis after another, or over a whole window at once."""

from typing import NamedTuple

import numpy as np

from surefoot.filters._cpu import borders, lanes, rows
from surefoot.filters._cpu.lanes import Pointer
from surefoot.filters._cpu.rows import Job
from surefoot.filters.steps import Triple
from surefoot.runtime import jit
from surefoot.runtime.arrays import HostArray


class Taps(NamedTuple):
    offsets: HostArray  # int64, in elements
    weights: HostArray
    group: int  # of taps that are summed by themselves first
    sign: int  # 0 for a sum, 1 for the least, -1 for the greatest


@jit.helper
def _combine(taps: Taps, first: int, stop: int, source: Pointer, target: Pointer, count: int) -> None:
    """Goes forward and reads before it writes, so the target may be what it reads."""
    offsets, weights = lanes.start_of(taps.offsets), lanes.start_of(taps.weights)
    at = 0
    while at < count:
        here = lanes.ahead(source, at)
        if taps.sign:
            total = lanes.splat(source, np.inf)
            for tap in range(first, stop):
                total = lanes.least(total, lanes.load(lanes.ahead(here, offsets[tap])) * taps.sign)
            total = total * taps.sign
        else:
            total = lanes.splat(source, 0)
            begin = first
            while begin < stop:
                part = lanes.splat(source, 0)
                for tap in range(begin, min(begin + taps.group, stop)):
                    part = lanes.multiply_add(lanes.load(lanes.ahead(here, offsets[tap])), weights[tap], part)
                total = total + part
                begin += taps.group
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
                _combine(taps, 0, len(taps.offsets), here, line, shape[2] * job.channels)
                rows.write_row(job, image, start[0] + z, start[1] + y, start[2], shape[2], line)


@jit.helper
def _along(
    taps: Taps, stages: HostArray, first: int, stop: int, base: Pointer, partial: int, out: int, count: int
) -> None:
    for stage in range(first, stop):
        target = lanes.ahead(base, out if stage == stop - 1 else partial)
        _combine(taps, stages[stage, 0], stages[stage, 1], base, target, count + stages[stage, 2])


@jit.helper
def _repeats(job: Job, axis: int, first: int, index: int) -> int:
    """How far back a row or plane of the border has been computed already, or 0. Keeps huge windows cheap."""
    back = 2 * job.source.shape[axis] - (2 if job.border == borders.REFLECT101 else 0)
    if job.border in (borders.REPLICATE, borders.CONSTANT) or back == 0:
        back = 1
    same = index >= back and rows.fold(job, axis, first + index) == rows.fold(job, axis, first + index - back)
    return back if same else 0


@jit.kernel
def sweep(
    job: Job,
    scratch: HostArray,
    first: int,
    stop: int,
    starts: HostArray,  # of the planes, the rows, the line and the partial results
    taps: Taps,
    stages: HostArray,  # [stage, 3]: its first tap, the next stage's, and the elements that it computes for later ones
    ends: Triple,  # of the stages along z, y and x
    pitch: int,
) -> None:
    """Filters a line into a row, rows into a plane, and planes in place. An axis without stages is passed through."""
    base, partial = lanes.start_of(scratch), starts[3]
    plane_pitch = pitch * job.tile[1]
    for number in range(first, stop):
        image, start, shape = rows.locate(job, number)
        front, top, left = job.first[0] + start[0], job.first[1] + start[1], job.first[2] + start[2]
        for z in range(shape[0] + job.size[0] - 1):
            plane = z * plane_pitch
            back = _repeats(job, 0, front, z)
            if back:
                rows.copy(lanes.ahead(base, plane - back * plane_pitch), lanes.ahead(base, plane), plane_pitch)
                continue
            for y in range(shape[1] + job.size[1] - 1):
                row = (starts[1] if ends[1] > ends[0] else plane) + y * pitch
                back = _repeats(job, 1, top, y)
                if back:
                    rows.copy(lanes.ahead(base, row - back * pitch), lanes.ahead(base, row), pitch)
                    continue
                line = lanes.ahead(base, starts[2] if ends[2] > ends[1] else row)
                depth, height = rows.fold(job, 0, front + z), rows.fold(job, 1, top + y)
                rows.read_row(job, image, depth, height, left, shape[2] + job.size[2] - 1, line)
                _along(taps, stages, ends[1], ends[2], base, partial, row, shape[2] * job.channels)
            _along(taps, stages, ends[0], ends[1], base, partial, plane, shape[1] * pitch)
        _along(taps, stages, 0, ends[0], base, partial, 0, shape[0] * plane_pitch)
        for z in range(shape[0]):
            for y in range(shape[1]):
                line = lanes.ahead(base, z * plane_pitch + y * pitch)
                rows.write_row(job, image, start[0] + z, start[1] + y, start[2], shape[2], line)
