"""The CPU as a device."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import DTypeLike

from surefoot.runtime import host
from surefoot.runtime.arrays import Array, HostArray
from surefoot.runtime.call import Call, Device, Write
from surefoot.runtime.settings import Settings

STEPS_PER_THREAD = 2e8  # about half a second


class CpuDevice(Device):
    name = "cpu"
    gpu = None

    def steps_per_piece(self, threads: int) -> float:
        return STEPS_PER_THREAD * threads

    def free_bytes(self, enough: float = math.inf) -> int:
        return host.free_bytes()

    def begin(self, settings: Settings) -> Call:
        return CpuCall(self, settings)


class CpuCall(Call):
    def empty(self, shape: Sequence[int], dtype: DTypeLike) -> Array:
        self.charge(math.prod(shape) * np.dtype(dtype).itemsize)
        return np.empty(shape, dtype)

    def read(self, window: Array) -> Array:
        if window.flags.c_contiguous and window.flags.aligned and window.dtype.isnative:
            return window
        copy = self.empty(window.shape, window.dtype.newbyteorder("="))
        copy[...] = window
        return copy

    def fetch(self, array: Array) -> HostArray:
        return array

    def commit(self, writes: Sequence[Write]) -> Callable[[], None]:
        for target, values in writes:
            target[...] = values
        return lambda: None
