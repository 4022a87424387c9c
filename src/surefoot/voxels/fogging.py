"""From a level set to fog."""

import math
from dataclasses import replace

import numpy as np

from surefoot.runtime.errors import InputError
from surefoot.voxels import blending, channels, pruning, tasks
from surefoot.voxels.blending import NOWHERE, Recipe
from surefoot.voxels.channels import FLOAT16, FLOAT32
from surefoot.voxels.grid import Grid, check_grid
from surefoot.voxels.placement import working_on
from surefoot.voxels.surfaces import surface_of
from surefoot.voxels.tasks import Op, Rule

DENSITY = "density"


def to_fog(grid: Grid) -> Grid:
    """A level set's inside as fog, whose density rises from 0 at the surface to 1 at the depth of the band.

    Parameters
    ----------
    grid : Grid
        A level set. Its background is the band's depth.

    Returns
    -------
    Grid
        Of kind "fog", active just where the level set is below 0, with tiles where that has them. Its first channel
        is called "density", unless another already is.

    Examples
    --------
    >>> import dataclasses, surefoot as sf
    >>> distances = sf.voxels.from_dense([[[1.0, -0.5, -2.0]]], background=2)
    >>> sf.voxels.to_fog(dataclasses.replace(distances, kind="level_set")).to_dense().tolist()
    [[[0.0, 0.25, 1.0]]]
    """
    if check_grid("grid", grid).kind != "level_set":
        raise InputError(f"the grid is of kind {grid.kind!r}: give a level set, as from_mesh makes")
    distances = surface_of(grid, None).channel
    if not 0 < (depth := float(distances.background)) < math.inf:
        raise InputError(f"the level set's background is {depth:g}: give one whose background is its band's depth")
    name, *others = grid.channels
    rule = Rule((Op.DIVIDE,) * 4, tasks.ANYWHERE, limits=(0, 1))
    nothing = (FLOAT16 if distances.dtype == FLOAT16 else FLOAT32).type(0)
    ramp = Recipe(rule, distances, channels.constant(np.float32(-depth)), nothing)
    recipes = {name if DENSITY in others else DENSITY: ramp}
    recipes |= {each: blending.unchanged(grid.channel(each)) for each in others}
    with working_on(grid) as call:
        fog = blending.blend(call, "making fog", grid, NOWHERE, recipes, grid.topology.keys)
        return replace(pruning.prune_in(call, fog), kind="fog", threshold=None)
