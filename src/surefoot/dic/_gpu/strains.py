"""Strain on a grid."""

from pathlib import Path

import numpy as np

from surefoot.dic import rules
from surefoot.dic.tensors import COMPONENTS, MEASURES, MIN_BREADTH, MIN_POINTS
from surefoot.runtime import boxes
from surefoot.runtime.arrays import Array
from surefoot.runtime.boxes import Box
from surefoot.runtime.cuda import CudaCall
from surefoot.runtime.kernels import Kernel, view

COLUMN_SUMS = 8
STRAIN_BYTES = 9 + 4 * len(COMPONENTS) + 8 * COLUMN_SUMS

_FILE = Path(__file__).with_name("strain.cu")
_CONSTANTS = rules.FOR_CUDA | {"MIN_POINTS": MIN_POINTS, "MIN_BREADTH": MIN_BREADTH}
_CONSTANTS |= {measure.upper(): code for code, measure in enumerate(MEASURES)}
FIND_WALLS = Kernel(_FILE, "find_walls", constants=_CONSTANTS)
SUM_COLUMNS = Kernel(_FILE, "sum_columns", constants=_CONSTANTS)
FIT_PLANES = Kernel(_FILE, "fit_planes", constants=_CONSTANTS)


def find_walls(call: CudaCall, u: Array, v: Array, status: Array, box: Box, widest: int) -> Array:
    """The statuses of `box`, with CRACK in each gap of up to `widest` steps across which the displacement jumps."""
    walled = call.empty(boxes.shape_of(box), np.uint8)
    place = np.array([box[0].start, box[1].start, widest], np.int32)
    call.launch(FIND_WALLS, walled.size, view(u), view(v), view(status), *place, view(walled))
    return walled


def fit_strain(
    call: CudaCall, u: Array, v: Array, status: Array, box: Box, half: int, spacing: tuple[float, float], measure: str
) -> Array:
    """The components at the points of `box`, from the rest of the arrays around it."""
    rows, columns = boxes.shape_of(box)
    tall = call.empty((rows, u.shape[1], COLUMN_SUMS), np.float64)
    values = call.empty((len(COMPONENTS), rows, columns), np.float32)
    field, (dx, dy) = [view(array) for array in (u, v, status)], np.array(spacing)
    top, left, reach, code = np.array([box[0].start, box[1].start, half, MEASURES.index(measure)], np.int32)
    call.launch(SUM_COLUMNS, rows * u.shape[1], *field, top, reach, dy, view(tall))
    call.launch(FIT_PLANES, rows * columns, *field, view(tall), top, left, reach, dx, dy, code, view(values[0]))
    return values
