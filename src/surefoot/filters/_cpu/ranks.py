"""The median of a large window, of any type.

A tile's pixels are ranked. The window snakes through the tile with a count of the ranks that it holds, fine and coarse,
so a step costs one face of the window and a short search. Along each axis the tile has a slot for every position; or,
where those are fewer, for every pixel of the source and one for the constant. The window may hold a slot many times, so
it may be any size.
"""

from typing import NamedTuple

import numpy as np

from surefoot.filters._cpu import lanes, methods, rows
from surefoot.filters._cpu.lanes import Pointer
from surefoot.filters._cpu.rows import Job
from surefoot.filters.steps import Triple
from surefoot.runtime import jit
from surefoot.runtime.arrays import HostArray

DIGITS = 2**methods.RADIX_BITS
SIGN = -(2**63)


class Axis(NamedTuple):
    first: int  # the position, in the source, of the first pixel that the tile reads
    slots: int
    folded: bool  # the slots are the source's pixels, not positions
    stride: int
    times: Pointer  # that the window holds each slot


class Counts(NamedTuple):
    ranks: Pointer  # of the tile's pixels; all NaNs share one, past the last
    fine: Pointer  # the window's pixels of each rank
    coarse: Pointer  # and of each block of ranks
    shift: int  # from a rank to its block


@jit.kernel
def median(job: Job, scratch: HostArray, first: int, stop: int, starts: HostArray, nesting: Triple) -> None:
    """`nesting` lists the axes, from that which the window moves along least often."""
    window, channels = lanes.start_of(scratch), job.channels
    results, words = lanes.ahead(window, starts[1]), lanes.pointer_to(window, np.int64)
    fine, coarse, at = lanes.ahead(words, starts[2]), lanes.ahead(words, starts[5]), lanes.ahead(words, starts[9])
    heading, middle = lanes.ahead(at, 3), job.size[0] * job.size[1] * job.size[2] // 2
    for number in range(first, stop):
        image, start, shape = rows.locate(job, number)
        x = _axis(job, 2, start, shape, 1, lanes.ahead(words, starts[8]))
        y = _axis(job, 1, start, shape, x.slots, lanes.ahead(words, starts[7]))
        z = _axis(job, 0, start, shape, x.slots * y.slots, lanes.ahead(words, starts[6]))
        axes, count, shift = (z, y, x), z.slots * z.stride, 2
        while 8 << (2 * shift) < count:
            shift += 1
        corner = (0 if z.folded else z.first, 0 if y.folded else y.first, 0 if x.folded else x.first)
        pitch = (z.stride * channels, y.stride * channels, channels)
        rows.read_box(job, image, corner, (z.slots, y.slots, x.slots), pitch, window)
        for channel in range(channels):
            values = lanes.ahead(window, channel)
            order, ranks = lanes.ahead(words, starts[3]), lanes.ahead(words, starts[4])
            order, ranks = _sort(values, channels, count, fine, order, ranks, coarse)
            counts = Counts(ranks, fine, coarse, shift)
            _begin(job, axes, counts, count)
            for axis in range(3):
                at[axis], heading[axis] = 0, 1
            block = below = 0
            while True:
                rank, block, below = _find(counts, middle, block, below)
                pixel = (at[0] * shape[1] + at[1]) * shape[2] + at[2]
                results[pixel * channels + channel] = np.nan if fine[count] else values[order[rank] * channels]
                level = 2
                while level >= 0 and not 0 <= at[nesting[level]] + heading[nesting[level]] < shape[nesting[level]]:
                    heading[nesting[level]] *= -1
                    level -= 1
                if level < 0:
                    break
                along = (nesting[level], nesting[0 if level else 1], nesting[1 if level == 2 else 2])
                below += _slide(job, axes, counts, at, along, heading[along[0]], block << shift)
        for row in range(shape[0] * shape[1]):
            depth, height = divmod(row, shape[1])
            line = lanes.ahead(results, row * shape[2] * channels)
            rows.write_row(job, image, start[0] + depth, start[1] + height, start[2], shape[2], line)


@jit.helper
def _axis(job: Job, axis: int, start: Triple, shape: Triple, stride: int, times: Pointer) -> Axis:
    padded, pixels = shape[axis] + job.size[axis] - 1, job.source.shape[axis] + 1
    return Axis(job.first[axis] + start[axis], min(padded, pixels), pixels < padded, stride, times)


@jit.helper
def _slot(job: Job, axes: tuple[Axis, ...], axis: int, position: int) -> int:
    return rows.fold(job, axis, axes[axis].first + position) if axes[axis].folded else position


@jit.helper
def _clear(counts: Pointer, length: int) -> None:
    for index in range(length):
        counts[index] = 0


@jit.helper
def _sort(
    values: Pointer, stride: int, count: int, keys: Pointer, order: Pointer, spare: Pointer, bins: Pointer
) -> tuple[Pointer, Pointer]:
    """The indices of the values in order, and the rank of each. A radix sort, by those bits that vary."""
    bits, varying = lanes.pointer_to(values, np.int64), 0
    for index in range(count):
        word = bits[index * stride]
        keys[index] = word ^ ((word >> 63) | SIGN)
        varying |= word ^ bits[0]
        order[index] = index
    if varying < 0:  # The keys of negative values are inverted, so every bit counts from the lowest that is ever set.
        varying = -((varying | bits[0]) & -(varying | bits[0]))
    shift = 0
    while shift < 64:
        if not (varying >> shift) & 1:
            shift += 1
            continue
        _clear(bins, DIGITS)
        for index in range(count):
            bins[(keys[index] >> shift) & (DIGITS - 1)] += 1
        total = 0
        for digit in range(DIGITS):
            bins[digit], total = total, total + bins[digit]
        for index in range(count):
            pixel = order[index]
            digit = (keys[pixel] >> shift) & (DIGITS - 1)
            place = bins[digit]
            spare[place], bins[digit] = pixel, place + 1
        order, spare = spare, order
        shift += methods.RADIX_BITS
    for rank in range(count):
        spare[order[rank]] = count if np.isnan(values[order[rank] * stride]) else rank
    return order, spare


@jit.helper
def _begin(job: Job, axes: tuple[Axis, ...], counts: Counts, count: int) -> None:
    """Count the tile's first window."""
    _clear(counts.fine, count + 1)
    _clear(counts.coarse, (count >> counts.shift) + 1)
    for axis in range(3):
        _clear(axes[axis].times, axes[axis].slots)
        for position in range(job.size[axis]):
            axes[axis].times[_slot(job, axes, axis, position)] += 1
    z, y, x = axes
    for row in range(z.slots * y.slots):
        row_times = z.times[row // y.slots] * y.times[row % y.slots]
        for column in range(x.slots if row_times else 0):
            rank, times = counts.ranks[row * x.slots + column], row_times * x.times[column]
            counts.fine[rank] += times
            counts.coarse[rank >> counts.shift] += times


@jit.helper
def _find(counts: Counts, middle: int, block: int, below: int) -> Triple:
    """The median's rank, its block, and the count in the blocks before; from the last median's."""
    while below > middle:
        block -= 1
        below -= counts.coarse[block]
    while below + counts.coarse[block] <= middle:
        below += counts.coarse[block]
        block += 1
    rank = block << counts.shift
    seen = below + counts.fine[rank]
    while seen <= middle:
        rank += 1
        seen += counts.fine[rank]
    return rank, block, below


@jit.helper
def _slide(job: Job, axes: tuple[Axis, ...], counts: Counts, at: Pointer, along: Triple, by: int, pivot: int) -> int:
    """Move the window a pixel along the first of three axes. Gives the change in the count of ranks under `pivot`."""
    axis, size = along[0], job.size[along[0]]
    leaving = _slot(job, axes, axis, at[axis] + (0 if by > 0 else size - 1))
    coming = _slot(job, axes, axis, at[axis] + (size if by > 0 else -1))
    moving, outer, inner = axes[axis], axes[along[1]], axes[along[2]]
    at[axis] += by
    moving.times[leaving] -= 1
    moving.times[coming] += 1
    top, height = (0, outer.slots) if outer.folded else (at[along[1]], job.size[along[1]])
    left, width = (0, inner.slots) if inner.folded else (at[along[2]], job.size[along[2]])
    change = 0
    for i in range(top, top + height):
        olds = lanes.ahead(counts.ranks, leaving * moving.stride + i * outer.stride)
        news = lanes.ahead(counts.ranks, coming * moving.stride + i * outer.stride)
        row_times = outer.times[i]
        for j in range(left, left + width):
            times, old, new = row_times * inner.times[j], olds[j * inner.stride], news[j * inner.stride]
            counts.fine[old] -= times
            counts.fine[new] += times
            counts.coarse[old >> counts.shift] -= times
            counts.coarse[new >> counts.shift] += times
            change += times * (int(new < pivot) - int(old < pivot))
    return change
