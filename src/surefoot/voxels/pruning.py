"""Between leaves and tiles."""

import math
from functools import reduce

import numpy as np

from surefoot.runtime import arrays, checks
from surefoot.runtime.arrays import Array, HostArray
from surefoot.runtime.call import Call
from surefoot.voxels import blending, cells, passes, placement, sets, tiles
from surefoot.voxels.blending import NOWHERE
from surefoot.voxels.channels import Channel
from surefoot.voxels.grid import Grid, check_grid
from surefoot.voxels.placement import working_on
from surefoot.voxels.tasks import Cells, Flatness
from surefoot.voxels.tiles import Tiles


def prune(grid: Grid, *, tolerance: float = 0) -> Grid:
    """Store the grid in less memory: constant leaves become tiles, equal tiles merge, and inactive background goes.

    Parameters
    ----------
    grid : Grid
    tolerance : float
        How far a value may change. The same voxels stay active.

    Examples
    --------
    >>> import numpy as np, surefoot as sf
    >>> grid = sf.voxels.from_dense(1 + np.random.default_rng(0).random((8, 8, 16)) / 100)
    >>> grid.leaf_count, sf.voxels.prune(grid, tolerance=0.01).leaf_count
    (2, 0)
    """
    tolerance = checks.number("tolerance", tolerance, 0, math.inf)
    with working_on(check_grid("grid", grid)) as call:
        return prune_in(call, grid, tolerance)


def voxelize(grid: Grid) -> Grid:
    """The same grid with its active tiles turned into leaves, so that every active voxel has a value of its own.

    Examples
    --------
    >>> import numpy as np, surefoot as sf
    >>> grid = sf.voxels.from_dense(np.ones((8, 8, 16)))
    >>> grid.leaf_count, sf.voxels.voxelize(grid).leaf_count
    (0, 2)
    """
    own, more = check_grid("grid", grid).topology.host_tiles, grid.topology.active_in_tiles // cells.VOXELS
    if not more:
        return grid
    with working_on(grid, voxels=cells.VOXELS * (grid.leaf_count + more)) as call:
        placement.check_leaves(call, grid.channels, grid.leaf_count + more)
        keys = [own.keys[own.active & (own.levels == level)] for level in range(3)]
        middle = np.concatenate([keys[1], tiles.children(keys[2], 2)])
        return with_leaves(call, grid, np.concatenate([keys[0], tiles.children(middle, 1)]))


def with_leaves(call: Call, grid: Grid, keys: HostArray) -> Grid:
    """The same grid, in which these cells are leaves too."""
    if not len(keys):
        return grid
    recipes = {name: blending.unchanged(channel) for name, channel in grid.channels.items()}
    joined = sets.joined(call, Cells(grid.topology.keys), Cells(cells.distinct(keys)))
    return blending.blend(call, "making leaves", grid, NOWHERE, recipes, joined)


def prune_in(call: Call, grid: Grid, tolerance: float = 0) -> Grid:
    found = {name: _flatness(call, grid.topology.masks, channel, tolerance) for name, channel in grid.channels.items()}
    flags = reduce(np.bitwise_and, [flags for flags, _ in found.values()])
    like_first, like_background, active, inactive = (flags & np.uint8(bit) != 0 for bit in Flatness)
    void = inactive & like_background
    flat = (active | inactive) & ~void & like_first
    if not (grid.tile_count or flat.any() or void.any()):
        return grid
    keys, old = grid.topology.host_keys, grid.topology.host_tiles
    backgrounds = [channel.background for channel in grid.channels.values()]
    old_values = {name: arrays.to_numpy(channel.tiles) for name, channel in grid.channels.items()}
    old, old_values = blending.tidied(old, old_values, backgrounds, tolerance)

    new = Tiles(keys[flat], np.zeros(flat.sum(), np.uint8), active[flat])
    joined = Tiles(*map(np.concatenate, zip(old, new, strict=True)))
    order = np.argsort(joined.keys, kind="stable")
    values = {name: np.concatenate([old_values[name], firsts[flat]])[order] for name, (_, firsts) in found.items()}
    result = blending.tidied(joined.pick(order), values, backgrounds)
    if not (flat | void).any() and len(result[0].keys) == grid.tile_count:
        return grid
    recipes = {name: blending.unchanged(channel) for name, channel in grid.channels.items()}
    return blending.assemble(call, "pruning", grid, NOWHERE, recipes, keys[~(flat | void)], *result)


def _flatness(call: Call, masks: Array, channel: Channel, tolerance: float) -> tuple[HostArray, HostArray]:
    flags, firsts = np.empty(len(masks), np.uint8), np.empty((len(masks), *channel.item), channel.dtype)
    kernels = placement.backend(call)

    def work(span: slice, leaves: Array, own_masks: Array, *outputs: Array) -> None:
        kernels.flatness(call, Channel(leaves, None, channel.background), own_masks, tolerance, *outputs)

    passes.over_leaves(call, "finding constant leaves", [channel.leaves, masks], [flags, firsts], work)
    return flags, firsts
