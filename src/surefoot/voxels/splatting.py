"""Grids from points."""

import json
import math
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from surefoot.primitives import inputs
from surefoot.runtime import arrays, checks
from surefoot.runtime.arrays import Array, HostArray
from surefoot.runtime.call import Call
from surefoot.runtime.errors import InputError
from surefoot.voxels import blending, cells, channels, filling, passes, placement, sets, tasks, transforms
from surefoot.voxels._gpu import resident
from surefoot.voxels.blending import NOWHERE
from surefoot.voxels.channels import Channel
from surefoot.voxels.grid import Grid, check_grid
from surefoot.voxels.placement import working_on
from surefoot.voxels.scattering import NEAREST, Scatter
from surefoot.voxels.tasks import Cells, Field, Footprint
from surefoot.voxels.transforms import Transform

COUNT, WEIGHT = "count", "weight"
ATTRIBUTES = "point_attributes"  # in the metadata: the channels that are means of the points
MOST_POINTS = 2**tasks.SUM_BITS - 1  # in one call
MOST_REACH = 256  # voxels


def is_of_points(grid: Grid) -> bool:
    return next(iter(grid.channels)) in (COUNT, WEIGHT)


def from_points(
    points: Array,
    *,
    voxel_size: Any = None,
    origin: Any = None,
    transform: Any = None,
    attributes: Mapping[str, Array] | None = None,
    radius: float = 0,
    name: str = "points",
) -> Grid:
    """A grid whose active voxels are those that points fall in. The order of the points does not change a bit of it.

    Parameters
    ----------
    points : array, shape (n, 3)
        World x, y and z. Each belongs to the voxel whose centre is nearest. Those that are not finite are skipped.
    voxel_size, origin, transform
        As for `empty`.
    attributes : dict of arrays, each of shape (n,) or (n, 3)
        Each becomes a float32 channel of the mean of a voxel's points.
    radius : float
        In world units. A point then hits every voxel whose centre is this near, with the weight (1 − d²/r²)².
    name : str

    Returns
    -------
    Grid
        Its first channel is "count", the int32 number of points; or with a radius "weight", the float32 sum.

    Examples
    --------
    >>> import surefoot as sf
    >>> sf.voxels.from_points([[0.1, 0, 0], [0.2, 0, 0], [2, 0, 0]], voxel_size=1).to_dense().tolist()
    [[[2, 0, 1]]]
    """
    where = transforms.chosen(transform, "voxel_size", voxel_size, origin)
    radius = checks.number("radius", radius, 0, math.inf)
    if not radius and attributes is None and not arrays.on_host(points):
        counted = resident.counted(
            points, where.mapping, lambda topology, own: Grid(topology, {COUNT: own}, where, name)
        )
        if counted is not None:
            return counted
    first = {WEIGHT: filling.blank(np.float32(0))} if radius else {COUNT: filling.blank(np.int32(0))}
    return add_points(Grid(NOWHERE, first, where, name), points, attributes=attributes, radius=radius)


def add_points(grid: Grid, points: Array, *, attributes: Mapping[str, Array] | None = None, radius: float = 0) -> Grid:
    """A grid with more points, as if they had been there from the start. The options are those of `from_points`.

    They need the attributes that the earlier points had. Any other channel keeps its values. A grid that was not made
    from points gains "count" or "weight", and its earlier values give way to the points' means.

    Examples
    --------
    >>> import surefoot as sf
    >>> grid = sf.voxels.from_points([[0, 0, 0]], voxel_size=1, attributes={"heat": [10]})
    >>> sf.voxels.add_points(grid, [[0, 0, 0]], attributes={"heat": [20]})["heat"].to_dense().tolist()
    [[[15.0]]]
    """
    footprint = _footprint(check_grid("grid", grid).transform, checks.number("radius", radius, 0, math.inf))
    if not isinstance(given := {} if attributes is None else attributes, Mapping):
        raise InputError(f"attributes is of type {type(given).__name__}: give a dict of arrays, by name")
    size = math.prod(getattr(points, "shape", (1,))) * passes.voxels_in(footprint) + cells.VOXELS * grid.leaf_count
    with working_on(grid, others=(points, *given.values()), voxels=size) as call:
        rows = _checked_points(call, points)
        columns = {name: _checked_attribute(call, name, values, len(rows)) for name, values in given.items()}
        weight = WEIGHT if radius else COUNT
        old = _old_channels(grid, weight, columns)
        source = placement.held(call, rows)
        check = partial(placement.check_leaves, call, old)
        keys, outside = passes.cells_hit(call, source, grid.transform.mapping, footprint, check)
        if outside is not None:
            point = arrays.to_numpy(rows[outside])
            what = f"point {outside}, {point.tolist()}, is at voxel {grid.transform.to_index(point).round().tolist()}"
            raise cells.out_of_range(what, "remove it, or make the grid with larger voxels or an origin= near it")
        keys = sets.joined(call, Cells(keys), Cells(grid.topology.keys))
        recipes = {name: blending.unchanged(channel) for name, channel in old.items()}
        new_tiles, tile_values = blending.blended_tiles(grid.topology, NOWHERE, recipes, keys)
        topology = placement.new_topology(call, keys, new_tiles)
        scatter = Scatter(call, source, grid.transform, footprint, columns)
        leaves = scatter.run({name: Field(grid.topology, old[name]) for name in (weight, *columns)}, topology)
        for name in old.keys() - leaves.keys():
            leaves[name] = blending.fill_leaves(call, "copying", grid.topology, NOWHERE, recipes[name], topology, None)
        made = {
            name: Channel(leaves[name], placement.placed(call, tile_values[name]), old[name].background) for name in old
        }
        noted = {ATTRIBUTES: json.dumps(sorted(columns))} if columns else {}
        return replace(grid, topology=topology, channels=made, metadata={**grid.metadata, **noted})


def _footprint(transform: Transform, radius: float) -> Footprint:
    if not radius:
        return NEAREST
    reach = radius * tasks.RIM * np.linalg.norm(np.linalg.inv(transform.linear), axis=1)
    if not 1e-6 <= reach.max() <= MOST_REACH:
        raise InputError(
            f"radius is {radius:g}, which is {reach.max():.4g} voxels: give 0, or up to {MOST_REACH} voxels"
        )
    return Footprint(reach, transform.linear / radius)


def _checked_points(call: Call, given: Array) -> Array:
    points = inputs.numbers(call, "points", given)
    if points.shape == (0,):
        return points.reshape(0, 3)
    if points.ndim != 2 or points.shape[1] != 3:
        raise InputError(f"points has shape {points.shape}: give a row of x, y and z for each point")
    if len(points) > MOST_POINTS:
        raise InputError(f"there are {len(points):,} points: give up to {MOST_POINTS:,} at a time, and use add_points")
    return points


def _checked_attribute(call: Call, name: str, given: Array, count: int) -> Array:
    if not isinstance(name, str):
        raise InputError(f"an attribute is named {name!r}: name it by text")
    if name in (COUNT, WEIGHT):
        raise InputError(f"an attribute is named {name!r}, as the channel of the points themselves is: rename it")
    values = inputs.numbers(call, f"attribute {name!r}", given)
    if values.shape not in ((count,), (count, 3)):
        raise InputError(f"attribute {name!r} has shape {values.shape}: give ({count},) or ({count}, 3), as the points")
    return values


def _old_channels(grid: Grid, weight: str, columns: dict[str, HostArray]) -> dict[str, Channel]:
    """All of the result's channels, before the points."""
    old, other = dict(grid.channels), COUNT if weight == WEIGHT else WEIGHT
    if other in old and weight not in old:
        cure = "give the radius again" if other == WEIGHT else "leave out radius"
        raise InputError(f"the grid has the channel {other!r}, but these points would add to {weight!r}: {cure}")
    zero = np.int32(0) if weight == COUNT else np.float32(0)
    has_points = weight in old and grid.leaf_count + grid.tile_count
    if old.setdefault(weight, channels.constant(zero)).background.dtype != zero.dtype or old[weight].item:
        raise InputError(f"channel {weight!r} holds {old[weight].type_name}, not {zero.dtype}: convert or remove it")
    for name in old.keys() - columns.keys() if has_points else ():
        if json.dumps(name) in str(grid.metadata.get(ATTRIBUTES)):
            cure = f"give it beside {list(columns)}, or pick the other channels, as grid[{weight!r}] does"
            raise InputError(
                f"the grid's earlier points have the attribute {name!r}, whose means would be wrong: {cure}"
            )
    for name, column in columns.items():
        if name not in old and has_points:
            raise InputError(f"the grid's earlier points have no attribute {name!r}: leave it out, or start afresh")
        if old.setdefault(name, channels.constant(np.zeros(column.shape[1:], np.float32)[()])).item != column.shape[1:]:
            raise InputError(
                f"attribute {name!r} has shape {column.shape}, but its channel holds {old[name].type_name}"
            )
    return old
