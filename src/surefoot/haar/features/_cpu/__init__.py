"""The integral tables of a stack of windows, on the CPU. `_gpu` offers the same names."""

from functools import partial

import numpy as np

from surefoot.haar.features._cpu import kernels
from surefoot.runtime.arrays import HostArray, address
from surefoot.runtime.call import Call
from surefoot.runtime.simd.rows import EDGE

BUNCH = EDGE  # windows that are computed at once
LEAST_WORK = 2**16  # pixels or values that are worth a thread


class Tables:
    """Room for `count` windows, in whole bunches."""

    def __init__(self, call: Call, count: int, height: int, width: int) -> None:
        self.call, self.sums = call, call.empty((height + 1, width + 1, count), np.int32)
        self.argument = kernels.Tables(address(self.sums), *self.sums.shape)

    def fill(self, windows: HostArray, first: int, scales: HostArray | None) -> None:
        """From the start of a bunch on. `scales`, unless None, has an element for every window of the tables."""
        given = address(windows), len(windows), first, self.argument, 0 if scales is None else address(scales)
        least = LEAST_WORK // (BUNCH * windows[0].size)
        self.call.spread(partial(kernels.tabulate, *given), -(-len(windows) // BUNCH), least=least)

    def evaluate(self, grids: HostArray, values: HostArray, *, balanced: bool) -> None:
        """Fill int32 [windows, features], whose rows may lie apart. `balanced` doubles the middle of three cells."""
        given = self.argument, address(grids), balanced, address(values), values.strides[0] // 4, len(values)
        self.call.spread(partial(kernels.evaluate, *given), len(grids), least=LEAST_WORK // len(values))
