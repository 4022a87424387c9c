"""Strain on a grid. The window is summed down each column, then across, so time grows only with its width."""

import numpy as np

from surefoot.dic import rules
from surefoot.dic.tensors import COMPONENTS, TENSOR_BYTES, slopes_of, strain_of
from surefoot.runtime import boxes, jit
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.boxes import Box
from surefoot.runtime.call import Call

_SCRATCH = 8 * (12 + 7) + TENSOR_BYTES
STRAIN_BYTES = 9 + 4 * len(COMPONENTS) + _SCRATCH
LEAST_POINTS = 2**13  # for one thread


def fit_strain(
    call: Call,
    u: HostArray,
    v: HostArray,
    status: HostArray,
    box: Box,
    half: int,
    spacing: tuple[float, float],
    measure: str,
) -> HostArray:
    """The components at the points of `box`, from the rest of the arrays around it."""
    rows, columns = boxes.shape_of(box)
    values = call.empty((len(COMPONENTS), rows, columns), np.float32)
    call.charge(rows * u.shape[1] * _SCRATCH)
    u, v, status = (np.broadcast_to(array, u.shape) for array in (u, v, status))  # read-only: one signature for Numba

    def work(first: int, stop: int) -> None:
        sums = np.zeros((12, stop - first, columns))
        _sum_windows(u, v, status, box[0].start + first, box[1].start, half, *spacing, sums)
        values[:, first:stop] = strain_of(slopes_of(sums), measure)

    call.spread(work, rows, least=LEAST_POINTS // columns + 1)
    return values


@jit.helper
def _is_valid(u: HostArray, v: HostArray, status: HostArray, row: int, column: int) -> bool:
    return status[row, column] == rules.OK and np.isfinite(u[row, column]) and np.isfinite(v[row, column])


@jit.kernel
def _sum_windows(
    u: HostArray, v: HostArray, status: HostArray, top: int, left: int, half: int, dx: float, dy: float, sums: HostArray
) -> None:
    height, width = u.shape
    for out_row in range(sums.shape[1]):
        row = top + out_row
        tall = np.zeros((width, 7))
        for other in range(max(row - half, 0), min(row + half + 1, height)):
            y = (other - row) * dy
            for column in range(width):
                if _is_valid(u, v, status, other, column):
                    a, b = np.float64(u[other, column]), np.float64(v[other, column])
                    for at, term in enumerate((1.0, y, y * y, a, a * y, b, b * y)):
                        tall[column, at] += term
        for out_column in range(sums.shape[2]):
            column = left + out_column
            if _is_valid(u, v, status, row, column):
                for other in range(max(column - half, 0), min(column + half + 1, width)):
                    x, t = (other - column) * dx, tall[other]
                    geometry = t[0], t[0] * x, t[1], t[0] * x * x, t[1] * x, t[2]
                    for at, term in enumerate((*geometry, t[3], t[3] * x, t[4], t[5], t[5] * x, t[6])):
                        sums[at, out_row, out_column] += term
