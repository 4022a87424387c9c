"""Turns a step into the tables of one of our kernels, and shares its tiles among threads."""

import math
import sys
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from surefoot.filters import kinds
from surefoot.filters._cpu import bilateral, layouts, medians, stencils, tiles
from surefoot.filters._cpu.layouts import Layout
from surefoot.filters._cpu.rows import Image, Job
from surefoot.filters._cpu.stencils import Taps
from surefoot.filters.steps import (
    BORDERS,
    MEAN_SHIFT,
    Bilateral,
    ByteMean,
    Dense,
    Extreme,
    FixedGaussian,
    Place,
    Separable,
    Step,
    Sum,
)
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.call import Call

GROUP = 128  # taps that are summed by themselves first, so that the error of a long sum stays small
RADIX = 4  # partial results that a stage of a box joins
MOST_DIRECT = 7  # pixels that the first stage joins
LEAST_TASK = 2**16  # elements times taps that repay waking a thread

Launch = tuple[Callable[..., None], tuple[Any, ...]]  # a kernel, and its own arguments


def run(call: Call, step: Step, source: HostArray, target: HostArray, place: Place) -> None:
    layout, channels = layouts.choose(step, source.shape, target.shape), source.shape[4]
    job = Job(
        _image(source),
        _image(target),
        channels,
        _triple(corner - anchor for corner, anchor in zip(place.corner, step.anchor, strict=True)),
        _triple(step.size),
        _triple(layout.tile),
        BORDERS.index(step.border),
        float(step.value),
        *_scaling(step, layout, int(place.origin[2]) * channels),
    )
    kernel, arguments = _METHODS[layout.method](step, layout, channels)
    starts = np.array(layout.starts, np.int64)

    def work(first: int, stop: int) -> None:
        # Zeros, since what lies past the end of a row is computed too, and subnormal numbers would be slow.
        memory = np.zeros(layout.starts[-1] * layout.work.itemsize + layouts.ALIGNMENT, np.uint8)
        skip = -memory.ctypes.data % layouts.ALIGNMENT
        kernel(job, memory[skip : skip - layouts.ALIGNMENT].view(layout.work), first, stop, starts, *arguments)

    least = LEAST_TASK // (math.prod(layout.tile) * channels) if layout.method == "sweep" else 1
    call.spread(work, tiles.count(target.shape[:4], (1, *layout.tile)), least=max(least, 1))


def _triple(values: Any) -> tuple[int, int, int]:
    """Of Python's integers: any others would compile the kernel anew."""
    z, y, x = map(int, values)
    return z, y, x


def _image(array: HostArray) -> Image:
    strides = (*_triple(array.strides[:3]), array.shape[4] * array.itemsize)
    return Image(array.ctypes.data, kinds.NATIVE.index(array.dtype), strides, _triple(array.shape[1:4]))


def _scaling(step: Step, layout: Layout, first_element: int) -> tuple[float, float, int]:
    """A job's scale, bias and narrow elements. A bias under half the spacing of the scaled sums settles their ties."""
    if isinstance(step, FixedGaussian):
        return 0.25**step.bits, 0.25**step.bits / 2, 0
    if isinstance(step, ByteMean) and step.multiplier:
        unit = 0.5**MEAN_SHIFT
        return float(step.multiplier * unit), float((step.offset * step.multiplier + 0.5) * unit - 0.5), 0
    if isinstance(step, ByteMean):
        return float(1 / step.area), -0.0, int(step.vector_elements - first_element)
    if isinstance(step, Sum | Separable | Dense):
        narrow = step.work == kinds.FLOAT32 and (step.scale != 1 or layout.work != step.work)
        return float(step.scale), -0.0, sys.maxsize if narrow else 0
    return 1.0, -0.0, 0


def _sign(step: Step) -> int:
    return (-1 if step.greatest else 1) if isinstance(step, Extreme) else 0


def _sweep(step: Step, layout: Layout, channels: int) -> Launch:
    pitch = layouts.pitch(layout.tile[2] * channels)
    given = (
        step.taps
        if isinstance(step, Separable)
        else (np.ones(1), *step.taps)
        if isinstance(step, FixedGaussian)
        else ()
    )
    offsets: list[Any] = [np.empty(0, np.int64)]
    weights: list[Any] = [np.empty(0)]
    stages: list[tuple[int, int, int]] = []
    ends = []
    for axis, unit in enumerate((pitch * layout.tile[1], pitch, channels)):
        size, start = step.size[axis], layout.starts[axis]
        if not given:
            chain = _doubling(size, unit, start, layout.starts[3])
        else:
            chain = [(start + unit * np.arange(size), size)] if size > 1 or given[axis][0] != 1 else []
        for places, span in chain:
            first = stages[-1][1] if stages else 0
            stages.append((first, first + len(places), (size - span) * unit))
            offsets.append(places)
            weights.append(given[axis] if given else np.ones(len(places)))
        ends.append(len(stages))
    taps = Taps(np.concatenate(offsets), np.concatenate(weights, dtype=layout.work), GROUP, _sign(step))
    return stencils.sweep, (taps, np.array(stages, np.int64).reshape(-1, 3), tuple(ends), pitch)


def _doubling(size: int, unit: int, pixels: int, partial: int) -> list[tuple[Any, int]]:
    """The taps and the span of each stage of a box: a few of the last stage's results, and the pixels left over.

    The order of a sum is the same at every position, and its error grows with the logarithm of the size, as its time
    does. A running sum would depend on where it began, and carry a NaN on.
    """
    if size <= MOST_DIRECT:
        return [([pixels + unit * index for index in range(size)], size)] if size > 1 else []
    part = size // RADIX
    places = [partial + unit * part * index for index in range(RADIX)]
    places += [pixels + unit * index for index in range(RADIX * part, size)]
    return [*_doubling(part, unit, pixels, partial), (places, size)]


def _offsets(step: Step, layout: Layout, channels: int) -> HostArray:
    """Of the pixels of a window, in a padded tile."""
    _, height, width = (side + size - 1 for side, size in zip(layout.tile, step.size, strict=True))
    z, y, x = (np.arange(size, dtype=np.int64) * channels for size in step.size)
    return ((z[:, None, None] * height + y[:, None]) * width + x).ravel()


def _stencil(step: Dense | Extreme, layout: Layout, channels: int) -> Launch:
    offsets = _offsets(step, layout, channels)
    if isinstance(step, Dense):
        return stencils.stencil, (Taps(offsets, step.kernel.astype(layout.work).ravel(), int(step.size[2]), 0),)
    return stencils.stencil, (
        Taps(offsets[np.asarray(step.footprint).ravel()], np.empty(0, layout.work), 0, _sign(step)),
    )


def _bilateral(step: Bilateral, layout: Layout, channels: int) -> Launch:
    offsets, weights = _offsets(step, layout, 1), step.weights.ravel()
    centre = int(offsets[step.anchor[1] * step.size[2] + step.anchor[2]])
    held = weights > 0
    taps = Taps(offsets[held] - centre, np.log2(weights[held] / weights.max()).astype(layout.work), 0, 0)
    sharpness = min(math.sqrt(math.log2(math.e) / 2) / step.sigma_color, float(np.finfo(layout.work).max))
    return bilateral.bilateral, (taps, centre, float(sharpness))


def _network(step: Step, layout: Layout, channels: int) -> Launch:
    return medians.network, (_offsets(step, layout, channels), _comparisons(step.area))


@cache
def _comparisons(count: int) -> HostArray:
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


def _rank(step: Step, layout: Layout, channels: int) -> Launch:
    return medians.rank, (_triple(sorted((0, 2, 1), key=step.size.__getitem__)),)


_METHODS: dict[str, Callable[[Any, Layout, int], Launch]] = {
    "sweep": _sweep,
    "stencil": _stencil,
    "bilateral": _bilateral,
    "network": _network,
    "rank": _rank,
}
