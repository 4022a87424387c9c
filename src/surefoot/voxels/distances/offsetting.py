"""Surfaces moved outwards or inwards."""

import math
from dataclasses import replace

import numpy as np

from surefoot.runtime import arrays, checks
from surefoot.runtime.errors import InputError
from surefoot.voxels.contours.meshing import to_mesh
from surefoot.voxels.distances import bodies, descent
from surefoot.voxels.distances.descent import Shape
from surefoot.voxels.grid import Grid, check_grid
from surefoot.voxels.placement import QUICK_VOXELS, working_on

HALF_WIDTH = 3.0  # voxels, as in OpenVDB
MOST_HALF_WIDTH = 64
MOST_OFFSET = 256  # voxels


def offset(grid: Grid, distance: float, *, iso: float | None = None) -> Grid:
    """The level set of the solid grown by a distance, or shrunk by a negative one. Outer edges grow round.

    Its values are true distances from the surface that `to_mesh` gives. So a distance of 0 makes a level set of a scan
    or a solid, and mends one whose values are no distances any more.

    Parameters
    ----------
    grid : Grid
        With one channel. A level set keeps the width of its band.
    distance : float
        In world units.
    iso : float
        The value at the surface, as in `to_mesh`.

    Examples
    --------
    >>> import surefoot as sf
    >>> block = sf.voxels.fill(sf.voxels.empty(voxel_size=1), (0, 0, 0), (9, 9, 9), 1)
    >>> grown = sf.voxels.offset(block, 4, iso=0.5)
    >>> round(grown.sample([15, 5, 5]).item(), 3)
    1.5
    """
    background, side = float(np.max(check_grid("grid", grid).background)), grid.transform.voxel_size.max()
    distance = checks.number("distance", distance, -math.inf, math.inf)
    if abs(distance) > MOST_OFFSET * side:
        raise InputError(
            f"distance is {distance:g}, or {abs(distance) / side:,.0f} voxels, and the limit is {MOST_OFFSET}: "
            "give it in the grid's unit, or use larger voxels"
        )
    keeps_band = grid.kind == "level_set" and 0.999 <= background / side <= 1.001 * MOST_HALF_WIDTH
    shape = Shape(distance / side, background / side if keeps_band else HALF_WIDTH, winds=True, scale=side)
    vertices, faces = map(arrays.to_numpy, to_mesh(grid, iso=iso))
    with working_on(grid, voxels=QUICK_VOXELS) as call:
        body = bodies.body_of(call, vertices, faces, grid.transform, shape.reach, mend=False, sort=False)
        topology, channel, *_ = descent.descend(call, body, shape)
    made = {grid.channel_name(None): channel}
    return replace(grid, topology=topology, channels=made, kind="level_set", threshold=None, extent=None)
