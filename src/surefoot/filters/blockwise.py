"""A plan, block by block: lazily on Dask, on a cluster's workers, or into a Zarr array. The bits are the whole's."""

import math
import os
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from typing import Any

import numpy as np

from surefoot.filters import kinds
from surefoot.filters.plans import Plan
from surefoot.filters.streaming import Part, Stream
from surefoot.filters.windows import Window
from surefoot.io import graphs, outputs, zarrs
from surefoot.io.volumes import Volume
from surefoot.runtime import arrays, blocks, boxes, extras, progress, settings, tasks
from surefoot.runtime.arrays import Array, HostArray
from surefoot.runtime.blocks import Block, Blocks
from surefoot.runtime.entry import open_call
from surefoot.runtime.errors import InputError

Planning = Callable[[], Plan]  # A plan holds compiled kernels, so each process makes its own.


def is_wanted(image: Any, out: Any) -> bool:
    on_workers = isinstance(image, Volume) and tasks.connected.get() is not None
    return on_workers or blocks.is_dask(image) or zarrs.is_array(image) or zarrs.is_array(out) or zarrs.is_named(out)


def apply(planning: Planning, image: Any, out: Any) -> Any:
    plan = planning()
    if "bfloat16" in (plan.subject.kind, plan.result_kind):
        raise InputError("Dask and Zarr arrays are not filtered as bfloat16: convert to float32, or pass that dtype")
    source = zarrs.Stored(image) if zarrs.is_array(image) else image
    shape, dtype = plan.subject.shape, kinds.storage(plan.result_kind)
    if out is None and not isinstance(source, Volume):
        return _lazy(planning, source, None)
    if blocks.is_dask(source) and not zarrs.is_named(out):
        raise InputError("out of a Dask array must be a .zarr path: or leave it out, and store the result with Dask")
    with ExitStack() as stack:
        if zarrs.is_named(out):
            target: Any = stack.enter_context(zarrs.create(out, shape, dtype, plan.subject.axes))
        elif isinstance(out, str | os.PathLike):
            target = stack.enter_context(outputs.create(out, shape, dtype, plan.subject.axes))
        else:
            target = _array_for(source, out, shape, dtype)
        if blocks.is_dask(source) and all(shape):
            _lazy(planning, source, target.write_grain).store(target, lock=False)
        elif all(shape):
            _fill(planning, source, target)
    return target if out is None else out


def _array_for(source: Any, out: Any, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Any:
    if out is None:
        with settings.using(device="cpu"), open_call() as call:
            call.check_result(math.prod(shape) * dtype.itemsize, "pass out= a .zarr, .tif or .npy path")
        return np.empty(shape, dtype)
    target = zarrs.Stored(out) if zarrs.is_array(out) else out
    if not (target.flags.writeable if isinstance(target, np.ndarray) else zarrs.is_array(out) and not target.read_only):
        raise InputError("out is read-only, or not on the host: pass a writable NumPy or Zarr array, or a path")
    if target.shape != shape or target.dtype != dtype:
        raise InputError(f"out is {target.dtype} {target.shape}: it must be {dtype} {shape}")
    if isinstance(target, zarrs.Stored) and target.is_same(source):
        raise InputError("out is the Zarr array that the image is read from: choose another")
    return target


def _blocks(plan: Plan, source: Any, write_grain: tuple[int, ...] | None) -> Blocks:
    """A block is whole chunks of a Zarr result, so that no two tasks write the same."""
    shape, reach = plan.subject.shape, dict(zip("zyx", plan.reach, strict=True))
    halos, wrap = [reach.get(axis, 0) for axis in plan.subject.axes], plan.steps[0].border == "wrap"
    if plan.channels > 1:  # A halo as long as the axis keeps a pixel's channels together.
        halos[plan.subject.axes.index("c")] = plan.channels
    if blocks.is_dask(source) and not write_grain:
        return Blocks(source.chunks, halos, wrap=wrap)
    read_grain = source.chunksize if blocks.is_dask(source) else getattr(source, "grain", (1,) * len(shape))
    grain = [side * -(-read // side) for read, side in zip(read_grain, write_grain or [1] * len(shape), strict=True)]
    itemsize = max(plan.subject.native.itemsize, kinds.storage(plan.result_kind).itemsize)
    return Blocks.of_grains(shape, itemsize, grain, halos, wrap=wrap)


def _lazy(planning: Planning, source: Any, write_grain: tuple[int, ...] | None) -> Any:
    dask_array, plan = extras.cluster("dask.array"), planning()
    cut, dtype = _blocks(plan, source, write_grain), kinds.storage(plan.result_kind)
    options = {"chunks": cut.chunks, "dtype": dtype, "name": f"surefoot-filter-{os.urandom(16).hex()}"}
    if blocks.is_dask(source):
        meta = dask_array.utils.meta_from_array(source, dtype=dtype)
        chunk = _Chunk(partial(_checked_and_filtered, planning, graphs.folders_of(source)), cut)
        return cut.windows_of(source).map_blocks(chunk, meta=meta, **options)
    meta = np.empty((0,) * source.ndim, dtype)
    return dask_array.map_blocks(_Chunk(partial(_read_and_filtered, planning, source), cut), meta=meta, **options)


class _Chunk:
    """Dask tells a function which block it is at, if it has the parameter `block_id`."""

    def __init__(self, function: Callable[..., Array], cut: Blocks) -> None:
        self._task, self._cut = tasks.Task(function), cut

    def __call__(self, *window: Array, block_id: tuple[int, ...] = ()) -> Array:
        return self._task(self._cut[block_id], *window)


def _fill(planning: Planning, source: Any, target: Any) -> None:
    """Workers read what is on disk, and write a Zarr folder. Any other result is written here."""
    on_disk = isinstance(source, Volume) or bool(getattr(source, "files", ()))
    cut = _blocks(planning(), source, getattr(target, "write_grain", None))
    direct = target if isinstance(target, zarrs.Stored) and target.files else None
    work = partial(_written, planning, source, direct)
    results = tasks.spread(work, cut, large=direct is None, here=not on_disk)
    with progress.reporting() as report, closing(results):
        for block, values in zip(cut, progress.counted(report, "filtering", results, len(cut)), strict=True):
            if direct is None:
                target[block.box] = values


def _written(planning: Planning, source: Any, target: zarrs.Stored | None, block: Block) -> HostArray | None:
    values = arrays.to_numpy(_read_and_filtered(planning, source, block))
    if target is None:
        return values
    target[block.box] = values
    return None


def _read_and_filtered(planning: Planning, source: Any, block: Block) -> Array:
    if not (window := Window(block.window, tuple(source.shape))).wraps:
        return _filtered(planning, block, source[block.window])
    parts = [(inside, arrays.to_numpy(source[outside])) for inside, outside in window.parts()]
    joined = np.empty(boxes.shape_of(block.window), parts[0][1].dtype)
    for inside, values in parts:
        joined[inside] = values
    return _filtered(planning, block, joined)


def _checked_and_filtered(planning: Planning, folders: list[graphs.Folder], block: Block, window: Array) -> Array:
    graphs.check_chunk(folders, block, planning().subject.kind, window)
    return _filtered(planning, block, window)


def _filtered(planning: Planning, block: Block, window: Array) -> Array:
    plan = planning()
    with open_call(window) as call:
        source = call.accept("image", window)
        with call.result(boxes.shape_of(block.box), kinds.storage(plan.result_kind)) as result:
            part = Part(boxes.within(block.box, block.window), tuple(side.start for side in block.window))
            Stream(call, plan, source, result, part).run()
        return call.give(result)
