"""Small grids that hold every kind of cell, made without any operation."""

import itertools

import numpy as np

from surefoot.voxels import Channel, Grid, Topology, Transform, cells
from tests.voxels.vdb_samples import TYPES, packed

ALL = tuple(TYPES)
FLOATS = ("float32", "float16", "vector")
UNIT = Transform.scaling(1)
HALF = np.sqrt(0.5)
TURNED_45 = Transform(np.array([[HALF, -HALF, 0, 30], [HALF, HALF, 0, -7], [0, 0, 1, 2], [0, 0, 0, 20]]) / 20)

# Where eight cells meet: of 4096³ at the change of sign, of 128³, of 4096³ again, and only of 8³.
CORNERS = ORIGIN, MIDDLE, FAR, INNER = (0, 0, 0), (128, -256, -128), (-4096, 8192, 4096), (-40, 56, 1000)
ODD = [np.nan, np.inf, -np.inf, 1e-42, -1e-45, 6e-8, -0.0]  # 6e-8 is a denormal of float16

# What each of the 27 cells around a corner is, in some order: a leaf with this share active, or a tile, or nothing.
_SHARES = [1, 1, 0.99, 0.97, 0.97, 0.5, 0.5, 0.02, 0.004, 0]
_TILES = 7 * [True] + 3 * [False]


def scene(types=("float32",), corner=ORIGIN, *, seed=0, odd=False, transform=UNIT, **more):
    """Within 16 voxels below the corner and 8 above. Each channel is named by its type. `odd` strews ODD in floats."""
    random = np.random.default_rng(seed)
    origins = random.permutation(list(itertools.product((-16, -8, 0), repeat=3))) + corner
    tiles = [(origin, 0, active) for origin, active in zip(origins[len(_SHARES) :], _TILES, strict=False)]
    return of_cells(origins[: len(_SHARES)], tiles, types, seed=seed, odd=odd, transform=transform, **more)


def among_tiles(types=("float32",), corner=FAR, *, active=(0, 1, 2), inactive=(0, 1, 2), seed=0):
    """Eight leaves below the corner, and in the other octants, active and inactive tiles of these levels."""
    octants = np.random.default_rng(seed).permutation(list(itertools.product((-1, 0), repeat=3))[1:])
    kinds = [(level, on) for on, levels in ((True, active), (False, inactive)) for level in levels]
    tiles = [(corner + side * cells.EDGES[kind[0]], *kind) for side, kind in zip(octants, kinds, strict=False)]
    return of_cells(np.add(list(itertools.product((-8, -16), repeat=3)), corner), tiles, types, seed=seed)


def of_cells(leaves, tiles=(), types=("float32",), *, seed=0, odd=False, shares=_SHARES, transform=UNIT, **more):
    """`leaves` are origins, and `tiles` are (origin, level, active). Values are random, and below 10 in size."""
    random = np.random.default_rng([seed, 1])
    keys = cells.keys_of(np.reshape(leaves, (-1, 3)))
    masks = packed(random.random((len(keys), 512)) < np.resize(shares, (len(keys), 1)))
    rows = sorted((cells.keys_of(origin), level, active) for origin, level, active in tiles)
    columns = (np.array([row[at] for row in rows], dtype) for at, dtype in enumerate((np.int64, np.uint8, bool)))
    topology = Topology(np.sort(keys), masks[np.argsort(keys)], *columns)
    return Grid(topology, {name: _channel(topology, name, random, odd) for name in types}, transform, **more)


def _channel(topology, type_name, random, odd):
    dtype, item = TYPES[type_name]
    leaves = random.uniform(-9, 9, (len(topology.keys), 8, 8, 8, *item))
    tiles = random.choice([-4.0, 2.0, 2.0, 7.0], (len(topology.tile_keys), *item))  # Some neighbours are equal.
    if odd and type_name != "int32":
        leaves.flat[random.choice(leaves.size, 12 * len(ODD), replace=False)] = ODD
        tiles.flat[: 2 * len(ODD) : 2] = ODD
    background = random.choice([-3, 1, 5], item).astype(dtype)[()]
    return Channel(leaves.astype(dtype), tiles.astype(dtype), background)


def on(xp, grid):
    """The grid where the `xp` fixture's arrays are."""
    return grid if xp is np else grid.to("cupy")


def points_near(corner, count, reach=18, seed=0):
    return np.random.default_rng(seed).uniform(-reach, reach - 8, (count, 3)) + corner
