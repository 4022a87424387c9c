"""A grid's trilinear values on a lattice in a plane."""

import numpy as np

from surefoot.runtime import arrays
from surefoot.runtime.arrays import HostArray
from surefoot.voxels.cells import LIMIT
from surefoot.voxels.grid import Grid

_WIDEST_STEP = 3  # voxels between points; past it, most of a dense slab would go unread


def values_on(
    grid: Grid, first: HostArray, right: HostArray, down: HostArray, columns: range, rows: range
) -> HostArray:
    """At the world points ``first + column * right + row * down``, as a NumPy array by row and column.

    A lattice along the grid's own axes is interpolated from a dense slab, an axis at a time, which is far quicker.
    """
    steps = np.linalg.solve(grid.transform.linear, np.transpose([right, down])).T
    across, along = (first + np.array(span)[:, None] * step for span, step in ((columns, right), (rows, down)))
    if np.count_nonzero(steps) == 2 and np.abs(steps).max() <= _WIDEST_STEP:
        column_axis, row_axis = np.abs(steps).argmax(axis=1).tolist()
        axes = [3 - row_axis - column_axis, row_axis, column_axis]
        places = [
            grid.transform.to_index(line)[:, axis]
            for line, axis in zip((first[None], along, across), axes, strict=True)
        ]
        if all(np.abs(each).max() < LIMIT - 1 for each in places):
            return _from_slab(grid, axes, places)
    return grid.sample(across + (along - first)[:, None], method="trilinear")


def _from_slab(grid: Grid, axes: list[int], places: list[HostArray]) -> HostArray:
    """`places` are the points' indices along each of the `axes`, the first of which is the plane's normal."""
    bounds = np.empty((2, 3), np.int64)
    bounds[:, axes] = [np.floor(each.min()) for each in places], [np.ceil(each.max()) for each in places]
    slab = arrays.to_numpy(grid.to_dense(bounds=bounds.tolist())).transpose([2 - axis for axis in axes])
    for at, (axis, place) in enumerate(zip(axes, places, strict=True)):
        before, after = ((end(place) - bounds[0, axis]).astype(np.intp) for end in (np.floor, np.ceil))
        share = np.reshape(place % 1, [-1] + [1] * (2 - at)).astype(np.float32)
        with np.errstate(invalid="ignore", over="ignore"):
            low = slab.take(before, axis=at).astype(np.float32, copy=False)
            slab = low + share * (slab.take(after, axis=at) - low) if share.any() else low
    return slab[0]
