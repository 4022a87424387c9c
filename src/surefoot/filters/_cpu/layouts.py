"""Which of our kernels takes a step, in what tiles, and with how much scratch. Imports no Numba."""

import math
from itertools import accumulate
from typing import NamedTuple

from surefoot.filters import kinds
from surefoot.filters._cpu import tiles
from surefoot.filters._cpu.tiles import Shape
from surefoot.filters.kinds import FLOAT32, FLOAT64
from surefoot.filters.steps import (
    EXACT_FLOAT32,
    Bilateral,
    ByteMean,
    Dense,
    Extreme,
    FixedGaussian,
    Median,
    Separable,
    Step,
    Sum,
    Type,
)

VECTOR_BYTES = 128  # four AVX registers, so that four sums are under way at a time
ALIGNMENT = 64  # a cache line
RADIX_BITS = 9  # of the median's sort
MOST_NETWORK_AREA = 81  # Past this, ranking a tile is faster than a network for each window.

ROW = 1024  # elements of a tile's row
TILE = 2**15  # elements of a tile: with its surroundings, it stays in the second-level cache
SIDES = 4  # A tile spans this many windows, where the work on its surroundings is done twice.
MOST_TILE = 2**22  # elements of scratch, short of which huge windows may spoil the cache
LEAST_RANKED = 12  # pixels along a side of the median's tile
TAP_BYTES = 32  # of a kernel's tables, and of making them


class Layout(NamedTuple):
    method: str  # "sweep", "stencil", "network", "rank" or "bilateral"
    work: Type
    tile: Shape  # z, y, x
    starts: Shape  # of each buffer in a thread's scratch, and then its end; in elements of `work`
    taps: int


def needs(step: Step, source_shape: Shape, target_shape: Shape, threads: int) -> int:
    layout = choose(step, source_shape, target_shape)
    workers = min(threads, tiles.count(target_shape[:4], (1, *layout.tile)))
    return workers * (layout.starts[-1] * layout.work.itemsize + ALIGNMENT) + layout.taps * TAP_BYTES


def choose(step: Step, source_shape: Shape, target_shape: Shape) -> Layout:
    shape, channels = target_shape[1:4], target_shape[4]
    if isinstance(step, Median) and step.area > MOST_NETWORK_AREA:
        return _rank(step, source_shape[1:4], shape, channels)
    if isinstance(step, Dense | Median | Bilateral) or (isinstance(step, Extreme) and step.footprint is not None):
        return _padded(step, shape, channels)
    return _sweep(step, shape, channels)


def pitch(elements: int) -> int:
    """From one row of a sweep to the next. Long rows are aligned, and kept from all falling in the same cache sets."""
    return elements if elements < 128 else (-(-elements // 16) | 1) * 16


def _work(step: Step) -> Type:
    """float32, if the step allows it or it holds every value exactly."""
    if isinstance(step, Separable | Dense | Bilateral) or (isinstance(step, Sum) and step.source.kind == "f"):
        return step.work
    if isinstance(step, Sum | ByteMean | FixedGaussian):
        gain = 4**step.bits if isinstance(step, FixedGaussian) else step.area
        exact = gain * (kinds.limits(step.source)[1] + 1) <= EXACT_FLOAT32
        return FLOAT32 if exact and step.result != FLOAT64 else FLOAT64
    return FLOAT64 if step.source == FLOAT64 else FLOAT32


def _sweep(step: Step, shape: Shape, channels: int) -> Layout:
    """For each axis, a buffer that is padded along it alone, and one for partial results."""
    depth, height, width = (SIDES * (size - 1) for size in step.size)
    width = min(shape[2], max(width, ROW // (4 if depth else 1) // channels, 1))
    height = max(height, TILE // (width * channels * max(min(depth, shape[0]), 1)))
    tile = list(tiles.even(shape, (depth, height, width)))
    while True:
        row = pitch(tile[2] * channels)
        units = row * tile[1], row, channels
        padded = [(side + size - 1) * unit for side, size, unit in zip(tile, step.size, units, strict=True)]
        if max(padded[:2]) <= MOST_TILE or max(tile) == 1:
            break
        axis = max(range(3), key=tile.__getitem__)
        tile[axis] = -(-tile[axis] // 2)
    weighted = isinstance(step, Separable | FixedGaussian)
    partial = 0 if weighted else max(count * (size > 1) for count, size in zip(padded, step.size, strict=True))
    taps = sum(size if weighted else 4 * size.bit_length() for size in step.size)
    return _layout("sweep", _work(step), tile, [*padded, partial], taps)


def _padded(step: Step, shape: Shape, channels: int) -> Layout:
    """The tile with its surroundings, a row of results, and what the method wants besides."""
    work = _work(step)
    depth, height, _ = (size - 1 for size in step.size)
    width = min(shape[2], max(ROW // 2 // channels, 64))
    tile = tiles.even(shape, (2 * depth, max(height, TILE // 2 // (width * channels * (1 + depth))), width))
    window = math.prod(side + size - 1 for side, size in zip(tile, step.size, strict=True)) * channels
    buffers, lanes = [window, tile[2] * channels], VECTOR_BYTES // work.itemsize
    if isinstance(step, Median):
        return _layout("network", work, tile, [*buffers, step.area * lanes], step.area * step.area.bit_length())
    if isinstance(step, Bilateral):
        return _layout("bilateral", work, tile, [*buffers, channels * lanes, window * (channels > 1)], step.area)
    return _layout("stencil", work, tile, buffers, step.area)


def _rank(step: Step, source: Shape, shape: Shape, channels: int) -> Layout:
    """The tile with its surroundings, or all of an axis that is shorter than that; its results; and the ranking."""
    tile = tiles.even(shape, [max(size, LEAST_RANKED) if size > 1 else 1 for size in step.size])
    slots = [min(side + size - 1, length + 1) for side, size, length in zip(tile, step.size, source, strict=True)]
    count = math.prod(slots)
    bins = max(2**RADIX_BITS, 4 * math.isqrt(count) + 8)
    buffers = [count * channels, math.prod(tile) * channels, count + 1, count, count, bins, *slots, 6]
    return _layout("rank", FLOAT64, tile, buffers, 0)


def _layout(method: str, work: Type, tile: Shape | list[int], buffers: list[int], taps: int) -> Layout:
    """Each buffer ends with room for a vector, so that no loop needs a remainder."""
    lanes = VECTOR_BYTES // work.itemsize
    starts = accumulate(((-(-count // lanes) + 1) * lanes for count in buffers), initial=0)
    return Layout(method, work, tuple(tile), tuple(starts), taps)
