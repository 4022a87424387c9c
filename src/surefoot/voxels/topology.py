"""Which voxels a grid stores, and which of them are active."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from surefoot.runtime import arrays
from surefoot.runtime.arrays import Array, HostArray
from surefoot.voxels import cells
from surefoot.voxels.tiles import NO_TILES, Tiles

Index = tuple[int, int, int]
Bounds = tuple[Index, Index]  # the first and the last voxel, each as x, y, z


@dataclass(frozen=True, eq=False, repr=False)
class Topology:
    """Leaves of 8³ voxels and constant tiles, none of which overlap. All arrays are NumPy's, or all CuPy's.

    Attributes
    ----------
    keys : int64 array, shape (leaves,)
        Rising, which is VDB's order.
    masks : uint64 array, shape (leaves, 8)
        Voxel (x, y, z) of a leaf is active if bit ``8 * y + z`` of word ``x`` is set.
    tile_keys : int64 array, shape (tiles,)
        Rising.
    tile_levels : uint8 array, shape (tiles,)
        0, 1 or 2, for a cube of 8, 128 or 4096 voxels a side.
    tile_active : bool array, shape (tiles,)
    """

    keys: Array
    masks: Array
    tile_keys: Array
    tile_levels: Array
    tile_active: Array

    @classmethod
    def empty(cls) -> Self:
        keys = np.empty(0, np.int64)
        return cls(keys, np.empty((0, 8), np.uint64), keys, np.empty(0, np.uint8), np.empty(0, bool))

    @property
    def arrays(self) -> tuple[Array, ...]:
        return self.keys, self.masks, self.tile_keys, self.tile_levels, self.tile_active

    @cached_property
    def host_keys(self) -> HostArray:
        return arrays.to_numpy(self.keys)

    @cached_property
    def host_tiles(self) -> Tiles:
        return Tiles(*map(arrays.to_numpy, self.arrays[2:])) if len(self.tile_keys) else NO_TILES

    def remembering(self, keys: Array, tiles: Tiles) -> Self:
        """Spares the download of what was made on the host."""
        vars(self).update({"host_keys": keys} if arrays.on_host(keys) else {}, host_tiles=tiles)
        return self

    @property
    def origins(self) -> HostArray:
        """Each leaf's first voxel, as a NumPy array of int32 of shape (leaves, 3)."""
        return cells.origins_of(self.host_keys)

    @property
    def tile_origins(self) -> HostArray:
        return cells.origins_of(self.host_tiles[0])

    @cached_property
    def active_in_tiles(self) -> int:
        _, levels, active = self.host_tiles
        tiles = np.bincount(levels[active], minlength=3).tolist()
        return sum(count * edge**3 for count, edge in zip(tiles, cells.EDGES.tolist(), strict=True))

    @cached_property
    def active_count(self) -> int:
        return self.active_in_tiles + int(np.bitwise_count(arrays.to_numpy(self.masks)).sum(dtype=np.int64))

    @cached_property
    def bounds(self) -> Bounds | None:
        """Of the active voxels, or None if there is none."""
        lows, highs = active_boxes(self)
        return bounds_of(lows.min(axis=0), highs.max(axis=0)) if len(lows) else None

    def __repr__(self) -> str:
        return f"<Topology of {len(self.keys)} leaves and {len(self.tile_keys)} tiles>"


_LOWEST_BIT = np.array([(byte & -byte).bit_length() - 1 for byte in range(256)], np.int32)
_HIGHEST_BIT = np.array([byte.bit_length() - 1 for byte in range(256)], np.int32)


def leaf_boxes(topology: Topology) -> tuple[HostArray, HostArray, HostArray]:
    """Which leaves have an active voxel; and for each of those, the first and the last corner of their box."""
    masks = arrays.to_numpy(topology.masks)
    rows = np.bitwise_or.reduce(masks, axis=1)[:, None].view(np.uint8)  # by y, and its bits by z
    along = [np.packbits(taken != 0, axis=1, bitorder="little")[:, 0] for taken in (masks, rows)]
    bits = np.stack([*along, np.bitwise_or.reduce(rows, axis=1)], axis=1)
    some = bits[:, 0] != 0
    bits, origins = bits[some], topology.origins[some]
    return some, origins + _LOWEST_BIT[bits], origins + _HIGHEST_BIT[bits]


def active_boxes(topology: Topology) -> tuple[HostArray, HostArray]:
    """The first and the last corners, as int32: of each leaf's active voxels, and then of the active tiles."""
    (_, firsts, lasts), (keys, levels, active) = leaf_boxes(topology), topology.host_tiles
    corners, edges = cells.origins_of(keys[active]), cells.EDGES[levels[active], None].astype(np.int32)
    return np.concatenate([firsts, corners]), np.concatenate([lasts, corners + edges - 1])


def bounds_of(low: HostArray, high: HostArray) -> Bounds:
    (x0, y0, z0), (x1, y1, z1) = map(int, low), map(int, high)
    return (x0, y0, z0), (x1, y1, z1)


def hull(*boxes: Bounds | None) -> Bounds | None:
    corners = np.array([corner for box in boxes for corner in box or ()])
    return bounds_of(corners.min(axis=0), corners.max(axis=0)) if len(corners) else None


def unpacked(masks: HostArray) -> HostArray:
    """A bool for each bit along the last axis: of a leaf's voxels, or of a node's slots."""
    return np.unpackbits(masks.view(np.uint8), axis=-1, bitorder="little").view(bool)
