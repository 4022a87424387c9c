"""The short way for a call that is one launch between arrays on a GPU, and so has no memory or pieces to plan."""

from collections.abc import Callable
from typing import Any, NamedTuple, cast

import numpy as np

from surefoot.runtime import arrays, discovery, settings
from surefoot.runtime.cuda import CudaDevice
from surefoot.runtime.kernels import Launch

Strides = tuple[int, ...]


class Whole(NamedTuple):
    """A launch that computes all of a result of its source's shape."""

    launch: Launch
    dtype: np.dtype[Any]
    steps: float  # as `Pass.steps` counts them, over all items


def run(prepare: Callable[[Any, Strides, Strides | None], Whole | None], key: Any, array: Any, out: Any) -> Any:
    """The result; or None if the call must take the long way, which also names whatever is wrong with it.

    `prepare` gets `key`, and the strides of the array and of `out`. It should be cached. For CuPy's arrays the kernel
    is only queued, on the current stream, as CuPy's own are.
    """
    if (gpu := arrays.gpu_index(array)) is None or (out is not None and arrays.gpu_index(out) != gpu):
        return None
    chosen = settings.current()
    if chosen.progress:
        return None
    device = cast(CudaDevice, discovery.choose(chosen.device, {gpu}))
    cupy = device.cupy
    try:
        with cupy.cuda.Device(gpu):
            source = device.adopt("image", array)
            target = None if out is None else device.adopt("out", out)
            whole = prepare(key, source.strides, None if target is None else target.strides)
            if whole is None or whole.steps > device.steps_per_piece(1) or source.data.ptr % source.itemsize:
                return None
            if target is None:
                target = cupy.empty(source.shape, whole.dtype)
            elif not (arrays.writable(out) and _can_take(target, source, whole.dtype)):
                return None
            device.start(whole.launch, source.data.ptr, target.data.ptr)
            if source is not array or (out is not None and target is not out):
                cupy.cuda.get_current_stream().synchronize()  # Another library does not know of our stream.
    except MemoryError:
        return None
    except device.errors as error:
        raise device.failure(error) from error
    for record in chosen.runs:
        record.device = device.name
        record.pieces += 1
    return arrays.like(target, array) if out is None else out


def _can_take(target: Any, source: Any, dtype: np.dtype[Any]) -> bool:
    if target.shape != source.shape or target.dtype != dtype or target.data.ptr % dtype.itemsize:
        return False
    return not arrays.spans_meet(source, source.data.ptr, target, target.data.ptr)
