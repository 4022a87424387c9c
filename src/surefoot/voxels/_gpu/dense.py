"""Between dense arrays and leaves."""

import math

import numpy as np

from surefoot.runtime.arrays import Array, HostArray
from surefoot.runtime.cuda import BLOCK, WARP, CudaCall
from surefoot.runtime.kernels import structure
from surefoot.voxels._gpu import arguments
from surefoot.voxels._gpu.arguments import ROWS, kernel, target, zeros
from surefoot.voxels.cells import EDGE
from surefoot.voxels.tasks import Criterion, Field
from surefoot.voxels.topology import Index

SURVEY_DENSE = kernel("dense.cu", "survey_dense")
CUT_LEAVES = kernel("dense.cu", "cut_leaves")
DENSIFY = kernel("dense.cu", "densify")


def survey_dense(
    call: CudaCall, window: Array, criterion: Criterion, touched: Array, flat: Array, firsts: Array
) -> float:
    """Say what each cell of a (z, y, x) or (z, y, x, 3) window is to become, and return the least finite value.

    `flat` and `firsts` have an item for each cell. `touched` has one more on every side, and starts as zeros. Without
    a threshold, or a finite value, the result is infinity.
    """
    lowest, (deep, down, across) = zeros(call, (1,), np.uint64), flat.shape
    blocks = deep * down * math.ceil(across * EDGE / WARP)
    given = _window(window, criterion), touched, flat, target(firsts, window.shape[3:]), lowest
    call.launch(SURVEY_DENSE, BLOCK * blocks, *given)
    depth = int(call.fetch(lowest)[0])
    return float(np.uint64(depth if depth >> 63 else 2**63 - 1 - depth).view(np.float64)) if depth else math.inf


def cut_leaves(
    call: CudaCall, window: Array, criterion: Criterion, corners: Array, places: Array, out: Array, masks: Array
) -> None:
    """The leaves at int32 `corners` (x, y, z) of a window: into int64 `places` of `out` and `masks`, or in order.

    On a GPU alone, keys may stand for the corners.
    """
    where = *((None, corners) if corners.ndim == 1 else (corners, None)), np.int32(len(corners)), places
    given = _window(window, criterion), *where, target(out, out.shape[4:]), masks
    call.launch(CUT_LEAVES, ROWS * len(corners), *given)


def densify(call: CudaCall, source: Field, corner: Index, out: Array) -> None:
    """Fill ``out[z, y, x]`` from the voxel `corner` on: with values; or, if it is bool, with activity."""
    depth, height, width = out.shape[:3]
    down, deep = (-(-(start % EDGE + size) // EDGE) for start, size in zip(corner[1:], (height, depth), strict=True))
    to = structure("Qii", out.data.ptr, 0, 0) if out.dtype == bool else target(out, out.shape[3:])
    box = structure("iiiiii", *corner, width, height, depth)
    call.launch(DENSIFY, deep * down * width, *arguments.field(source), box, to)


def _window(window: Array, criterion: Criterion) -> HostArray:
    background, tolerance, threshold = criterion
    how = *arguments.three(background), tolerance, threshold or 0
    sizes = *window.shape[2::-1], math.prod(window.shape[3:]), threshold is not None
    return structure("Qqiidddddiiiii", *arguments.numbers(window), *how, *sizes)
