"""The integral tables of a stack of windows, on a GPU. `_cpu` offers the same names."""

from pathlib import Path

import numpy as np

from surefoot.haar.models import FLAT
from surefoot.runtime.arrays import Array
from surefoot.runtime.cuda import BLOCK, CudaCall
from surefoot.runtime.kernels import Kernel, structure

BUNCH = 4  # windows whose tables are interleaved, so that one load serves all
BUNCHES_PER_THREAD = 8
TABULATE_BLOCK = 32  # There are few windows: small blocks spread them over the multiprocessors.

_FILE = Path(__file__).with_name("values.cu")
_CONSTANTS = {"BUNCHES_PER_THREAD": BUNCHES_PER_THREAD}
TABULATE = Kernel(_FILE, "tabulate", constants=_CONSTANTS)
EVALUATE = Kernel(_FILE, "evaluate", constants=_CONSTANTS)


class Tables:
    """Room for `count` windows, in whole bunches."""

    def __init__(self, call: CudaCall, count: int, height: int, width: int) -> None:
        self.call, self.sums = call, call.empty((count // BUNCH, height + 1, width + 1, BUNCH), np.int32)
        self.argument = structure("Qii", self.sums.data.ptr, height + 1, width + 1)

    def fill(self, windows: Array, first: int, scales: Array) -> None:
        """From the start of a bunch on. `scales`, unless None, has an element for every window of the tables."""
        arguments = windows, np.int64(len(windows)), np.int64(first), self.argument, scales, np.float64(FLAT)
        self.call.launch(TABULATE, len(windows) + BUNCH, *arguments, block=TABULATE_BLOCK)

    def evaluate(self, grids: Array, values: Array, *, balanced: bool) -> None:
        """Fill int32 [windows, features], whose rows may lie apart. `balanced` doubles the middle of three cells."""
        (count, features), pitch = values.shape, values.strides[0] // 4
        blocks = -(-features // BLOCK) * -(-count // (BUNCH * BUNCHES_PER_THREAD))
        target = np.uint64(values.data.ptr), *map(np.int64, (pitch, count, features))
        self.call.launch(EVALUATE, blocks * BLOCK, self.argument, grids, np.int32(balanced), *target)
