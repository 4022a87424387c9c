"""Joining and cutting solids, so that their surfaces come out right."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from surefoot.runtime.arrays import Array
from surefoot.voxels import blending, cells, channels, filling, placement, pruning, tasks, tiles
from surefoot.voxels.arithmetic import result_type
from surefoot.voxels.blending import NOWHERE, Recipe
from surefoot.voxels.channels import FLOAT32, INT32, DType
from surefoot.voxels.grid import Grid
from surefoot.voxels.morphology import dilate
from surefoot.voxels.placement import working_on
from surefoot.voxels.surfaces import surface_of
from surefoot.voxels.tasks import Op, Rule

_TOUCHING = 2.0**-10  # voxels between faces that count as one: float32's rounding, 8,192 voxels from the origin
_FARTHEST = 32  # voxels; up to this depth, a band is cleared of surfaces that are gone
_NO_VALUES = channels.constant(np.float32(0))


def blended(
    grid: Grid, other: Grid | None, recipes: Mapping[str, Recipe], leaves: Array = None, *, pruned: bool = True
) -> Grid:
    with working_on(grid, other or grid) as call:
        result = blending.blend(call, "joining", grid, other.topology if other else NOWHERE, recipes, leaves)
        return pruning.prune_in(call, result) if pruned else result


def on_leaves(grid: Grid, other: Grid | None, name: str, recipe: Recipe, keys: Array) -> Grid:
    """Just these cells, as leaves of one channel. That spares the planning of tiles."""
    no_tiles = tiles.NO_TILES, {name: filling.blank(recipe.background).tiles}
    with working_on(grid, other or grid) as call:
        placement.check_leaves(call, {name: recipe.first}, len(keys))
        return blending.assemble(
            call, "joining", grid, other.topology if other else NOWHERE, {name: recipe}, keys, *no_tiles
        )


def of_level_sets(first: Grid, second: Grid, op: Op, others: Mapping[str, Recipe]) -> Grid:
    """MINIMUM unites them, MAXIMUM intersects, and CUT cuts. `others` make the channels after the first.

    The result has the narrower band: past it, one of the two does not know how far its surface is.
    """
    name, a, b = next(iter(first.channels)), surface_of(first, None).channel, surface_of(second, None).channel
    dtype, width = result_type(op, a, b), min(float(a.background), float(b.background))
    rule = tasks.everywhere(op, tasks.WHERE_EITHER)
    if not 0 < width < math.inf:  # The background is then no band's edge.
        return blended(first, second, {name: Recipe(rule, a, b, blending.background_of(op, a, b, dtype)), **others})
    recipe = Recipe(rule._replace(limits=(-width, width)), a, b, dtype.type(width))
    result = blended(first, second, {name: recipe, **others})
    leaves = first.topology.host_keys
    leaves = leaves[cells.positions(second.topology.host_keys, leaves) >= 0]
    room = cells.LIMIT - _FARTHEST - 2 * cells.EDGE  # Nearer to the last index, a seam has no room to be dilated.
    leaves = leaves[(np.abs(cells.origins_of(leaves)) < room).all(axis=1)]
    if not len(leaves):
        return result
    sign, mend = (-1, Op.MINIMUM) if op == Op.MINIMUM else (1, Op.MAXIMUM)
    unknown = np.float32(-sign * np.inf)
    in_both = Recipe(tasks.everywhere(Op.BACKGROUND, tasks.WHERE_BOTH), _NO_VALUES, _NO_VALUES, unknown)
    seam = dilate(on_leaves(first, second, name, in_both, leaves))  # Rounding may end one band sooner.
    seam = _least_distances(result, seam, sign, width)
    rule = Rule((Op.FIRST, Op.FIRST, Op.FIRST, mend), tasks.WHERE_FIRST, limits=(-width, width))
    recipes = {each: blending.unchanged(channel) for each, channel in result.channels.items()}
    recipes[name] = recipes[name]._replace(rule=rule, second=seam.channel())
    return blended(result, seam, recipes, result.topology.keys)


def _least_distances(solid: Grid, seam: Grid, sign: int, width: float) -> Grid:
    """The seam's voxels, each with a distance that the surface is sure to keep from it.

    Where two faces coincide, a maximum leaves a sheet of zeros in empty space, and a minimum one within the solid, as
    if a surface were still there. Rounding then makes it a skin, or a crack. But a surface is only where the other side
    is near. `sign` is that of the side which such sheets are on, and of the result.
    """
    name, side = seam.channel_name(None), float(solid.transform.voxel_size.min())
    tie, reach = min(_TOUCHING * side, width / 2), min(math.ceil(width / side * (1 - _TOUCHING)), _FARTHEST)
    zone = dilate(seam, reach, connectivity=26)
    rule = Rule((Op.ADD,) * 4, tasks.WHERE_SECOND, limits=(-math.inf, 0) if sign > 0 else (0, math.inf))
    beyond = Recipe(rule, solid.channel(name), channels.constant(np.float32(sign * tie)), np.float32(0))
    near = on_leaves(solid, zone, name, beyond, zone.topology.keys)

    def outside(near: Grid, seam: Grid, distance: float) -> Grid:
        rule = Rule((Op.FIRST, Op.SECOND, Op.FIRST, Op.FIRST), tasks.WHERE_FIRST)
        recipe = Recipe(rule, seam.channel(), channels.constant(np.float32(sign * distance)), seam.background)
        return on_leaves(seam, near, name, recipe, seam.topology.keys)

    seam, done = outside(dilate(near), seam, tie), 0
    while done < reach:
        steps = min(max(done, 1), reach - done)
        near, done = dilate(near, steps, connectivity=26), done + steps
        seam = outside(near, seam, done * side * (1 + _TOUCHING if done == reach else 1))
    return seam


def scan_without(first: Grid, second: Grid) -> Grid:
    """Within the second and a voxel around it, its values are mirrored in the threshold, which makes the cut's face.

    Everywhere else the first keeps its own, however high they are.
    """
    (a, level, _), name = surface_of(first, None), next(iter(first.channels))
    dtype = result_type(Op.MINIMUM, a, surface_of(second, None).channel)
    inside, outside = _either_side(level, dtype)
    tool = dilate(second[next(iter(second.channels))], connectivity=26)
    # Two steps, since float32 cannot hold the sum of the two sides.
    tool = _mapped(tool, Op.SUBTRACT, inside, dtype)
    tool = _mapped(tool, Op.SUBTRACT, outside, dtype, swapped=True)
    tool = _mapped(tool, Op.MAXIMUM, np.minimum(a.background, outside).astype(dtype), dtype)

    recipes = {each: blending.unchanged(own, tasks.WHERE_ONLY_FIRST) for each, own in first.channels.items()}
    kept = blended(first, second, recipes, pruned=False)
    recipes = {each: blending.unchanged(own) for each, own in kept.channels.items()}
    rule = Rule((Op.FIRST, Op.FIRST, Op.MINIMUM, Op.MINIMUM), tasks.WHERE_FIRST)
    recipes[name] = Recipe(rule, kept.channel(name), tool.channel(), dtype.type(a.background))
    return blended(kept, tool, recipes)


def _either_side(level: float, dtype: DType) -> tuple[Any, Any]:
    """The least value of this type that reaches the level, and the next below it."""
    if dtype == INT32:
        inside = channels.converted(np.ceil([level, level - 1]), dtype)
        return inside[0], inside[1]
    near = channels.converted(np.array(level), dtype)[()]
    least = near if float(near) >= level else np.nextafter(near, dtype.type(np.inf))
    # A GPU takes float32's denormals for 0.
    return least, np.minimum(np.nextafter(least, dtype.type(-np.inf)), least - dtype.type(np.finfo(FLOAT32).tiny))


def _mapped(grid: Grid, op: Op, number: np.generic, dtype: DType, *, swapped: bool = False) -> Grid:
    a, b = (grid.channel(), channels.constant(number))[:: -1 if swapped else 1]
    recipe = Recipe(tasks.everywhere(op), a, b, blending.background_of(op, a, b, dtype))
    return blended(grid, grid, {grid.channel_name(None): recipe}, pruned=False)
