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
LONGEST_FLOAT32_BLOCK = 256  # rows of a box that are summed one by one: they err by 2 ** -25 each, at worst
MOST_NETWORK_AREA = 81  # Past this, ranking a tile is faster than a network for each window.

ROW_BYTES = 2**13  # of a sweep's row: long enough for the prefetcher, and a few fit the first-level cache
HEIGHT = 64  # of a sweep's tile, at least
SIDES = 8  # windows that a sweep's tile spans, since the work on its surroundings is done twice
MOST_RING_BYTES = 2**25
TILE = 2**14  # elements of a padded tile: with its surroundings, it stays in the second-level cache
COLUMNS = 512  # elements of its row
LEAST_RANKED = 576  # pixels of the median's tile, short of which a sort's fixed costs tell
TAP_BYTES = 32  # of a kernel's tables, and of making them


class Layout(NamedTuple):
    method: str  # "sweep", "stencil", "network", "rank" or "bilateral"
    work: Type
    tile: Shape  # z, y, x
    starts: Shape  # of each buffer in a thread's scratch, and then its end; in elements of `work`
    taps: int


def needs(step: Step, source_shape: Shape, target_shape: Shape, threads: int) -> int:
    layout = choose(step, source_shape, target_shape, threads)
    workers = min(threads, tiles.count(target_shape[:4], (1, *layout.tile)))
    return workers * (layout.starts[-1] * layout.work.itemsize + ALIGNMENT) + layout.taps * TAP_BYTES


def choose(step: Step, source_shape: Shape, target_shape: Shape, threads: int) -> Layout:
    shape, channels = target_shape[1:4], target_shape[4]
    if isinstance(step, Median) and step.area > MOST_NETWORK_AREA:
        return _rank(step, source_shape[1:4], shape, channels)
    if isinstance(step, Dense | Median | Bilateral) or (isinstance(step, Extreme) and step.footprint is not None):
        return _padded(step, shape, channels)
    return _sweep(step, shape, channels, -(-threads // target_shape[0]))


def pitch(elements: int, work: Type) -> int:
    """From one slot of a ring to the next: an odd count of vectors, or all slots would fall in the same cache sets."""
    lanes = VECTOR_BYTES // work.itemsize
    return (-(-elements // lanes) | 1) * lanes


def _work(step: Step) -> Type:
    """float32, if the step allows it or it holds every value exactly."""
    if isinstance(step, Separable | Dense | Bilateral) or (isinstance(step, Sum) and step.source.kind == "f"):
        return FLOAT64 if isinstance(step, Sum) and max(step.size[:2]) > LONGEST_FLOAT32_BLOCK else step.work
    if isinstance(step, Sum | ByteMean | FixedGaussian):
        gain = 4**step.bits if isinstance(step, FixedGaussian) else step.area
        exact = gain * (kinds.limits(step.source)[1] + 1) <= EXACT_FLOAT32
        return FLOAT32 if exact and step.result != FLOAT64 else FLOAT64
    return FLOAT64 if step.source == FLOAT64 else FLOAT32


def _sweep(step: Step, shape: Shape, channels: int, threads: int) -> Layout:
    """The rings, a padded line, its partial results, and a row of the result."""
    work, (depth, height, width) = _work(step), step.size
    deep = depth > 1
    row = ROW_BYTES // work.itemsize // (4 if deep else 1)
    most = [SIDES * depth if deep else 1, max(SIDES * height, HEIGHT), max(SIDES * width, row // channels)]
    tile = list(tiles.even(shape, most))
    while True:
        slot = pitch(tile[2] * channels, work)
        rings = [(depth + 1) * tile[1] * slot if deep else 0, (height + 1) * slot]
        if sum(rings) * work.itemsize > MOST_RING_BYTES and max(tile[1:]) > 1:
            axis = 1 if tile[2] == 1 or (deep and tile[1] > tile[2]) else 2
        elif tiles.count(shape, tile) < threads and math.prod(tile) * channels > 2 * TILE:
            axis = max(range(3), key=lambda axis: (tile[axis] - 1) / step.size[axis])
        else:
            break
        tile[axis] = -(-tile[axis] // 2)
    line = (tile[2] + width - 1) * channels
    weighted = isinstance(step, Separable | FixedGaussian)
    taps = 2 * (depth + height) + width if weighted else 64
    return _layout("sweep", work, tile, [*rings, line, 0 if weighted else line, slot], taps)


def _padded(step: Step, shape: Shape, channels: int) -> Layout:
    """The tile with its surroundings, a row of results, and what the method wants besides."""
    work = _work(step)
    depth, height, _ = (size - 1 for size in step.size)
    width = min(shape[2], max(COLUMNS // channels, 64))
    tile = tiles.even(shape, (2 * depth, max(height, TILE // (width * channels * (1 + depth))), width))
    window = math.prod(side + size - 1 for side, size in zip(tile, step.size, strict=True)) * channels
    buffers, lanes = [window, tile[2] * channels], VECTOR_BYTES // work.itemsize
    if isinstance(step, Median):
        return _layout("network", work, tile, [*buffers, step.area * lanes], step.area * step.area.bit_length())
    if isinstance(step, Bilateral):
        return _layout("bilateral", work, tile, [*buffers, channels * lanes, window * (channels > 1)], step.area)
    return _layout("stencil", work, tile, buffers, step.area)


def _rank(step: Step, source: Shape, shape: Shape, channels: int) -> Layout:
    """The tile with its surroundings, or all of an axis that is shorter than that; its results; and the ranking."""
    least = round(LEAST_RANKED ** (1 / sum(size > 1 for size in step.size)))
    tile = tiles.even(shape, [max(size, least) if size > 1 else 1 for size in step.size])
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
