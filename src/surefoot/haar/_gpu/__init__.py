"""Pixels as grey bytes, on a GPU. `_cpu` offers the same names."""

from pathlib import Path

import numpy as np

from surefoot.haar.pixels import LUMA, LUMA_BITS
from surefoot.primitives._gpu import levels as mapping
from surefoot.primitives.levels import Levels
from surefoot.runtime.arrays import Array
from surefoot.runtime.cuda import CudaCall
from surefoot.runtime.kernels import Kernel

_CONSTANTS = dict(zip(("RED", "GREEN", "BLUE", "LUMA_BITS"), (*LUMA, LUMA_BITS), strict=True))
TO_GREY = Kernel(Path(__file__).with_name("grey.cu"), "to_grey", constants=_CONSTANTS)


def to_bytes(call: CudaCall, values: Array, levels: Levels) -> Array:
    mapped = call.empty(values.shape, np.uint8)
    mapping.to_bytes(call, values, levels, mapped.reshape(values.shape[0] * values.shape[1], -1))
    return mapped


def to_grey(call: CudaCall, colours: Array) -> Array:
    grey = call.empty(colours.shape[:3], np.uint8)
    call.launch(TO_GREY, grey.size, colours, np.int32(colours.shape[3]), grey, np.int64(grey.size))
    return grey
