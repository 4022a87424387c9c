"""The inputs. `xp` is NumPy or CuPy, so that they are made where that is quick."""

import math

import numpy as np

import surefoot as sf

VOXEL_SIZE = 0.01  # of the grids made from points
SURFACE_RADIUS = 440  # voxels
AIR, BONE = -1000, 1200  # Hounsfield units
THRESHOLD = -299.5  # between two whole values, so that > and ≥ agree
HALF_WIDTH = 3  # of a level set's band, as is usual in OpenVDB


def noise(xp, count: int, seed: int):
    """float32 in [0, 1), by SplitMix64, which needs no cuRAND."""
    bits = (xp.arange(count, dtype=np.uint64) + np.uint64(seed << 40)) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits = (bits ^ (bits >> np.uint64(shift))) * np.uint64(factor)
    return (bits >> np.uint64(40)).astype(np.float32) * np.float32(2**-24)


def surface(xp, lines: int):
    """A scan of a lumpy ball, with half a voxel of noise in range: `lines` rings of 1.5 times as many points each."""
    steps = 3 * lines // 2
    z = ((xp.arange(lines, dtype=np.float32) + 0.5) * (2 / lines) - 1)[:, None]
    angle, across = xp.arange(steps, dtype=np.float32) * (2 * math.pi / steps), xp.sqrt(1 - z * z)
    x, y = across * xp.cos(angle), across * xp.sin(angle)
    radius = SURFACE_RADIUS * (1 + 0.15 * xp.sin(5 * x) * xp.sin(4 * y) * xp.cos(3 * z))
    radius = VOXEL_SIZE * (radius + 0.5 * noise(xp, lines * steps, 1).reshape(lines, steps))
    return xp.stack([radius * x, radius * y, radius * z], axis=-1).reshape(-1, 3)


def inside(xp, count: int, side: int):
    """Points all over a cube, in no order. None is halfway between two voxels, or within 2 of the border."""
    sixty_fourths = xp.floor(noise(xp, 3 * count, 2) * (64 * (side - 5)))
    return (2 + (sixty_fourths + 0.5) / 64).reshape(count, 3)


def block(xp, shape: tuple[int, ...]):
    """No value is 0, and no cell is constant."""
    return 1 + noise(xp, math.prod(shape), 3).reshape(shape)


def scan(xp, side: int, wall: float):
    """A CT scan of a gyroid scaffold, in whole but noisy values. About `wall` / 1.5 of it is above THRESHOLD."""
    turn = xp.arange(side, dtype=np.float32) * (2 * math.pi / 150)
    sin, cos = xp.sin(turn), xp.cos(turn)
    gyroid = sin * cos[:, None] + sin[:, None] * cos[:, None, None] + sin[:, None, None] * cos
    solid = xp.clip((THRESHOLD - AIR) / (BONE - AIR) + 8 * (wall - xp.abs(gyroid)), 0, 1)
    return xp.floor(AIR + (BONE - AIR) * solid + 40 * noise(xp, side**3, 4).reshape(gyroid.shape))


def scaffold(xp, side: int, wall: float):
    """That scan's solid, as positive values among zeros."""
    values = scan(xp, side, wall)
    return (values - AIR) * (values >= THRESHOLD)


def sphere(xp, radius: int):
    """A narrow-band level set as OpenVDB holds one, with inactive tiles inside. A dense array would be too large."""
    from surefoot.runtime.arrays import to_numpy
    from surefoot.voxels import cells

    blocks = 2 * math.ceil((radius + HALF_WIDTH + 1) / 128)
    starts = 8 * np.arange(16 * blocks) - 64 * blocks
    nearest, farthest = (
        _sum_of_squares(xp.asarray(pick(abs(starts), abs(starts + 7)), np.float32)[None].repeat(3, axis=0)[None])[0]
        for pick in (np.minimum, np.maximum)
    )
    within = farthest <= (radius - HALF_WIDTH) ** 2
    band, within = to_numpy(~within & (nearest < (radius + HALF_WIDTH) ** 2)), to_numpy(within)
    large = within.reshape(3 * (blocks, 16)).all(axis=(1, 3, 5))
    small = within.reshape(3 * (blocks, 16)) & ~large[:, None, :, None, :, None]

    def keys_where(chosen: np.ndarray, stride: int = 1) -> np.ndarray:
        at = np.stack(np.unravel_index(np.flatnonzero(chosen), 3 * (len(starts) // stride,)), axis=1)
        return np.sort(cells.keys_of(starts[stride * at]))

    keys, large_keys = keys_where(band), keys_where(large, 16)
    tile_keys = cells.distinct(keys_where(small), large_keys)
    levels = (cells.positions(large_keys, tile_keys) >= 0).astype(np.uint8)
    indices = xp.asarray((cells.origins_of(keys)[:, :, None] + np.arange(8)).astype(np.float32))
    values = xp.clip(xp.sqrt(_sum_of_squares(indices)) - radius, -HALF_WIDTH, HALF_WIDTH)
    active = (xp.abs(values) < HALF_WIDTH).reshape(-1, 8, 64)
    masks = (active * xp.asarray(np.uint64(1) << np.arange(64, dtype=np.uint64))).sum(axis=2)
    topology = sf.voxels.Topology(xp.asarray(keys), masks, *map(xp.asarray, (tile_keys, levels, levels > 1)))
    channel = sf.voxels.Channel(values, xp.full(len(levels), -HALF_WIDTH, np.float32), np.float32(HALF_WIDTH))
    return sf.voxels.Grid(topology, {"distance": channel}, sf.voxels.Transform.scaling(1), kind="level_set")


def _sum_of_squares(along):
    """From (cubes, 3, side) coordinates to (cubes, side, side, side)."""
    squares = along * along
    return squares[:, 0, :, None, None] + squares[:, 1, None, :, None] + squares[:, 2, None, None, :]


def described(grid) -> str:
    return f"{grid.active_count / 1e6:.1f} M voxels in {grid.leaf_count:,} leaves"
