"""The stand-in for the `cupy` module: the names that surefoot and its tests use, and no others."""

from types import SimpleNamespace

import numpy as np

from tests.emulator import arrays, card, errors, memory, streams
from tests.emulator.arrays import asarray, ndarray
from tests.emulator.modules import RawModule

__all__ = ["RawModule", "asarray", "asnumpy", "cuda", "empty", "from_dlpack", "get_default_memory_pool", "ndarray"]

# Nothing that needs cuBLAS, cuFFT or cuSOLVER: surefoot's extras do not install them.
_FROM_NUMPY = """
    abs arange ascontiguousarray broadcast_to concatenate copyto count_nonzero cumsum flatnonzero full full_like
    isfinite isnan maximum minimum moveaxis nonzero ones sort sqrt stack sum where zeros zeros_like
"""

cuda = SimpleNamespace(
    Device=card.Device,
    Event=streams.Event,
    MemoryPointer=memory.MemoryPointer,
    MemoryPool=memory.MemoryPool,
    PinnedMemory=bytearray,
    PinnedMemoryPointer=memory.pinned_pointer,
    Stream=streams.Stream,
    get_allocator=memory.get_allocator,
    get_current_stream=lambda: streams.default,
    using_allocator=memory.using_allocator,
    compiler=SimpleNamespace(CompileException=errors.CompileException),
    driver=SimpleNamespace(CUDADriverError=errors.CUDADriverError),
    memory=SimpleNamespace(OutOfMemoryError=errors.OutOfMemoryError),
    runtime=SimpleNamespace(
        CUDARuntimeError=errors.CUDARuntimeError,
        deviceSynchronize=streams.default.synchronize,
        getDevice=lambda: 0,
        getDeviceCount=lambda: 1,
        getDeviceProperties=card.properties,
        memGetInfo=memory.memory_info,
        memsetAsync=streams.memset_async,
        memcpyAsync=streams.memcpy_async,
        memcpyDeviceToDevice=streams.DEVICE_TO_DEVICE,
        memcpyDeviceToHost=streams.DEVICE_TO_HOST,
        memcpyHostToDevice=streams.HOST_TO_DEVICE,
    ),
)


def empty(shape, dtype=float):
    return ndarray(shape, dtype)


def argsort(array):
    """Stable, and with CuPy's allocations: a copy of the keys, the result, and Thrust's buffers and tables."""
    keys, order = array.copy(), empty(array.shape, np.int64)
    empty(keys.nbytes + order.nbytes + array.size + 2048 * array.itemsize, np.uint8)
    order.set(np.argsort(keys.get(), kind="stable"))
    return order


def asnumpy(array):
    return array.get() if isinstance(array, ndarray) else np.asarray(array)


def from_dlpack(array):
    return array.__dlpack__()


def get_default_memory_pool():
    return memory.default_pool


def __getattr__(name):
    if name in _FROM_NUMPY.split():
        return arrays.on_device(getattr(np, name))
    raise AttributeError(f"the emulator has no cupy.{name}: add it to {__name__} if CuPy does")
