"""Where a grid's solid ends: the one rule for meshes, measures, rays and slices."""

from typing import Any, NamedTuple

import numpy as np

from surefoot.runtime import checks
from surefoot.runtime.errors import InputError
from surefoot.voxels.channels import FLOAT32, Channel
from surefoot.voxels.grid import Grid, check_grid

CAP = 0.5  # voxels beyond the centres of a scan's last ones, where its solid ends


class Surface(NamedTuple):
    """A level set's voxels are inside if they are below `level`; any other grid's if they reach it. NaN is outside."""

    channel: Channel  # the grid's first
    level: float
    below: bool


def is_inside(values: Any, level: float, below: bool) -> Any:
    """For NumPy's values, compared in float64."""
    return values < np.float64(level) if below else values >= np.float64(level)


def has_surface(grid: Grid) -> bool:
    """Whether it needs no `iso`."""
    return grid.kind == "level_set" or grid.threshold is not None


def surface_of(grid: Grid, iso: float | None) -> Surface:
    name, channel = next(iter(check_grid("grid", grid).channels.items()))
    if channel.item:
        raise InputError(f"channel {name!r} has 3 floats, and so no surface: pick one of single values, by grid[name]")
    if iso is None and not has_surface(grid):
        raise InputError("the grid is no level set and has no threshold: give the value at its surface as iso=")
    below = grid.kind == "level_set"
    usual = 0.0 if below else grid.threshold
    level = checks.number("iso", usual if iso is None else iso, -3e38, 3e38)
    if channel.dtype == FLOAT32:  # Values that were equal to it have been rounded too.
        level = float(FLOAT32.type(level))
    return Surface(channel, level, below)
