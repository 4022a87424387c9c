"""Turns a step into the tables of one of our kernels, and shares its tiles among threads."""

import math
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from surefoot.filters import kinds
from surefoot.filters._cpu import bilateral, methods, networks, ranks, stencils, sweeps, tiles
from surefoot.filters._cpu.methods import Layout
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
MOST_DIRECT = 7  # pixels along an axis of a box that are joined in one stage
LEAST_TASK = 2**16  # elements times taps that repay waking a thread

Launch = tuple[Callable[..., None], tuple[Any, ...]]  # a kernel, and its own arguments


def run(call: Call, step: Step, source: HostArray, target: HostArray, place: Place) -> None:
    layout, channels = methods.choose(step, source.shape, target.shape, call.threads), source.shape[4]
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
    kernel, arguments = _METHODS[layout.method](step, layout, channels, place)
    starts = np.array(layout.starts, np.int64)

    def work(first: int, stop: int) -> None:
        # Zeros, since what lies past the end of a row is computed too, and subnormal numbers would be slow.
        memory = np.zeros(layout.starts[-1] * layout.work.itemsize + methods.ALIGNMENT, np.uint8)
        skip = -memory.ctypes.data % methods.ALIGNMENT
        kernel(job, memory[skip : skip - methods.ALIGNMENT].view(layout.work), first, stop, starts, *arguments)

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
        return float(step.scale), -0.0, int(step.vector_elements - first_element)
    if isinstance(step, Sum | Separable | Dense):
        narrow = step.work == kinds.FLOAT32 and (step.scale != 1 or layout.work != step.work)
        return float(step.scale), -0.0, sys.maxsize if narrow else 0
    return 1.0, -0.0, 0


def _sign(step: Step) -> int:
    return (-1 if step.greatest else 1) if isinstance(step, Extreme) else 0


def _sweep(step: Step, layout: Layout, channels: int, place: Place) -> Launch:
    pitch, line = methods.pitch(layout.tile[2] * channels, layout.work), layout.starts[2]
    given = (np.ones(1), *step.taps) if isinstance(step, FixedGaussian) else getattr(step, "taps", None)
    shrink = math.prod(step.weights) if isinstance(step, Sum) else 1
    offsets: list[Any] = [np.empty(0, np.int64)]
    weights: list[Any] = [np.empty(0)]

    def add(places: Any, axis: int) -> int:
        offsets.append(places)
        weights.append(np.resize(given[axis] if given else 1.0, len(places)))
        if axis == 2 and not given:  # Pixels are weighed as they are first read, and partial sums are not.
            weights[-1][np.less(places, layout.starts[3])] = shrink
        return sum(map(len, offsets[:-1]))

    filtered = [
        size > 1 or (given and given[axis][0] != 1) or (axis == 2 and shrink != 1)
        for axis, size in enumerate(step.size)
    ]
    rings = []
    for axis, size in enumerate(step.size[:2]):
        if not filtered[axis]:
            first_tap = sweeps.UNFILTERED
        elif not given and size > MOST_DIRECT:
            first_tap = sweeps.BY_BLOCKS
        else:
            first_tap = add(np.arange(2 * size) % size * pitch, axis)
        rings.append(sweeps.Ring(int(size), first_tap, int(place.origin[axis] % size)))
    width = step.size[2]
    chain = (
        [(line + channels * np.arange(width), width)] if given else _doubling(width, channels, line, layout.starts[3])
    )
    stages = [(add(places, 2), len(places), (width - span) * channels) for places, span in chain if filtered[2]]
    taps = Taps(np.concatenate(offsets), np.concatenate(weights, dtype=layout.work), GROUP, _sign(step))
    return sweeps.sweep, (taps, np.array(stages, np.int64).reshape(-1, 3), *rings, pitch)


def _doubling(size: int, unit: int, pixels: int, partial: int) -> list[tuple[Any, int]]:
    """The taps and span of each stage of a box along x: a few of the last stage's results, and the pixels left over.

    Time and error grow with the logarithm of the size. Blocks would not, but along a row they cannot use vectors.
    """
    if size <= MOST_DIRECT:
        return [([pixels + unit * index for index in range(size)], size)]
    part = size // RADIX
    places = [partial + unit * part * index for index in range(RADIX)]
    places += [pixels + unit * index for index in range(RADIX * part, size)]
    return [*_doubling(part, unit, pixels, partial), (places, size)]


def _offsets(step: Step, layout: Layout, channels: int) -> HostArray:
    """Of the pixels of a window, in a padded tile."""
    _, height, width = (side + size - 1 for side, size in zip(layout.tile, step.size, strict=True))
    z, y, x = (np.arange(size, dtype=np.int64) * channels for size in step.size)
    return ((z[:, None, None] * height + y[:, None]) * width + x).ravel()


def _stencil(step: Dense | Extreme, layout: Layout, channels: int, place: Place) -> Launch:
    offsets = _offsets(step, layout, channels)
    if isinstance(step, Dense):
        return stencils.stencil, (
            Taps(offsets, step.kernel.astype(layout.work).ravel(), max(GROUP, int(step.size[2])), 0),
        )
    return stencils.stencil, (
        Taps(offsets[np.asarray(step.footprint).ravel()], np.empty(0, layout.work), 0, _sign(step)),
    )


def _bilateral(step: Bilateral, layout: Layout, channels: int, place: Place) -> Launch:
    offsets, weights = _offsets(step, layout, 1), step.weights.ravel()
    centre = int(offsets[step.anchor[1] * step.size[2] + step.anchor[2]])
    held = weights > 0
    taps = Taps(offsets[held] - centre, np.log2(weights[held] / weights.max()).astype(layout.work), 0, 0)
    sharpness = min(math.sqrt(math.log2(math.e) / 2) / step.sigma_color, float(np.finfo(layout.work).max))
    return bilateral.bilateral, (taps, centre, float(sharpness))


def _network(step: Step, layout: Layout, channels: int, place: Place) -> Launch:
    return networks.median, (_offsets(step, layout, channels), networks.comparisons(step.area))


def _rank(step: Step, layout: Layout, channels: int, place: Place) -> Launch:
    return ranks.median, (_triple(sorted((0, 2, 1), key=step.size.__getitem__)),)


_METHODS: dict[str, Callable[[Any, Layout, int, Place], Launch]] = {
    "sweep": _sweep,
    "stencil": _stencil,
    "bilateral": _bilateral,
    "network": _network,
    "rank": _rank,
}
