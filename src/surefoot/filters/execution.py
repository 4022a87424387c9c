"""Applying a plan to whatever the user brings: any library's array or a volume on disk, into an array or a file."""

import math
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from surefoot.filters import _cpu, _gpu, blockwise, kinds, layouts
from surefoot.filters.plans import Plan, Planner, plan_for
from surefoot.filters.steps import OPERATIONS_PER_STEP
from surefoot.filters.streaming import Stream
from surefoot.io import graphs, outputs, zarrs
from surefoot.io.paths import as_path
from surefoot.io.unpacking import unpacked
from surefoot.io.volumes import Volume
from surefoot.runtime import arrays, blocks, direct
from surefoot.runtime import axes as axis_names
from surefoot.runtime.arrays import Array
from surefoot.runtime.direct import GpuJob, HostJob, Strides
from surefoot.runtime.entry import open_call
from surefoot.runtime.errors import InputError

Job = TypeVar("Job")


def apply(planner: Planner, options: tuple[Any, ...], image: Any, axes: Any, out: Any) -> Array:
    arrays.check_usable("image", image, reader="read_image or open_volume")
    if not hasattr(image, "dtype"):
        image = arrays.host_array("image", image)
    elif axes is None and isinstance(image, Volume):
        cure = axis_names.suggestion(image.shape)
        raise InputError(f"a stack on disk may be a volume or a series of images: {cure}")
    plain = type(image) is np.ndarray or type(image) in arrays.CUPY_TYPES  # Some calls take only microseconds.
    if not (plain and (out is None or type(out) is type(image))) and blockwise.is_wanted(image, out):
        blocks.check_known("image", image)
        _protect_files(zarrs.Stored(image) if zarrs.is_array(image) else image, out)
        return blockwise.apply(partial(plan_for, planner, options, image.shape, image.dtype, axes), image, out)
    plan = plan_for(planner, options, image.shape, image.dtype, axes)
    if plan.is_one_step:
        if type(image) is np.ndarray:
            result = direct.on_cpu(_host_job, plan, image, out)
        else:
            result = direct.on_gpu(_gpu_job, plan, image, out)
        if result is not None:
            return result
    if "bfloat16" in (plan.subject.kind, plan.result_kind):
        return _through_bits(plan, image, out)
    return _in_pieces(plan, image, out)


def _kept_with_plan(work_out: Callable[..., Job]) -> Callable[..., Job]:
    """A cache that goes with the plan, which may hold a large kernel."""

    def kept(plan: Plan, *layout: Any) -> Job:
        if layout not in plan.jobs:
            plan.jobs[layout] = work_out(plan, *layout)
        return plan.jobs[layout]

    return kept


@_kept_with_plan
def _host_job(plan: Plan) -> HostJob | None:
    if plan.subject.axes not in ("yx", "yxc") or plan.order != plan.subject.axes:
        return None
    return _cpu.at_once(plan.steps[0], plan.subject.length("y"), plan.subject.length("x"), plan.channels)


@_kept_with_plan
def _gpu_job(plan: Plan, source_strides: Strides, target_strides: Strides | None) -> GpuJob | None:
    step, shape = plan.steps[0], plan.subject.shape
    target_strides = target_strides or layouts.contiguous_strides(shape, step.result.itemsize)
    source, target = (
        layouts.of(plan, plan.ordered(shape), plan.ordered(strides), dtype.itemsize)
        for strides, dtype in ((source_strides, step.source), (target_strides, step.result))
    )
    if not source or not target or layouts.is_too_long(source.shape):
        return None
    launch = _gpu.at_once(step, source, target)
    return launch and GpuJob(launch, step.result, math.prod(source.shape[:4]) * plan.operations / OPERATIONS_PER_STEP)


def _in_pieces(plan: Plan, image: Any, out: Any) -> Array:
    shape, dtype = plan.subject.shape, kinds.storage(plan.result_kind)
    with open_call(image, out) as call, ExitStack() as stack:
        source = image if isinstance(image, Volume) else call.accept("image", image)
        _protect_files(source, out)
        if isinstance(out, str | PathLike):
            result = stack.enter_context(outputs.create(out, shape, dtype, plan.subject.axes))
        else:
            if out is None and arrays.on_host(source):
                call.check_result(math.prod(shape) * dtype.itemsize, "pass out= a .tif or .npy file")
            result = stack.enter_context(call.result(shape, dtype, out))
        stream = Stream(call, plan, source, result)
        if stream.would_decode_often():
            folder = as_path(out).parent if isinstance(out, str | PathLike) else None
            stream = Stream(call, plan, stack.enter_context(unpacked(call, source, folder)), result)
        stream.run()
        return call.give(result) if out is None else out


def _protect_files(source: Any, out: Any) -> None:
    """A file is never replaced by the result of reading it; only a memory map may be its own `out`."""
    on_disk = isinstance(source, Volume | zarrs.Stored)
    if isinstance(out, str | PathLike):
        written: Path | None = as_path(out)
    else:
        written = arrays.mapped_file(out) if on_disk else None
    if written and written.exists():
        read = source.files if on_disk else [arrays.mapped_file(source)]
        read = [*read, *(folder.absolute for folder in graphs.folders_of(source))]
        # A Zarr array is a folder, and goes with all that is in it.
        places = (place for file in read if file and file.exists() for place in (file, *file.resolve().parents))
        if any(place.samefile(written) for place in places):
            raise InputError(f"out is {written}, which the image is read from: choose another name")


def _through_bits(plan: Plan, image: Any, out: Any) -> Array:
    source = kinds.as_bits(image) if plan.subject.kind == "bfloat16" else image
    if plan.result_kind != "bfloat16":
        return _in_pieces(plan, source, out)
    if out is None:
        bfloat16 = kinds.bfloat16_of(image)
        return _in_pieces(plan, source, None).view(bfloat16)
    if kinds.name_of(getattr(out, "dtype", None)) != "bfloat16" or not arrays.writable(out):
        raise InputError(
            "the result is bfloat16, so out must be a writable array of that type: or pass dtype='float32'"
        )
    arrays.check_usable("out", out)
    _in_pieces(plan, source, kinds.as_bits(out))
    return out
