"""Empty grids, and boxes of one value."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from surefoot.runtime import checks
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.errors import InputError
from surefoot.voxels import blending, cells, channels, placement, pruning, tasks, tiles, transforms
from surefoot.voxels.blending import Recipe
from surefoot.voxels.cells import EDGE, EDGES
from surefoot.voxels.channels import LEAF, Channel
from surefoot.voxels.grid import Grid, check_grid, check_name
from surefoot.voxels.placement import working_on
from surefoot.voxels.tasks import Op, Rule
from surefoot.voxels.topology import Topology

Span = tuple[HostArray, HostArray]  # the first voxel of a box, and the one after its last


def empty(
    *,
    voxel_size: Any = None,
    origin: Any = None,
    transform: Any = None,
    background: Any = 0.0,
    dtype: Any = np.float32,
    name: str = "density",
) -> Grid:
    """A grid with no active voxel, on the host.

    Parameters
    ----------
    voxel_size : number, or one each for x, y and z
    origin : (x, y, z)
        The centre of voxel (0, 0, 0). By default it is 0.
    transform : Transform or 4 × 4 matrix
        In place of those two.
    background : number; or three, for a channel of 3 floats
    dtype : float32, float16 or int32
    name : str
        Of the grid and its channel.

    Examples
    --------
    >>> import surefoot as sf
    >>> sf.voxels.empty(voxel_size=0.1).active_count
    0
    """
    where = transforms.chosen(transform, "voxel_size", voxel_size, origin)
    check_name(name)
    item = (3,) if cells.host_values("background", background).ndim else ()
    value = channels.value_of("background", background, channels.chosen_type("dtype", dtype, item), item)
    return Grid(Topology.empty(), {name: blank(value)}, where, name)


def blank(background: Any) -> Channel:
    """A channel for an empty topology."""
    item, dtype = background.shape, background.dtype
    return Channel(np.empty((0, *LEAF, *item), dtype), np.empty((0, *item), dtype), background)


def fill(grid: Grid, low: Any, high: Any, value: Any = None, *, active: bool = True) -> Grid:
    """Set a box of voxels. Its inside is stored as tiles, so it may be very large.

    Parameters
    ----------
    grid : Grid
    low, high : (x, y, z)
        The indices of its first and last voxel.
    value : number, three numbers, or a dict of them by channel
        Channels that a dict leaves out keep their values.
    active : bool
        With False and no `value`, the box is erased to the background.

    Examples
    --------
    >>> import surefoot as sf
    >>> sf.voxels.fill(sf.voxels.empty(voxel_size=1), (-128, 0, 0), (4095, 4095, 4095), 1.0).active_count
    70866960384
    """
    check_grid("grid", grid)
    active, (first, last) = checks.flag("active", active), cells.checked_box("the box", low, high)
    start, stop = np.array(first), np.array(last) + 1
    if value is None and active:
        raise InputError("value is missing: give the box a value, or erase it with active=False")
    if value is None:
        values = {name: channel.background for name, channel in grid.channels.items()}
        erased = _stored_part(grid.topology, start, stop)
    else:
        values, erased = checked_values(grid, value), None
    cut = len(erased.keys) if erased else _cut_cells(start, stop)
    cases = tasks.WHERE_EITHER if active else tasks.WHERE_ONLY_FIRST
    recipes = painting(grid, values, Rule((Op.FIRST, Op.FIRST, Op.SECOND, Op.SECOND), cases))
    with working_on(grid, voxels=cells.VOXELS * (grid.leaf_count + cut)) as call:
        placement.check_leaves(call, grid.channels, cut)
        result = blending.blend(call, "filling", grid, erased or _box(start, stop), recipes)
        return result if active else pruning.prune_in(call, result)


def checked_values(grid: Grid, value: Any) -> dict[str, Any]:
    """A user's value for the only channel, or values by channel."""
    if not isinstance(value, Mapping) and len(grid.channels) > 1:
        raise InputError(f"value is {value!r}, but the grid has the channels {list(grid.channels)}: give a dict")
    given = value if isinstance(value, Mapping) else {grid.channel_name(None): value}
    return {
        name: channels.value_of("value", number, grid.channel(name).dtype, grid.channel(name).item)
        for name, number in given.items()
    }


def painting(grid: Grid, values: Mapping[str, Any], rule: Rule) -> dict[str, Recipe]:
    """Recipes whose second field is a constant. Channels that have no such value stay as they are."""
    return {
        name: Recipe(rule, channel, channels.constant(values[name]), channel.background)
        if name in values
        else blending.unchanged(channel, rule.active_cases)
        for name, channel in grid.channels.items()
    }


def _stored_part(topology: Topology, start: HostArray, stop: HostArray) -> Topology:
    """A box so far as it lies in leaves and tiles. There is nothing to erase elsewhere, however large it is."""
    own, below, inside = topology.host_tiles, tiles.NO_TILES.keys, []
    for level in (2, 1, 0):
        keys = cells.distinct(below, own.keys[own.levels == level], *([] if level else [topology.host_keys]))
        lows = cells.origins_of(keys)
        whole = ((lows >= start) & (lows + EDGES[level] <= stop)).all(axis=1)
        cut = keys[~whole & ((lows < stop) & (lows + EDGES[level] > start)).all(axis=1)]
        below = tiles.children(cut, level) if level else cut
        inside.append(keys[whole])
    return Topology(cut, _masks(cut, start, stop), *tiles.of_levels(inside[::-1], active=True))


def _cut_cells(start: HostArray, stop: HostArray) -> int:
    """How many cells a box covers only in part."""
    met, inside = -(-stop // EDGE) - start // EDGE, np.maximum(stop // EDGE + -start // EDGE, 0)
    return math.prod(met.tolist()) - math.prod(inside.tolist())


def _box(start: HostArray, stop: HostArray) -> Topology:
    """Its voxels are active: leaves on the outside, and within them shells of ever larger tiles."""
    nested = [(start // EDGE * EDGE, -(-stop // EDGE) * EDGE)]
    nested += [(-(-start // edge) * edge, stop // edge * edge) for edge in EDGES] + [(start, start)]
    edges = [EDGE, *EDGES.tolist()]
    shells = [list(_shell(*nested[at : at + 2])) for at in range(len(edges))]
    sizes = [(high - low) // edge for edge, slabs in zip(edges, shells, strict=True) for low, high in slabs]
    tiles.check_count(sum(math.prod(size.tolist()) for size in sizes))
    leaves, *levels = (
        cells.distinct(np.empty(0, np.int64), *(cells.in_box(low, high - 1, edge) for low, high in slabs))
        for edge, slabs in zip(edges, shells, strict=True)
    )
    return Topology(leaves, _masks(leaves, start, stop), *tiles.of_levels(levels, active=True))


def _shell(outer: Span, inner: Span) -> Iterator[Span]:
    """Up to six slabs that make up a box less another inside it. Either may be empty."""
    low, high = outer
    if (low >= high).any():
        return
    if (inner[0] >= inner[1]).any():
        yield outer
        return
    for along in np.eye(3, dtype=bool):
        yield low, np.where(along, inner[0], high)
        yield np.where(along, inner[1], low), high
        low, high = np.where(along, inner[0], low), np.where(along, inner[1], high)


def _masks(keys: HostArray, start: HostArray, stop: HostArray) -> HostArray:
    origins = cells.origins_of(keys)
    first, after = (np.clip(corner - origins, 0, EDGE).astype(np.uint16) for corner in (start, stop))
    bits = ((1 << after) - (1 << first)).astype(np.uint8)
    x, y = (np.unpackbits(bits[:, axis, None], axis=1, bitorder="little") for axis in (0, 1))
    return x * (y * bits[:, 2, None]).view(np.uint64)
