"""Starts: taken from a guide, or found by FFT cross-correlation."""

from pathlib import Path

import numpy as np

from surefoot.dic import rules
from surefoot.dic._gpu.planes import Planes
from surefoot.dic.matches import START_WORDS, Guide
from surefoot.dic.points import Grid
from surefoot.runtime.arrays import Array
from surefoot.runtime.cuda import WARP, CudaCall
from surefoot.runtime.kernels import Kernel, structure, view

BLOCK = 128

_FILE, _CONSTANTS = Path(__file__).with_name("search.cu"), rules.FOR_CUDA | {"BLOCK": BLOCK}
GUIDE_STARTS = Kernel(_FILE, "guide_starts", constants=_CONSTANTS)
SEARCH = Kernel(_FILE, "search", constants=_CONSTANTS)


def guided_starts(call: CudaCall, grid: Grid, guide: Guide) -> Array:
    starts = call.empty((*grid.shape, START_WORDS), np.float32)
    with np.errstate(over="ignore"):
        warps = call.read(np.stack(guide.warps, dtype=np.float32))
    lattices = (structure("iiiii", each.x0, each.y0, each.step, *each.shape) for each in (grid, guide.lattice))
    call.launch(GUIDE_STARTS, grid.size, *lattices, warps, view(starts))
    return starts.reshape(-1, START_WORDS)


def search(call: CudaCall, planes: Planes, starts: Array, binning: int) -> Array:
    count, found = len(starts), call.empty(starts.shape, np.float32)
    images = view(planes.reference), view(planes.deformed), planes.origins
    call.launch(SEARCH, WARP * count, *images, starts, np.int32(count), np.int32(binning), found, block=BLOCK)
    return found
