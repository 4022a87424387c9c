"""The geometry of constant tiles. There are few of them for the voxels that they hold, so this is all on the host."""

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from surefoot.runtime import arrays, host
from surefoot.runtime.arrays import Array, HostArray
from surefoot.runtime.errors import OutOfMemoryError
from surefoot.runtime.sizes import format_bytes
from surefoot.voxels import cells
from surefoot.voxels.cells import EDGES, SPANS

BYTES_PER_CELL = 160  # on the host, while it is planned


class Tiles(NamedTuple):
    keys: HostArray
    levels: HostArray
    active: HostArray

    def pick(self, which: Any) -> "Tiles":
        return Tiles(self.keys[which], self.levels[which], self.active[which])

    def covering(self, keys: HostArray) -> HostArray:
        """The number of the tile that holds each cell's first voxel, or -1."""
        if not len(self.keys):
            return np.full(keys.shape, -1)
        if keys is self.keys:
            return np.arange(len(keys))
        at = np.searchsorted(self.keys, keys, "right") - 1
        return np.where((at >= 0) & (keys - self.keys[at] < SPANS[self.levels[at]]), at, -1)

    def active_at(self, keys: HostArray) -> HostArray:
        return np.append(self.active, False)[self.covering(keys)]


NO_TILES = Tiles(np.empty(0, np.int64), np.empty(0, np.uint8), np.empty(0, bool))


def of_levels(keys: Sequence[HostArray], *, active: bool) -> Tiles:
    """Sorted tiles, from the keys of each level."""
    joined = np.concatenate([part.ravel() for part in keys])
    levels = np.repeat(np.arange(len(keys), dtype=np.uint8), [part.size for part in keys])
    order = np.argsort(joined, kind="stable")
    return Tiles(joined[order], levels[order], np.full(len(joined), active))


def check_count(count: int) -> None:
    if count * BYTES_PER_CELL > host.free_bytes(count * BYTES_PER_CELL):
        raise OutOfMemoryError(
            f"the result has {count:,} leaves and tiles or more, whose list alone does not fit in the "
            f"{format_bytes(host.free_bytes())} that is free: use larger voxels, or a smaller part"
        )


def children(keys: HostArray, level: int) -> HostArray:
    """The cells one level below cells of this `level`, in order."""
    offsets = np.arange(0, SPANS[level], SPANS[level - 1])
    check_count(len(keys) * len(offsets))
    return (keys[:, None] + offsets).ravel()


def parents(keys: HostArray, level: int) -> HostArray:
    return keys & -SPANS[level]


def refined(sets: Sequence[Tiles], leaves: Array) -> Tiles:
    """Inactive tiles over all that the `sets` cover but for `leaves`, none of which straddles a tile of any set."""
    if not any(len(tiles.keys) for tiles in sets):
        return NO_TILES
    leaves = arrays.to_numpy(leaves)
    keys = [cells.distinct(*(tiles.keys[tiles.levels == level] for tiles in sets)) for level in range(3)]
    for level in (2, 1):
        starts, ends = keys[level], keys[level] + (SPANS[level] - 1)
        holds = [part.searchsorted(ends, "right") > part.searchsorted(starts) for part in (leaves, *keys[:level])]
        if (split := np.logical_or.reduce(holds)).any():
            keys[level - 1], keys[level] = (
                cells.distinct(keys[level - 1], children(starts[split], level)),
                starts[~split],
            )
    taken = cells.positions(keys[0], leaves)
    keys[0] = np.delete(keys[0], taken[taken >= 0])
    return of_levels(keys, active=False)


def merged(tiles: Tiles, values: Sequence[HostArray]) -> tuple[Tiles, HostArray]:
    """Sorted tiles, with equal ones joined where they fill a larger cell; and the tile whose value each has."""
    sources = np.arange(len(tiles.keys))
    for level in (1, 2):
        count = SPANS[level] // SPANS[level - 1]
        if len(sources) < count:
            continue
        bits = [part for channel in values for part in bits_of(channel[sources])]
        starts, lengths = runs(tiles.levels, tiles.active, parents(tiles.keys, level), *bits)
        full = (lengths == count) & (tiles.levels[starts] == level - 1)
        if not full.any():
            continue
        kept, levels = np.repeat(~full, lengths), tiles.levels.copy()
        kept[starts[full]], levels[starts[full]] = True, level
        tiles, sources = tiles._replace(levels=levels).pick(kept), sources[kept]
    return tiles, sources


def labelled(tiles: Tiles, values: Sequence[HostArray]) -> HostArray:
    """A number for each tile, which is the same for tiles that are."""
    columns = [tiles.active, *(part for channel in values for part in bits_of(channel))]
    starts, lengths = runs(*columns)
    rows = np.stack([part[starts] for part in columns], axis=1)
    return np.repeat(np.unique(rows, axis=0, return_inverse=True)[1].ravel(), lengths)


def bits_of(values: HostArray) -> HostArray:
    """For each component, the values as integers: so NaN equals NaN."""
    return np.atleast_2d(values.view(f"u{values.itemsize}").T)


def runs(*columns: HostArray) -> tuple[HostArray, HostArray]:
    """Where each run of equal rows starts, and its length. Neighbouring tiles are mostly equal."""
    starts = np.flatnonzero(np.append(True, np.logical_or.reduce([part[1:] != part[:-1] for part in columns])))
    return starts, np.diff(starts, append=len(columns[0]))


def rims(tiles: Tiles, labels: HostArray, least: int = 0) -> tuple[HostArray, HostArray]:
    """The cells of tiles that touch anything but a tile of their own label, and the directions in which they do.

    They are of the `least` level: by default, 8³.
    """
    keys, directions = np.empty(0, np.int64), np.empty(0, np.uint32)
    for level in range(2, least - 1, -1) if len(tiles.keys) else ():
        inside = facing_children(keys, directions, level + 1)
        keys = cells.distinct(inside, tiles.keys[tiles.levels == level])
        own, directions = labels[tiles.covering(keys)], np.zeros(len(keys), np.uint32)
        for bit, beside in enumerate(cells.around(keys, EDGES[level]) if len(keys) else ()):
            other = tiles.covering(beside)
            calm = (other >= 0) & (tiles.levels[other] >= level) & (labels[other] == own)
            directions |= (~calm).astype(np.uint32) << bit
        keys, directions = keys[directions != 0], directions[directions != 0]
    return keys, directions


def facing_children(keys: HostArray, directions: HostArray, level: int) -> HostArray:
    """Those that lie against a neighbour in one of their parent's directions, in no order."""
    if not len(keys):
        return keys
    offsets, facing = _facings(level)
    patterns, counts = np.unique(directions, return_counts=True)
    picked = [offsets[facing & pattern != 0] for pattern in patterns]
    check_count(int(counts @ [len(some) for some in picked]))
    groups = np.split(keys[np.argsort(directions, kind="stable")], np.cumsum(counts)[:-1])
    return np.concatenate([(group[:, None] + some).ravel() for group, some in zip(groups, picked, strict=True)])


@cache
def _facings(level: int) -> tuple[HostArray, HostArray]:
    """The children of the cell with key 0, and the directions in which each touches one of its neighbours."""
    offsets = children(np.zeros(1, np.int64), level)
    at = cells.origins_of(offsets) + cells.LIMIT
    sides = (at == EDGES[level] - EDGES[level - 1]).astype(np.int8) - (at == 0)
    facing = np.zeros(len(offsets), np.uint32)
    for bit, direction in enumerate(cells.DIRECTIONS):
        facing |= ((direction == 0) | (direction == sides)).all(axis=1).astype(np.uint32) << bit
    return offsets, facing
