"""Marching cubes, for the cells at some keys."""

from pathlib import Path
from typing import Any

import numpy as np

from surefoot.runtime.arrays import Array
from surefoot.runtime.cuda import WARP, CudaCall
from surefoot.runtime.kernels import Kernel, structure
from surefoot.voxels._gpu import arguments
from surefoot.voxels.contours import cases, tasks
from surefoot.voxels.contours.tasks import Contour, Numbering
from surefoot.voxels.tasks import Field

WARPS = 4  # in a block

_SHARED = {"WARPS": WARPS, "CASE_BYTES": cases.CASE_BYTES, "RANK_SHIFT": tasks.RANK_SHIFT, "CLEARANCE": tasks.CLEARANCE}
COUNT, PLACE_VERTICES, LINK_FACES, MEASURE = (
    arguments.kernel(Path(__file__).with_suffix(".cu"), name, **_SHARED)
    for name in ("count", "place_vertices", "link_faces", "measure")
)


def count(call: CudaCall, field: Field, contour: Contour, keys: Array, counts: Array, taken: Array) -> None:
    """Each cell's int32 numbers of vertices and of faces, and whether it has either."""
    _launch(call, COUNT, field, contour, keys, counts, taken)


def place_vertices(
    call: CudaCall,
    field: Field,
    contour: Contour,
    keys: Array,
    starts: Array,
    first: int,
    vertices: Array,
    words: Array,
) -> None:
    """Each cell's words, and its vertices from its start on. `vertices` begins with number `first`."""
    _launch(call, PLACE_VERTICES, field, contour, keys, starts, np.int64(first), vertices, words)


def link_faces(
    call: CudaCall,
    field: Field,
    contour: Contour,
    keys: Array,
    starts: Array,
    first: int,
    faces: Array,
    numbering: Numbering,
) -> None:
    """Each cell's faces, likewise. The `numbering` covers its neighbours too."""
    numbered = structure("QQQq", *map(arguments.address, numbering), len(numbering.keys))
    _launch(call, LINK_FACES, field, contour, keys, starts, np.int64(first), faces, numbered)


def measure(call: CudaCall, field: Field, contour: Contour, keys: Array, shares: Array) -> None:
    """Each cell's float64 shares of the volume, in voxels, and of the area, in the world."""
    _launch(call, MEASURE, field, contour, keys, shares)


def _launch(call: CudaCall, kernel: Kernel, field: Field, contour: Contour, keys: Array, *more: Any) -> None:
    level, below, (low, high), clips, transform = contour
    table, matrix = call.device.constant(cases.table().tobytes()), transform.matrix[:3].ravel().tolist()
    how = structure(
        "Q" + 13 * "d" + 10 * "i", table, level, *matrix, *low, *high, below, clips, transform.mirrored, len(keys)
    )
    call.launch(kernel, WARP * len(keys), *arguments.field(field), how, keys, *more, block=WARP * WARPS)
