"""Statistics of the active voxels."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from surefoot.primitives import spans
from surefoot.runtime import arrays
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.pieces import Piece
from surefoot.voxels import cells, passes, placement
from surefoot.voxels.channels import Channel
from surefoot.voxels.grid import Grid, check_grid
from surefoot.voxels.placement import working_on

FIGURES = 5  # for each leaf: the count, the least, the greatest, the sum, and the squared deviations
GREATEST = 2


@dataclass(frozen=True)
class Statistics:
    """Each but `count` is a float, or an array of three for 3 floats. `std` divides by `count`."""

    count: int
    min: Any
    max: Any
    sum: Any
    mean: Any
    std: Any


def statistics(grid: Grid) -> Statistics:
    """Of the only channel's active voxels, those in tiles included, in float64.

    Any NaN makes all figures but the count NaN. With no active voxel, the sum is 0 and the rest are NaN.

    Examples
    --------
    >>> import surefoot as sf
    >>> sf.voxels.statistics(sf.voxels.from_dense([[[1.0, 0.0, 3.0]]]))
    Statistics(count=2, min=1.0, max=3.0, sum=4.0, mean=2.0, std=1.0)
    """
    channel, topology = check_grid("grid", grid).channel(), grid.topology
    counts, lows, highs, sums, squares = figures_of(grid, channel)
    count = int(counts[0, : grid.leaf_count].sum()) + topology.active_in_tiles
    with np.errstate(invalid="ignore", divide="ignore"):
        total = sums.sum(axis=1)
        mean = total / float(count)
        between = counts * (sums / np.maximum(counts, 1) - mean[:, None]) ** 2
        std = np.sqrt((squares.sum(axis=1) + between.sum(axis=1)) / float(count))
    figures = (lows.min(axis=1), highs.max(axis=1)) if count else (mean, mean)
    return Statistics(count, *(figure if channel.item else figure.item() for figure in (*figures, total, mean, std)))


def figures_of(grid: Grid, channel: Channel) -> HostArray:
    """Of shape (FIGURES, components, cells): for all leaves, and then for the active tiles."""
    topology, components, leaves = grid.topology, channel.background.size, grid.leaf_count
    _, levels, active = topology.host_tiles
    values = arrays.to_numpy(channel.tiles)[active].reshape(-1, components).T.astype(np.float64)
    voxels = cells.EDGES[levels[active]].astype(np.float64) ** 3
    table = np.empty((FIGURES, components, leaves + len(voxels)))
    table[:, :, leaves:] = np.broadcast_arrays(voxels, values, values, voxels * values, 0)

    with working_on(grid) as call:
        kernels = placement.backend(call)
        moved = passes.row_bytes(call, channel.leaves) + passes.row_bytes(call, topology.masks)

        def compute(span: slice, state: None) -> Piece:
            part = call.empty((FIGURES, components, span.stop - span.start), np.float64)
            some = Channel(call.read(channel.leaves[span]), None, channel.background)
            kernels.summarise(call, some, call.read(topology.masks[span]), part)
            return Piece([(table[:, :, span], part)])

        leaf_bytes = moved + FIGURES * components * table.itemsize
        spans.run(call, "summing", leaves, lambda count: count * leaf_bytes, compute, steps=cells.VOXELS)
    return table
