"""Smoothing of the active voxels."""

from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from surefoot.runtime import arrays, checks
from surefoot.runtime.arrays import Array, HostArray
from surefoot.runtime.call import Call
from surefoot.runtime.errors import InputError
from surefoot.voxels import cells, passes, placement, pruning, sets, tasks, tiles
from surefoot.voxels._gpu import resident
from surefoot.voxels.channels import INT32, LEAF, Channel
from surefoot.voxels.grid import Grid, check_grid
from surefoot.voxels.placement import Supply, working_on
from surefoot.voxels.tasks import Field
from surefoot.voxels.topology import Topology

MOST_RADIUS = 256
MOST_ITERATIONS = 10_000
SIGMAS = 4  # where a Gaussian is cut, as in SciPy

Taps = tuple[HostArray, ...]  # along x, y and z


def smooth(grid: Grid, *, size: Any = None, sigma: Any = None, iterations: int = 1) -> Grid:
    """Give each active voxel the mean of its surroundings, inactive voxels and background included.

    The same voxels stay active, and the others keep their values: `dilate` first, to let values spread. Channels of
    int32 stay as they are.

    Parameters
    ----------
    grid : Grid
    size : odd int, or one each for z, y and x
        The side of a box, in voxels. Without `sigma`, it is 3.
    sigma : float, or one each for z, y and x
        A Gaussian instead, in voxels, up to 64. It is cut at 4 sigma.
    iterations : int

    Examples
    --------
    >>> import surefoot as sf
    >>> sf.voxels.smooth(sf.voxels.from_dense([[[27.0, 54.0]]])).to_dense().round(4).tolist()
    [[[3.0, 3.0]]]
    """
    taps, iterations = _chosen_taps(size, sigma), checks.integer("iterations", iterations, 0, MOST_ITERATIONS)
    names = [name for name, channel in check_grid("grid", grid).channels.items() if channel.dtype != INT32]
    if not names:
        raise InputError(f"the channels {list(grid.channels)} hold integers: smooth grid.astype('float32')")
    if iterations == len(names) == 1 and (quick := _by_the_short_way(grid, names[0], taps)):
        return quick
    with working_on(grid) as call:
        for _ in range(iterations):
            grid = pruning.with_leaves(call, grid, _changing_cells(call, grid, names, taps))
            made = {name: _smoothed(call, Field(grid.topology, grid.channels[name]), taps) for name in names}
            grid = replace(grid, channels={**grid.channels, **made})
        return grid


def _by_the_short_way(grid: Grid, name: str, taps: Taps) -> Grid | None:
    if arrays.on_host(grid.topology.keys) or not _fuses(taps) or grid.topology.active_in_tiles:
        return None
    field = Field(grid.topology, grid.channels[name])
    return resident.smoothed(field, np.array(taps), lambda made: replace(grid, channels={**grid.channels, name: made}))


def _fuses(taps: Taps) -> bool:
    return 1 < len(taps[0]) == len(taps[1]) == len(taps[2]) <= 2 * tasks.FUSED_RADIUS + 1


def _chosen_taps(size: Any, sigma: Any) -> Taps:
    if size is not None and sigma is not None:
        raise InputError(f"size is {size!r} and sigma {sigma!r}: give size for a box, or sigma for a Gaussian")
    name = "size" if sigma is None else "sigma"
    given: Any = sigma if sigma is not None else 3 if size is None else size
    several = isinstance(given, list | tuple) or getattr(given, "ndim", 0) > 0
    each = list(given) if several else 3 * [given]
    if len(each) != 3:
        raise InputError(f"{name} is {given!r}: give one number, or one each for z, y and x")
    if sigma is not None:
        return tuple(_gaussian(checks.number(name, part, 0, MOST_RADIUS / SIGMAS)) for part in each[::-1])
    sizes = [checks.integer(name, part, 1, 2 * MOST_RADIUS + 1) for part in each[::-1]]
    if not all(side % 2 for side in sizes):
        raise InputError(f"size is {given!r}: give odd sizes, as a box of an even one has no middle voxel")
    return tuple(map(_box, sizes))


@lru_cache
def _box(size: int) -> HostArray:
    return np.full(size, 1 / size, np.float32)


@lru_cache
def _gaussian(sigma: float) -> HostArray:
    radius = int(SIGMAS * sigma + 0.5)
    bell = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2) if radius else np.ones(1)
    return (bell / bell.sum()).astype(np.float32)


def _changing_cells(call: Call, grid: Grid, names: list[str], taps: Taps) -> HostArray:
    """The cells of active tiles that are within reach of another value."""
    own = grid.topology.host_tiles
    if not grid.topology.active_in_tiles:
        return tiles.NO_TILES.keys
    solid = own.pick(own.active)
    labels = tiles.labelled(solid, [arrays.to_numpy(grid.channels[name].tiles)[own.active] for name in names])
    changing = near = tiles.rims(solid, labels)[0]
    for reach in np.diag([len(along) // 2 - cells.EDGE for along in taps]):
        placement.check_leaves(call, grid.channels, len(changing))
        if reach.max() > 0:
            near = cells.widened(near, reach)
            changing = near[solid.active_at(near)]
    return changing


def _smoothed(call: Call, field: Field, taps: Taps) -> Channel:
    (topology, channel), kernels, radii = field, placement.backend(call), [len(along) // 2 for along in taps]
    leaves = passes.new_leaves(call, len(topology.keys), channel.background)
    supply = Supply(call, field, reads=len(leaves))
    between_bytes = 4 * cells.VOXELS * channel.background.size

    def source(span: slice) -> Field:
        return supply.at(lambda: cells.widened(topology.host_keys[span], radii))

    def at_once(span: slice, keys: Array, out: Array) -> None:
        kernels.smooth(call, source(span), keys, np.array(taps), out)

    def by_axis(span: slice, keys: Array, out: Array) -> None:
        """Along z, y and x. Each step makes just the leaves that the next one reads."""
        along_x = sets.widened(call, keys, 0, radii[0])
        along_y = sets.widened(call, along_x, 1, radii[1])
        if columns is not None:  # All other cells stay background, and around scattered leaves those are most.
            along_y = along_y[cells.positions(columns, along_y) >= 0]
        so_far = original = source(span)
        for axis, own in (2, along_y), (1, along_x):
            values = call.empty((len(own), *LEAF, *channel.item), np.float32)
            kernels.smooth_along(call, so_far, own, axis, call.read(taps[axis]), None, values)
            only_keys = Topology(own, None, own[:0], None, None)
            so_far = Field(only_keys, Channel(values, None, channel.background.astype(np.float32)))
        kernels.smooth_along(call, so_far, keys, 0, call.read(taps[0]), original, out)

    fused = _fuses(taps)
    narrows = not fused and call.device.gpu is None and not len(topology.tile_keys)
    columns = cells.widened(topology.keys, (0, 0, radii[2])) if narrows else None
    work, steps = (at_once, cells.VOXELS) if fused else (by_axis, cells.VOXELS * (3 + sum(radii)))

    def needs(count: int) -> int:
        return supply.needs(2 * count) + (0 if fused else 5 * count * between_bytes)

    passes.over_leaves(call, "smoothing", [topology.keys], [leaves], work, needs, steps=steps)
    call.drop_kept()
    return Channel(leaves, channel.tiles, channel.background)
