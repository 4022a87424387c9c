"""A grid's values where its surface is looked for: trilinear, but for two rules that a mesh follows too.

A scan's last voxels keep their values for half a voxel, and beyond that is NaN. Beside a value that is not finite, the
nearest voxel counts.
"""

import numpy as np

from surefoot.runtime import arrays
from surefoot.runtime.arrays import HostArray
from surefoot.voxels.cells import LIMIT
from surefoot.voxels.grid import Grid
from surefoot.voxels.surfaces import CAP

_WIDEST_STEP = 3  # voxels between points; past it, most of a dense slab would go unread


def values_at(grid: Grid, points: HostArray) -> HostArray:
    """At (..., 3) world points."""
    values = _sampled(grid, points)
    if grid.extent:
        indices, (first, last) = grid.transform.to_index(points), _ends(grid)
        beyond = np.zeros(values.shape, bool)
        for along, low, high in zip(np.moveaxis(indices, -1, 0), first, last, strict=True):
            beyond |= (along < low) | (along > high)
        if beyond.any():
            kept = np.clip(indices[beyond], first, last)
            capped = (np.abs(kept - indices[beyond]) <= CAP).all(axis=1)
            values[beyond] = np.where(capped, _sampled(grid, grid.transform.to_world(kept)), np.nan)
    return values


def _sampled(grid: Grid, points: HostArray) -> HostArray:
    values = grid.sample(points, method="trilinear").astype(np.float64)
    if (odd := ~np.isfinite(values)).any():
        values[odd] = grid.sample(points[odd], method="nearest")
    return values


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
    return values_at(grid, across + (along - first)[:, None])


def _ends(grid: Grid) -> HostArray:
    """The first and the last index of a scan."""
    return np.array(grid.dense_bounds if grid.extent else [[-np.inf] * 3, [np.inf] * 3], np.float64)


def _from_slab(grid: Grid, axes: list[int], places: list[HostArray]) -> HostArray:
    """`places` are the points' indices along each of the `axes`, the first of which is the plane's normal."""
    given, ends, bounds = places, _ends(grid), np.empty((2, 3), np.int64)
    places = [np.clip(each, *ends[:, axis]) for each, axis in zip(given, axes, strict=True)]
    bounds[:, axes] = [np.floor(each.min()) for each in places], [np.ceil(each.max()) for each in places]
    slab = arrays.to_numpy(grid.to_dense(bounds=bounds.tolist())).transpose([2 - axis for axis in axes])
    for at, (axis, place) in enumerate(zip(axes, places, strict=True)):
        before, after = ((end(place) - bounds[0, axis]).astype(np.intp) for end in (np.floor, np.ceil))
        share = np.reshape(place % 1, [-1] + [1] * (2 - at)).astype(np.float32)
        with np.errstate(invalid="ignore", over="ignore"):
            slab = slab.astype(np.result_type(slab, np.float32), copy=False)
            low = slab.take(before, axis=at)
            if share.any():
                high = slab.take(after, axis=at)
                slab = low + share * (high - low)
                if not (finite := np.isfinite(slab)).all():
                    slab = np.where(finite, slab, np.where(share < 0.5, low, high))
            else:
                slab = low
        np.moveaxis(slab, at, 0)[np.abs(given[at] - place) > CAP] = np.nan
    return slab[0]
