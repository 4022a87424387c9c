"""One piece of a filter on a GPU."""

import math
from collections.abc import Iterator

import numpy as np

from surefoot.filters._gpu import fast, general, stages, tiles
from surefoot.filters._gpu.general import convert
from surefoot.filters._gpu.planes import Planes
from surefoot.filters._gpu.stages import Stage
from surefoot.filters.layouts import Layout
from surefoot.filters.steps import Place, Step, Triple
from surefoot.runtime.cuda import CudaCall
from surefoot.runtime.kernels import Launch

__all__ = [
    "Planes",
    "at_once",
    "convert",
    "convert_needs",
    "needs",
    "run",
]

Shape = tuple[int, ...]


def at_once(step: Step, source: Layout, target: Layout) -> Launch | None:
    return fast.launch_for(tiles.Job(step, source, target, Place((0, 0, 0), (0, 0, 0))))


def needs(step: Step, source: Shape, target: Shape, threads: int) -> int:
    staged = list(_shapes(step, source, target))
    between = sum(math.prod(shape) * stage.step.result.itemsize for stage, shape in staged[:-1])
    return between + max((general.needs(stage.step, shape) for stage, shape in staged if not stage.fast), default=0)


def convert_needs(shape: Shape, threads: int) -> int:
    return 0


def run(call: CudaCall, step: Step, source: Planes, target: Planes, place: Place) -> None:
    staged = list(_shapes(step, source.shape, target.shape))
    filtered = {axis for axis, size in enumerate(step.size) if size > 1}
    # Along any other axis, the source is cut to the target's box at once.
    sides = [slice(at, at + size) for at, size in zip(place.corner, target.shape[1:4], strict=True)]
    source = source[:, *(slice(None) if axis in filtered else side for axis, side in enumerate(sides))]
    for count, (stage, shape) in enumerate(staged, 1):
        to = target if count == len(staged) else Planes.empty(call, shape, stage.step.result)
        z, y, x = (at if axis in filtered and axis in stage.axes else 0 for axis, at in enumerate(place.corner))
        with call.scratch():
            _run_stage(call, stage, source, to, (z, y, x), place.origin)
        source = to


def _shapes(step: Step, source: Shape, target: Shape) -> Iterator[tuple[Stage, Shape]]:
    """Each stage, and the shape of its result."""
    shape = [source[at] if 1 <= at <= 3 and step.size[at - 1] > 1 else target[at] for at in range(5)]
    for stage in stages.of(step, source[4]):
        for axis in stage.axes:
            shape[axis + 1] = target[axis + 1]
        yield stage, tuple(shape)


def _run_stage(call: CudaCall, stage: Stage, source: Planes, target: Planes, corner: Triple, origin: Triple) -> None:
    if not stage.fast:
        general.run(call, stage.step, source, target, Place(corner, origin))
        return
    job = tiles.Job(stage.step, source.layout, target.layout, Place(corner, origin))
    if stage.turned:
        job = tiles.Job(stage.step, _turned(job.source), _turned(job.target), Place((0, corner[0], 0), origin))
    launch = fast.launch_for(job)
    assert launch
    call.device.start(launch, np.uint64(source.address), np.uint64(target.address))


def _turned(layout: Layout) -> Layout:
    """With z and y swapped, and the channels as columns."""
    (batch, depth, rows, columns, channels), (outer, slab, pitch) = layout
    return Layout((batch, rows, depth, columns * channels, 1), (outer, pitch, slab))
