"""Medians: of small windows by a network of comparisons, and of large ones by sliding over a tile's ranks."""

import numpy as np

from surefoot.filters._cpu import lanes, layouts, rows
from surefoot.filters._cpu.lanes import Pointer
from surefoot.filters._cpu.rows import Job
from surefoot.filters.steps import Triple
from surefoot.runtime import jit
from surefoot.runtime.arrays import HostArray

DIGITS = 2**layouts.RADIX_BITS
SIGN = -(2**63)


@jit.kernel
def network(
    job: Job, scratch: HostArray, first: int, stop: int, starts: HostArray, offsets: HostArray, pairs: HostArray
) -> None:
    """A lane owns a window. Each of `pairs` puts two of its pixels in order."""
    window = lanes.start_of(scratch)
    line, wires, width = lanes.ahead(window, starts[1]), lanes.ahead(window, starts[2]), lanes.width(window)
    taps, ends = lanes.start_of(offsets), lanes.start_of(pairs)
    for number in range(first, stop):
        image, start, shape = rows.locate(job, number)
        pitch = rows.read_padded(job, image, start, shape, window)
        for row in range(shape[0] * shape[1]):
            z, y = divmod(row, shape[1])
            for at in range(0, shape[2] * job.channels, width):
                lowest = lanes.splat(window, 0)
                for tap in range(len(offsets)):
                    value = lanes.load(lanes.ahead(window, z * pitch[0] + y * pitch[1] + at + taps[tap]))
                    lanes.store(lanes.ahead(wires, tap * width), value)
                    lowest = lanes.least(lowest, value)
                for pair in range(len(pairs)):
                    low, high = (
                        lanes.ahead(wires, ends[2 * pair] * width),
                        lanes.ahead(wires, ends[2 * pair + 1] * width),
                    )
                    a, b = lanes.load(low), lanes.load(high)
                    lesser = lanes.least(a, b)
                    lanes.store(low, lesser)
                    lanes.store(high, lanes.other_of(a, b, lesser))
                middle = lanes.load(lanes.ahead(wires, len(offsets) // 2 * width))
                lanes.store(lanes.ahead(line, at), lanes.unless_nan(lowest, middle))
            rows.write_row(job, image, start[0] + z, start[1] + y, start[2], shape[2], line)


@jit.helper
def _clear(counts: Pointer, length: int) -> None:
    for index in range(length):
        counts[index] = 0


@jit.helper
def _sort(
    values: Pointer, stride: int, count: int, keys: Pointer, order: Pointer, spare: Pointer, bins: Pointer
) -> tuple[Pointer, Pointer]:
    """The indices of the values in order, and the rank of each; a NaN's is `count`. Sorts by the bits that vary."""
    bits, varying = lanes.pointer_to(values, np.int64), 0
    for index in range(count):
        word = bits[index * stride]
        keys[index] = word ^ ((word >> 63) | SIGN)
        varying |= word ^ bits[0]
        order[index] = index
    if varying < 0:  # With both signs, every bit of the exponent counts; bits that are 0 in all words still do not.
        varying = -((varying | bits[0]) & -(varying | bits[0]))
    shift = 0
    while shift < 64:
        if not (varying >> shift) & 1:
            shift += 1
            continue
        _clear(bins, DIGITS)
        for index in range(count):
            bins[(keys[index] >> shift) & (DIGITS - 1) & ((1 << min(64 - shift, 62)) - 1)] += 1
        total = 0
        for digit in range(DIGITS):
            bins[digit], total = total, total + bins[digit]
        for index in range(count):
            digit = (keys[order[index]] >> shift) & (DIGITS - 1) & ((1 << min(64 - shift, 62)) - 1)
            spare[bins[digit]] = order[index]
            bins[digit] += 1
        order, spare = spare, order
        shift += layouts.RADIX_BITS
    for rank in range(count):
        spare[order[rank]] = count if np.isnan(values[order[rank] * stride]) else rank
    return order, spare


@jit.kernel
def rank(job: Job, scratch: HostArray, first: int, stop: int, starts: HostArray, axes: Triple) -> None:
    """Ranks a tile's pixels, and snakes through it with a count of the ranks in the window, fine and coarse.

    A step along `axes[2]`, where it can, changes one face of the window. The buffer has a slot for each position along
    an axis; or for each pixel of the source and the constant, if those are fewer. `times` says how often the window
    holds each slot, so a window may be any number of times the image.
    """
    window, channels, size = lanes.start_of(scratch), job.channels, job.size
    results, words = lanes.ahead(window, starts[1]), lanes.pointer_to(window, np.int64)
    fine, coarse = lanes.ahead(words, starts[2]), lanes.ahead(words, starts[5])
    times = (lanes.ahead(words, starts[6]), lanes.ahead(words, starts[7]), lanes.ahead(words, starts[8]))
    at, heading, middle = (
        lanes.ahead(words, starts[9]),
        lanes.ahead(words, starts[9] + 3),
        size[0] * size[1] * size[2] // 2,
    )
    for number in range(first, stop):
        image, start, shape = rows.locate(job, number)
        spans = (_span(job, 0, start, shape), _span(job, 1, start, shape), _span(job, 2, start, shape))
        slots = (spans[0][1], spans[1][1], spans[2][1])
        strides, count = (slots[1] * slots[2], slots[2], 1), slots[0] * slots[1] * slots[2]
        pitch = (strides[0] * channels, strides[1] * channels, channels)
        rows.read_box(job, image, (spans[0][0], spans[1][0], spans[2][0]), slots, pitch, window)
        shift = 2
        while 4 << (2 * shift) < count // 2:
            shift += 1
        for channel in range(channels):
            values = lanes.ahead(window, channel)
            order, ranks = _sort(
                values, channels, count, fine, lanes.ahead(words, starts[3]), lanes.ahead(words, starts[4]), coarse
            )
            _clear(coarse, (count >> shift) + 1)
            fine[count] = 0
            for axis in range(3):
                at[axis], heading[axis] = 0, 1
                _clear(times[axis], slots[axis])
                for position in range(size[axis]):
                    times[axis][_slot(job, axis, start, spans[axis], position)] += 1
            _clear(fine, count)
            for z in range(slots[0]):
                for y in range(slots[1]):
                    for x in range(slots[2]):
                        held, place = (
                            times[0][z] * times[1][y] * times[2][x],
                            ranks[z * strides[0] + y * strides[1] + x],
                        )
                        fine[place] += held
                        coarse[place >> shift] += held
            block = below = 0  # the coarse bin of the last median, and the count in those before it
            while True:
                while below > middle:
                    block -= 1
                    below -= coarse[block]
                while below + coarse[block] <= middle:
                    below += coarse[block]
                    block += 1
                place, seen = block << shift, below + fine[block << shift]
                while seen <= middle:
                    place += 1
                    seen += fine[place]
                pixel = (at[0] * shape[1] + at[1]) * shape[2] + at[2]
                results[pixel * channels + channel] = np.nan if fine[count] else values[order[place] * channels]

                turn = 2
                while turn >= 0 and not 0 <= at[axes[turn]] + heading[axes[turn]] < shape[axes[turn]]:
                    heading[axes[turn]] = -heading[axes[turn]]
                    turn -= 1
                if turn < 0:
                    break
                axis, outer, inner = axes[turn], axes[0 if turn else 1], axes[1 if turn == 2 else 2]
                ahead = heading[axis] > 0
                leaving = _slot(job, axis, start, spans[axis], at[axis] + (0 if ahead else size[axis] - 1))
                coming = _slot(job, axis, start, spans[axis], at[axis] + (size[axis] if ahead else -1))
                at[axis] += heading[axis]
                times[axis][leaving] -= 1
                times[axis][coming] += 1
                first_outer, stop_outer = _held(spans[outer], at[outer], size[outer])
                first_inner, stop_inner = _held(spans[inner], at[inner], size[inner])
                stride, inner_times, pivot = strides[inner], times[inner], block << shift
                for i in range(first_outer, stop_outer):
                    olds = lanes.ahead(ranks, leaving * strides[axis] + i * strides[outer])
                    news = lanes.ahead(ranks, coming * strides[axis] + i * strides[outer])
                    outer_times = times[outer][i]
                    for j in range(first_inner, stop_inner):
                        held, old, new = outer_times * inner_times[j], olds[j * stride], news[j * stride]
                        fine[old] -= held
                        fine[new] += held
                        coarse[old >> shift] -= held
                        coarse[new >> shift] += held
                        below += held * (((new - pivot) >> 63 & 1) - ((old - pivot) >> 63 & 1))
        for row in range(shape[0] * shape[1]):
            z, y = divmod(row, shape[1])
            line = lanes.ahead(results, row * shape[2] * channels)
            rows.write_row(job, image, start[0] + z, start[1] + y, start[2], shape[2], line)


@jit.helper
def _span(job: Job, axis: int, start: Triple, shape: Triple) -> Triple:
    """The position of an axis's first slot, the number of slots, and whether they are the source's own pixels."""
    padded, length = shape[axis] + job.size[axis] - 1, job.source.shape[axis]
    return (0, length + 1, 1) if padded > length + 1 else (job.first[axis] + start[axis], padded, 0)


@jit.helper
def _slot(job: Job, axis: int, start: Triple, span: Triple, position: int) -> int:
    return rows.fold(job, axis, job.first[axis] + start[axis] + position) if span[2] else position


@jit.helper
def _held(span: Triple, at: int, size: int) -> tuple[int, int]:
    """The slots that the window at `at` may hold."""
    return (0, span[1]) if span[2] else (at, at + size)
