"""Grids for rays to meet."""

from dataclasses import replace

import numpy as np

import surefoot as sf
from tests.voxels.scenes import UNIT


def ball(radius, transform=UNIT):
    """A level set around voxel (0, 0, 0), with tiles inside. The radius is in voxels."""
    reach = 8 * (radius // 8 + 2)
    z, y, x = np.ogrid[3 * (slice(-reach, reach),)]
    distance = np.clip(np.sqrt(x * x + y * y + z * z) - radius, -3, 3)
    with sf.using(device="cpu"):
        grid = sf.voxels.from_dense(distance, background=3)
    keys = [sf.voxels.cells.keys_of(origins - reach) for origins in (grid.topology.origins, grid.topology.tile_origins)]
    leaves, tiles = map(np.argsort, keys)
    _, masks, _, levels, active = grid.topology.arrays
    topology = sf.voxels.Topology(keys[0][leaves], masks[leaves], keys[1][tiles], levels[tiles], active[tiles])
    channel = sf.voxels.Channel(grid.channel().leaves[leaves], grid.channel().tiles[tiles], 3)
    return sf.voxels.Grid(topology, {"distance": channel}, transform, kind="level_set")


def box(low, high, value=1.0, **more):
    with sf.using(device="cpu"):
        return replace(sf.voxels.fill(sf.voxels.empty(voxel_size=1), low, high, value), **more)
