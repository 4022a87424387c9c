"""Dilation and erosion of the active voxels."""

from typing import Any

import numpy as np

from surefoot.runtime import arrays, checks
from surefoot.runtime.arrays import Array
from surefoot.runtime.call import Call
from surefoot.runtime.errors import InputError
from surefoot.voxels import blending, cells, channels, filling, passes, placement, pruning, sets, tasks, tiles
from surefoot.voxels.blending import Recipe
from surefoot.voxels.grid import Grid, check_grid
from surefoot.voxels.placement import Supply, working_on
from surefoot.voxels.tasks import Cells, Field, Flatness, Op, Rule
from surefoot.voxels.topology import Topology

MOST_STEPS = 256
CONNECTIVITIES = (6, 18, 26)
_NO_VALUES = channels.constant(np.float32(0))


def dilate(grid: Grid, steps: int = 1, *, connectivity: int = 6, value: Any = None) -> Grid:
    """Activate the neighbours of active voxels, as SciPy's ``binary_dilation`` would.

    Parameters
    ----------
    grid : Grid
    steps : int
        How often, up to 256.
    connectivity : 6, 18 or 26
        Neighbours share a face; or also an edge; or also a corner.
    value : number, three numbers, or a dict of them by channel
        For the voxels that become active. By default they keep what they had, which is mostly the background.

    Examples
    --------
    >>> import surefoot as sf
    >>> sf.voxels.dilate(sf.voxels.from_dense([[[1.0]]]), 2, value=1).active_count
    25
    """
    steps, connectivity = _checked(grid, steps, connectivity)
    values = {} if value is None else filling.checked_values(grid, value)
    if not steps:
        return grid
    recipes = filling.painting(grid, values, Rule((Op.FIRST, Op.FIRST, Op.SECOND, Op.FIRST), tasks.WHERE_EITHER))
    with working_on(grid) as call:
        grown, flags = _grown(call, grid, steps, connectivity)
        keys = sets.joined(call, Cells(grid.topology.keys), Cells(grown.keys, flatness=flags))
        return blending.blend(call, "dilating", grid, grown, recipes, keys)


def erode(grid: Grid, steps: int = 1, *, connectivity: int = 6) -> Grid:
    """Deactivate the voxels that have an inactive neighbour, as SciPy's ``binary_erosion`` would.

    They take the background; in a level set, with the sign that they had. The options are those of `dilate`.

    Examples
    --------
    >>> import numpy as np, surefoot as sf
    >>> sf.voxels.erode(sf.voxels.from_dense(np.ones((4, 4, 4)))).active_count
    8
    """
    steps, connectivity = _checked(grid, steps, connectivity)
    if not steps:
        return grid
    recipes: dict[str, Recipe] = {}
    for name, channel in grid.channels.items():
        dropped = Op.SIGNED_BACKGROUND if grid.kind == "level_set" and not recipes else Op.BACKGROUND
        rule = Rule((Op.FIRST, dropped, Op.FIRST, Op.FIRST), tasks.WHERE_BOTH)
        recipes[name] = blending.unchanged(channel)._replace(rule=rule)
    with working_on(grid) as call:
        shrunk, _ = _grown(call, grid, -steps, connectivity)
        return pruning.prune_in(call, blending.blend(call, "eroding", grid, shrunk, recipes, shrunk.keys))


def _checked(grid: Grid, steps: int, connectivity: int) -> tuple[int, int]:
    check_grid("grid", grid)
    if getattr(connectivity, "ndim", 0) or connectivity not in CONNECTIVITIES:
        raise InputError(f"connectivity is {connectivity!r}: choose 6 (faces), 18 (and edges) or 26 (and corners)")
    return checks.integer("steps", steps, 0, MOST_STEPS), int(connectivity)


def _grown(call: Call, grid: Grid, steps: int, connectivity: int) -> tuple[Topology, Array]:
    """The active voxels after dilation, or erosion if `steps` is negative; and each leaf's Flatness."""
    topology = grid.topology
    while True:
        now = max(min(steps, tasks.MOST_STEPS), -tasks.MOST_STEPS)
        topology, flags = _round(call, topology, now, connectivity)
        call.drop_kept()
        if not (steps := steps - now):
            return topology, flags
        if steps > 0:
            in_use = arrays.to_numpy(flags) & np.uint8(Flatness.NONE_ACTIVE) == 0
            placement.check_leaves(call, grid.channels, int(in_use.sum()))


def _round(call: Call, topology: Topology, steps: int, connectivity: int) -> tuple[Topology, Array]:
    kernels, own = placement.backend(call), topology.keys
    supply = Supply(call, Field(topology, _NO_VALUES), reads=len(own) + 1)
    solid = topology.host_tiles.pick(topology.host_tiles.active)
    rim, outward = tiles.rims(solid, solid.active)

    def around(leaves: Topology, span: slice) -> Topology:
        return supply.at(lambda: cells.widened(leaves.host_keys[span], (1, 1, 1))).topology

    def needs(count: int) -> int:
        return supply.needs(3 * count)

    def reach(span: slice, keys: Array, out: Array) -> None:
        kernels.reach(call, around(topology, span), keys, steps, out)

    def grow(span: slice, keys: Array, *outputs: Array) -> None:
        kernels.grow(call, around(result, span), keys, steps, connectivity, *outputs)

    if steps > 0:
        directions = call.new_result(own.shape, np.uint32)
        passes.over_leaves(call, "finding leaves", [own], [directions], reach, needs)
        keys = sets.joined(call, Cells(own), Cells(own, directions), Cells(rim, outward))
    else:
        keys = sets.joined(call, Cells(own), Cells(rim))
    left = tiles.refined([solid], keys)
    result = placement.new_topology(call, keys, left._replace(active=~left.active))
    flags = call.new_result(keys.shape, np.uint8)
    passes.over_leaves(call, "moving the border", [result.keys], [result.masks, flags], grow, needs)
    return result, flags
