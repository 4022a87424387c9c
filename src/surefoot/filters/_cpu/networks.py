"""The median of a small window, by a network of comparisons."""

from functools import cache

import numpy as np

from surefoot.filters._cpu import lanes, rows
from surefoot.filters._cpu.rows import Job
from surefoot.runtime import jit
from surefoot.runtime.arrays import HostArray


@cache
def comparisons(count: int) -> HostArray:
    """Batcher's merge exchange (Knuth's algorithm 5.2.2M), less the comparisons that the middle does not depend on."""
    pairs = []
    top = (1 << (count - 1).bit_length()) // 2
    for bit in (top >> level for level in range(top.bit_length())):
        merging, parity, distance = top, 0, bit
        while distance:
            pairs += [(low, low + distance) for low in range(count - distance) if low & bit == parity]
            merging, parity, distance = merging // 2, bit, merging - bit
    wanted, kept = {count // 2}, []
    for pair in reversed(pairs):
        if wanted.intersection(pair):
            wanted.update(pair)
            kept.append(pair)
    return np.array(kept[::-1], np.int64).reshape(-1, 2)


@jit.kernel
def median(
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
