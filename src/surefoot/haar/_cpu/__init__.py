"""Pixels as grey bytes, on the CPU. `_gpu` offers the same names."""

import numpy as np

from surefoot.haar import pixels
from surefoot.primitives import levels as mapping
from surefoot.runtime import jit
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.call import Call


def to_bytes(call: Call, values: HostArray, levels: mapping.Levels) -> HostArray:
    mapped = call.empty(values.shape, np.uint8)
    with call.host_scratch(mapping.host_bytes(values.size)):
        mapping.map_on_host(values, levels, mapped)
    return mapped


def to_grey(call: Call, colours: HostArray) -> HostArray:
    grey = call.empty(colours.shape[:3], np.uint8)
    _weigh(jit.read_only(colours.reshape(-1, colours.shape[3])), grey.reshape(-1))
    return grey


@jit.kernel
def _weigh(colours: HostArray, grey: HostArray) -> None:
    red, green, blue = pixels.LUMA
    for at in range(len(grey)):
        weighed = red * colours[at, 0] + green * colours[at, 1] + blue * colours[at, 2]
        grey[at] = (weighed + (1 << pixels.LUMA_BITS - 1)) >> pixels.LUMA_BITS
